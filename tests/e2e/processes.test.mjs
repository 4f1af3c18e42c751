// What each of the daemon's processes has mapped, has open, has loaded and is allowed to do.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe, it } from 'node:test';

import { ANA, SUITE_PATIENCE, TESTS, World, assertHolds, standardPolicy } from './harness.mjs';
import { findWorker, readProcessFile, readStatus } from './process_tree.mjs';

const ITEM_VALUE = 'heron-budget-742000';
const LABEL_MAP_BYTES = 4096 * 128;
const NO_CAPABILITIES = '0000000000000000';
const CAP_SYS_PTRACE = '0000000000080000';

function listMappings(pid) {
  return readProcessFile(pid, 'maps').trim().split('\n').map((line) => {
    const [range, permissions, , , , name = ''] = line.split(/\s+/);
    const [start, end] = range.split('-').map((address) => BigInt(`0x${address}`));
    return { start, size: Number(end - start), permissions, name };
  });
}

function listLibraries(pid) {
  const names = listMappings(pid).map(({ name }) => /^lib([\w+-]+?)(-[\d.]+)?\.so/.exec(path.basename(name))?.[1]);
  return [...new Set(names.filter(Boolean))];
}

function listLabelMappings(pid) {
  const isLabelMap = ({ name, size }) => name === 'anon_inode:bpf-map' && size === LABEL_MAP_BYTES;
  return listMappings(pid).filter(isLabelMap).map(({ permissions }) => permissions);
}

// Each descriptor above stderr, as its link's target and its fdinfo.
function listDescriptors(pid) {
  return fs.readdirSync(`/proc/${pid}/fd`).filter((fd) => fd > 2).flatMap((fd) => {
    try {
      return [{ target: fs.readlinkSync(`/proc/${pid}/fd/${fd}`), info: readProcessFile(pid, `fdinfo/${fd}`) }];
    } catch {
      return []; // it has been closed
    }
  });
}

function hasInMemory(pid, text) {
  const memory = fs.openSync(`/proc/${pid}/mem`, 'r');
  try {
    return listMappings(pid).filter(({ permissions }) => permissions === 'rw-p').some(({ start, size }) => {
      const bytes = Buffer.alloc(size);
      fs.readSync(memory, bytes, 0, size, start);
      return bytes.includes(text);
    });
  } finally {
    fs.closeSync(memory);
  }
}

