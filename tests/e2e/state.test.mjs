// A damaged state directory, as an administrator meets it. tests/unit/audit has each kind of damage to each file.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { after, before, beforeEach, it } from 'node:test';

import { ROOT, World, assertHolds } from './harness.mjs';

const AS_ROOT = { user: ROOT };
const DAMAGED_STATE_STATUS = 65;

let world, daemon, store;
before(async () => {
  world = new World();
  daemon = world.daemon();
  daemon.state = world.path("the daemon's state");
  store = `${daemon.state}/store`;
  await (await daemon.start()).raise('labelled');
  process.kill((await daemon.json(['status']))[0].mediator_pid, 'SIGKILL');
  await daemon.stop();
  execFileSync('tar', ['-C', daemon.state, '--exclude', './cache', '-cf', world.path('backup.tar'), '.']);
});
beforeEach(async () => {
  await daemon.stop();
  restoreState(world.path('backup.tar'));
});
after(() => world.close());

function restoreState(archive) {
  fs.rmSync(daemon.state, { recursive: true });
  fs.mkdirSync(daemon.state);
  execFileSync('tar', ['-C', daemon.state, '-xf', archive]);
}

const runStateCommand = (args, options = AS_ROOT) => daemon.papc(['state', ...args, '--state', daemon.state], options);

// Returns the daemon's stderr.
async function assertStartRefused(...parts) {
  const { status, stderr } = await daemon.papc(['daemon', '--policy', daemon.policy, '--state', daemon.state], { ...AS_ROOT, timeout: 60_000 });
  assert.equal(status, DAMAGED_STATE_STATUS, stderr);
  assertHolds(stderr, ...parts);
  return stderr;
}

function runSuggestedCommand(text) {
  return world.complete(['sh', '-c', text.match(/`sudo (papc state [^`]*)`/)[1]], AS_ROOT);
}

async function canWriteDown(conversation) {
  return (await daemon.exec(['touch', world.path('data/shared', conversation)], { conversation })).status === 0;
}

async function assertLabelEnforced() {
  await daemon.start();
  assert.deepEqual([await canWriteDown('labelled'), await canWriteDown('clean')], [false, true]);
}

for (const [name, description, damageFile] of [
  ['labels.db', 'is deleted', (path) => fs.rmSync(path)],
  ['labels.db', 'is emptied', (path) => fs.truncateSync(path)],
  ['labels.db', 'has its log truncated', (path) => fs.truncateSync(`${path}-wal`, 100)],
  ['hash.key', 'is deleted', (path) => fs.rmSync(path)],
  ['audit.key', 'is deleted', (path) => fs.rmSync(path)],
]) {
  it(`refuses to start when ${name} ${description}, and the command that it names keeps the label`, async () => {
    damageFile(`${store}/${name}`);
    const { status, stdout } = await runSuggestedCommand(await assertStartRefused(`${store}/${name} `));
    assert.equal(status, 0, stdout);
    await assertLabelEnforced();
    assertHolds((await daemon.papc(['audit', 'log', '--kind', 'recovery'], AS_ROOT)).stdout, `damage ${name}`, 'repair');
    assert.equal((await daemon.json(['audit', 'verify'], AS_ROOT))[0].intact, true);
  });
}

it('clears labels only with --accept-loss when the whole store is deleted', async () => {
  fs.rmSync(store, { recursive: true });
  const stopped = await runSuggestedCommand(await assertStartRefused('labels.db is missing'));
  assert.equal(stopped.status, 1);
  assertHolds(stopped.stdout, 'Nothing was changed', 'clear their chats');
  await assertStartRefused('labels.db is missing');

  assert.equal((await runSuggestedCommand(stopped.stdout)).status, 0);
  await daemon.start();
  assert.equal(await canWriteDown('labelled'), true);
  const records = await daemon.json(['audit', 'log', '--kind', 'recovery'], AS_ROOT);
  assert.ok(records.some(({ operation }) => operation === 'accept-loss'));
});

it('starts from a backup with other owners and modes, and without the files that hold no state', async () => {
  execFileSync('chown', ['-R', '1234:1234', daemon.state]);
  execFileSync('chmod', ['-R', 'a=rX', daemon.state]);
  for (const name of ['cgroup', 'initialized', 'store/labels.db-shm']) fs.rmSync(`${daemon.state}/${name}`);
  await assertLabelEnforced();
});

it('refuses a state of papc 0.1.0 that has lost a file', async () => {
  for (const name of ['labels.db', 'hash.key']) {
    restoreState(world.path('fixtures/state-0.1.0.tar.gz'));
    fs.rmSync(`${store}/${name}`);
    await assertStartRefused(`${name} is missing`);
  }
  fs.writeFileSync(`${store}/audit.key`, 'k'.repeat(32));
  await assertStartRefused('audit.key is not the key');
  assert.equal((await runStateCommand(['recover'])).status, 0);
  assert.deepEqual(await (await daemon.start()).label('old'), ['finance']);
});

it('reports a full disk as that, and not as damage', async () => {
  const disk = world.path('disk');
  fs.mkdirSync(disk);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=20m', 'state', disk]);
  const { state } = daemon;
  try {
    daemon.state = `${disk}/state`;
    const fillDisk = () => assert.throws(() => fs.writeFileSync(`${disk}/ballast`, Buffer.alloc(21 << 20)), { code: 'ENOSPC' });
    // First during the store's creation, and then on a complete store.
    for (let round = 0; round < 2; ++round) {
      fillDisk();
      await assert.rejects(daemon.start(), ({ message }) => /space|disk/.test(message) && !message.includes('recover'));
      fs.rmSync(`${disk}/ballast`);
      await (await daemon.start()).stop();
    }
  } finally {
    await daemon.stop();
    daemon.state = state;
    execFileSync('umount', [disk]);
  }
});

it('checks only as root, with the daemon stopped', async () => {
  assertHolds((await runStateCommand(['check'], {})).stderr, 'only root');
  assertHolds((await daemon.papc(['state', 'check', '--state', world.path('absent')], AS_ROOT)).stderr, 'there is no state');
  assert.equal(JSON.parse((await runStateCommand(['check', '--json'])).stdout).intact, true);
  await daemon.start();
  assertHolds((await runStateCommand(['recover'])).stderr, 'Stop it');
  await daemon.stop();

  fs.rmSync(`${store}/vault.db`);
  const { status, stdout } = await runStateCommand(['check', '--json']);
  assert.deepEqual([status, JSON.parse(stdout).problems], [1, [{ file: `${store}/vault.db`, problem: 'is missing' }]]);
  assert.equal(JSON.parse((await runStateCommand(['recover', '--json'])).stdout).recovered, true);
});
