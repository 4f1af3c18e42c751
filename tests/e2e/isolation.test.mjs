// One user's mounts, descriptors and failures do not reach another user's servers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { afterEach, beforeEach, describe, it } from 'node:test';

import { FuseMount } from './fuse.mjs';
import { ANA, ROOT, SECRET, SUITE_PATIENCE, WIM, World, assertHolds, eventually, standardPolicy } from './harness.mjs';
import { findWorker, listChildren, readProcessFile } from './process_tree.mjs';
import { Wire } from './wire.mjs';

const AS_ANA = { as: 'analyst', user: ANA };
const AS_WIM = { as: 'writer', user: WIM };

describe('users of one daemon', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, supervisor, mounts, shells;

  async function startDaemon(extraPlaces = []) {
    const policy = standardPolicy();
    policy.places.push(...extraPlaces);
    daemon = await world.daemon(policy).start();
    [{ warden_pid: supervisor }] = await daemon.json(['status']);
  }

  // Mounts a directory that holds `vault/key` at `name`.
  function mountFuse(name, options) {
    world.write('fuse-source/vault/key', SECRET);
    mounts.push(new FuseMount(world.path('fuse-source'), world.path(name), options));
    return mounts.at(-1);
  }

  // A running shell, whose run() resolves to the first line that a command prints.
  async function startShell({ as, user }) {
    const shell = new Wire(world.spawn(daemon.wrap(['sh'], { as, conversation: world.newConversation() }), { user }));
    shell.run = (command) => (shell.send(`{ ${command}; } 2>&1`), shell.line());
    shells.push(shell);
    assert.equal(await shell.run('echo started'), 'started');
    return shell;
  }

  async function assertServed(shell, caller) {
    assert.equal(await shell.run('echo written >data/shared/file && cat data/shared/file'), 'written');
    const { status, stdout } = await daemon.exec(['cat', 'data/shared/file'], caller);
    assert.deepEqual([status, stdout], [0, 'written\n']);
  }

  beforeEach(() => {
    world = new World();
    world.write('data/shared/file', '');
    [mounts, shells] = [[], []];
  });

  afterEach(async () => {
    for (const mount of mounts) await mount.unmount();
    for (const shell of shells) await shell.close();
    await world.close();
  });

  for (const point of ['data/unlisted/mount', 'data/shared/mount', 'data/finance/mount']) {
    it(`keep running and launching after one mounts FUSE without allow_other at ${point}`, async () => {
      await startDaemon();
      const [ana, wim] = [await startShell(AS_ANA), await startShell(AS_WIM)];
      mountFuse(point, { owner: ANA, allowOther: false });
      await assertServed(wim, AS_WIM);
      await assertServed(ana, AS_ANA);
      assert.equal((await daemon.exec(['true'], AS_WIM)).stderr, '');
      assert.equal((await daemon.papc(['policy', 'reload'], { user: ROOT })).status, 0);
      await assertServed(wim, AS_WIM);
    });
  }

  it("keep running while another's FUSE mounts appear, move and disappear", async () => {
    await startDaemon();
    const removed = mountFuse('data/unlisted/removed', { owner: ANA, allowOther: false });
    const moved = mountFuse('data/unlisted/parent/mount', { owner: ANA, allowOther: false });
    const wim = await startShell(AS_WIM);
    await mounts.shift().unmount();
    fs.rmdirSync(removed.point);
    fs.renameSync(world.path('data/unlisted/parent'), world.path('data/finance/parent'));
    moved.point = world.path('data/finance/parent/mount');
    // The kernel gives this mount the device number of the removed one.
    mountFuse('data/shared/mount', { owner: ANA, allowOther: false });
    await assertServed(wim, AS_WIM);
    await assertServed(wim, AS_WIM);
  });

  it('reach their own FUSE mount outside the places, whenever it was mounted', async () => {
    await startDaemon();
    const ana = await startShell(AS_ANA);
    mountFuse('data/unlisted/mount', { owner: ANA, allowOther: false });
    assert.equal((await daemon.exec(['cat', 'data/unlisted/mount/vault/key'], AS_ANA)).stdout, SECRET);
    assert.equal(await ana.run('cat data/unlisted/mount/vault/key; echo'), SECRET);
  });

  it('cannot read a labelled place on a mount that root cannot read, and are told why', async () => {
    mountFuse('data/mount', { owner: ANA, allowOther: false });
    await startDaemon([{ path: 'data/mount/vault', label: ['finance'] }]);
    const command = ['cat', 'data/mount/vault/key'];
    assert.equal((await world.complete(command, { user: ANA })).stdout, SECRET);
    const { status, stdout, stderr } = await daemon.exec(command, { as: 'writer', user: ANA });
    assert.deepEqual([status, stdout], [1, '']);
    assertHolds(stderr, world.path('data/mount'), 'allow_root');
  });

  for (const owner of [ANA, ROOT]) {
    it(`are served while a place is on a stopped FUSE mount of uid ${owner}`, async () => {
      const mount = mountFuse('data/mount', { owner, allowOther: true });
      await startDaemon([{ path: 'data/mount/vault', label: ['finance'] }]);
      const [ana, wim] = [await startShell(AS_ANA), await startShell(AS_WIM)];
      const readKey = () => daemon.exec(['cat', 'data/mount/vault/key'], { ...AS_ANA, conversation: 'reader' });
      assert.equal((await readKey()).stdout, SECRET);
      assert.deepEqual(await daemon.label('reader'), ['finance']);

      mount.pause();
      ana.send('cat data/mount/vault/key');
      await assertServed(wim, AS_WIM);
      assert.equal((await daemon.papc(['status', '--wait', '60'], AS_WIM)).status, 0);
      assert.equal((await daemon.papc(['policy', 'reload'], { user: ROOT })).status, 0);
      await assertServed(wim, AS_WIM);
      assertHolds((await readKey()).stderr, 'is hidden');

      mount.resume();
      await eventually(async () => (await readKey()).stdout === SECRET);
      mount.pause();
      assert.equal(await daemon.stop(), 0);
    });
  }

  it("are served while another's worker is blocked, and after it is killed", async () => {
    await startDaemon();
    const [ana, wim] = [await startShell(AS_ANA), await startShell(AS_WIM)];
    const { worker, init } = findWorker(supervisor, ANA);
    const cgroup = `${daemon.cgroup()}/${/^0::.*\/(.*)$/m.exec(readProcessFile(init, 'cgroup'))[1]}`;
    process.kill(worker, 'SIGSTOP');
    const blocked = daemon.exec(['true'], AS_ANA);
    await assertServed(wim, AS_WIM);

    assert.ok(fs.existsSync(cgroup));
    process.kill(worker, 'SIGKILL');
    assert.notEqual(await ana.child.ended, 0);
    assertHolds(ana.stderr, "the supervisor's process for this user has exited");
    await blocked;
    await assertServed(wim, AS_WIM);
    assert.equal((await daemon.exec(['true'], AS_ANA)).status, 0);
    await eventually(() => !fs.existsSync(cgroup));
  });

  it('have no worker kept for them if they launch nothing', async () => {
    await startDaemon();
    await startShell(AS_WIM);
    await daemon.json(['conversation', 'list'], { user: ANA });
    await eventually(() => listChildren(supervisor, 'papc-worker').length === 1);
    assert.ok(findWorker(supervisor, WIM).init);
  });

  it('can run 24 compartments with 1,000 writable places, and raise one', async () => {
    const places = Array.from({ length: 1000 }, (_, index) => ({ path: `data/many/${index}`, writable: true }));
    for (const { path } of places) world.write(`${path}/file`, '');
    await startDaemon(places);
    for (let count = 0; count < 24; ++count) await startShell(AS_ANA);
    assert.ok(fs.readdirSync(`/proc/${findWorker(supervisor, ANA).worker}/fd`).length < 24 * 100);

    const [shell] = shells;
    const readBudget = `cat ${world.budget} && echo`;
    assert.equal(await shell.run('exec 3>data/many/999/file; echo opened'), 'opened');
    assert.match(await shell.run(readBudget), /not permitted|denied/);
    assert.equal(await shell.run(`exec 3>&-; ${readBudget}`), SECRET);
    assert.match(await shell.run('echo x >data/many/999/file'), /denied|Read-only/);
  });

  it('see heartbeats reach the watchdog only while the mediator runs', async () => {
    const listener = new Wire(world.spawn(['/usr/bin/python3', '-uc', `
import socket
server = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
server.bind('data/unlisted/notify')
print('listening')
while True: print(server.recv(4096).decode())`]));
    await listener.line();
    Object.assign(world.env, { NOTIFY_SOCKET: world.path('data/unlisted/notify'), WATCHDOG_USEC: '200000' });
    try {
      await startDaemon();
      assert.deepEqual([await listener.line(), await listener.line()], ['READY=1', 'WATCHDOG=1']);
      const [{ mediator_pid: mediator }] = await daemon.json(['status']);
      process.kill(mediator, 'SIGSTOP');
      // Ten intervals with no heartbeat are what the watchdog would see.
      const waitForSilence = (line) => Promise.race([line.then(() => false), new Promise((resolve) => setTimeout(resolve, 500, true))]);
      let nextLine;
      await eventually(() => waitForSilence((nextLine = listener.line())));
      process.kill(mediator, 'SIGCONT');
      assert.equal(await nextLine, 'WATCHDOG=1');
    } finally {
      listener.child.kill();
    }
  });
});