describe("the daemon's processes", { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, wire, supervisor, worker, mediator, init;

  before(async () => {
    world = new World();
    const items = [{ id: 'budget', owner: 'finance', values: [ITEM_VALUE], abstraction: 'a budget' }];
    daemon = await world.daemon({ ...standardPolicy(), items }).start();
    assert.equal((await daemon.papc(['policy', 'reload'], { user: 0 })).status, 0);
    wire = daemon.wire();
    await wire.seen();
    [{ warden_pid: supervisor, mediator_pid: mediator }] = await daemon.json(['status']);
    ({ worker, init } = findWorker(supervisor, ANA));
  });

  after(async () => {
    await wire.close();
    await world.close();
  });

  it('run their own executables', () => {
    const names = [supervisor, worker, mediator, init].map((pid) => path.basename(fs.readlinkSync(`/proc/${pid}/exe`)));
    assert.deepEqual(names, ['papc-supervisor', 'papc-supervisor', 'papc-mediator', 'papc-init']);
  });

  it('load no parser as root, and no library in init', () => {
    assert.ok(!listLibraries(supervisor).includes('seccomp'));
    const isParser = (name) => /^(sqlite3|pcre2|simdjson|hs|curl)$/.test(name);
    for (const pid of [supervisor, worker]) assert.deepEqual(listLibraries(pid).filter(isParser), []);
    assert.deepEqual(listLibraries(mediator).filter(isParser).sort(), ['hs', 'pcre2', 'simdjson', 'sqlite3']);
    assert.deepEqual(listLibraries(init), []);
  });

  it('map the labels writable only as root', () => {
    assert.deepEqual([supervisor, worker, mediator, init].map(listLabelMappings), [['rw-s'], ['rw-s'], ['r--s'], []]);
    const [{ start }] = listMappings(mediator).filter(({ name, size }) => name.includes('bpf') && size === LABEL_MAP_BYTES);
    const [, flags] = new RegExp(`^${start.toString(16)}-[^]*?^VmFlags:(.*)`, 'm').exec(readProcessFile(mediator, 'smaps'));
    assert.ok(!flags.split(' ').includes('mw'), `mprotect could make the mapping writable:${flags}`);
  });

  it('give the mediator no BPF object but the ring, and no file outside the store', () => {
    const descriptors = listDescriptors(mediator);
    const mapTypes = descriptors.filter(({ target }) => target.includes('bpf')).map(({ info }) => /map_type:\s*(\d+)/.exec(info)?.[1]);
    assert.deepEqual(mapTypes, ['27']); // BPF_MAP_TYPE_RINGBUF
    const isExpected = ({ target }) => !target.startsWith('/') || target.startsWith(`${daemon.state}/store`) ||
      target.startsWith('/memfd:') || target === `/proc/${mediator}/mountinfo`;
    assert.deepEqual(descriptors.filter((descriptor) => !isExpected(descriptor)).map(({ target }) => target), []);
    assert.equal(fs.readlinkSync(`/proc/${mediator}/root`), `${daemon.state}/store`);
  });

  it("give init no BPF object and none of the daemon's files", () => {
    const isExpected = (target) => /^(socket:|anon_inode:(\[signalfd\]|\[pidfd\]|seccomp notify)|\/proc\/\d+(\/status)?$|\/$|\/dev\/null$)/.test(target);
    assert.deepEqual(listDescriptors(init).map(({ target }) => target).filter((target) => !isExpected(target)), []);
  });

  it("keep a user's descriptors and the store out of the main process", () => {
    const targets = listDescriptors(supervisor).map(({ target }) => target);
    assert.deepEqual(targets.filter((target) => /^mnt:|fanotify|\/store|\/data\//.test(target)), []);
  });

  it('run the mediator under seccomp, with no capability and no network', () => {
    const extraFilterCount = readStatus(mediator).Seccomp_filters - readStatus(supervisor).Seccomp_filters;
    const { Seccomp, NoNewPrivs, CapPrm, CapAmb, Uid } = readStatus(mediator);
    assert.deepEqual([Seccomp, extraFilterCount, NoNewPrivs, CapPrm, CapAmb], ['2', 1, '1', NO_CAPABILITIES, NO_CAPABILITIES]);
    assert.ok(Uid.split('\t').every((uid) => uid !== '0'));
    assert.notEqual(fs.readlinkSync(`/proc/${mediator}/ns/net`), fs.readlinkSync(`/proc/${supervisor}/ns/net`));
    assert.equal(readProcessFile(mediator, 'net/route').trim().split('\n').length, 1);
  });

  it('run init as the caller with CAP_SYS_PTRACE, and the server under seccomp with nothing', () => {
    const { Uid, CapPrm, NoNewPrivs } = readStatus(init);
    assert.deepEqual([Uid, CapPrm, NoNewPrivs], [Array(4).fill(ANA).join('\t'), CAP_SYS_PTRACE, '1']);
    const server = readStatus(parseInt(readProcessFile(init, `task/${init}/children`)));
    assert.deepEqual([server.Seccomp, server.CapPrm, server.CapInh, server.CapAmb], ['2', ...Array(3).fill(NO_CAPABILITIES)]);
  });

  it("hold the items' values only in the mediator", () => {
    const holders = [supervisor, worker, mediator, init].map((pid) => hasInMemory(pid, ITEM_VALUE));
    assert.deepEqual(holders, [false, false, true, false]);
  });

  it('refuse to run alone', async () => {
    for (const name of ['papc-supervisor', 'papc-mediator', 'papc-init']) {
      const { status, stderr } = await world.complete([world.path('libexec/papc', name)]);
      assert.notEqual(status, 0);
      assertHolds(stderr, 'papc daemon');
    }
  });

  it('are named when one is missing', async () => {
    const copy = world.copy(world.path('libexec/papc/papc'), 'alone/papc');
    const command = [copy, 'daemon', '--policy', daemon.policy, '--state', world.path('alone/state')];
    const { status, stderr } = await world.complete(command, { user: 0 });
    assert.equal(status, 1);
    assertHolds(stderr, world.path('alone/papc-supervisor'), 'Install papc again');
  });
});

describe("the supervisor's source", () => {
  it('has at most 5,000 lines of code', () => {
    const files = fs.globSync(path.join(TESTS, '../userspace/{supervisor,enforcement,isolation}/**/*.{h,cpp}'));
    const lines = files.flatMap((file) => fs.readFileSync(file, 'utf8').split('\n'));
    const lineCount = lines.filter((line) => !/^\s*(\/\/.*)?$/.test(line)).length;
    assert.ok(lineCount > 0 && lineCount <= 5000, `${lineCount} lines`);
  });
});
