// One user's descriptors and messages cost other users nothing.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { SUITE_PATIENCE, WIM, World, assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';
import { scripted } from './wire.mjs';

const BUDGET_MB = 32;
const UNLISTED_UID = 61003;

describe('isolation between users', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, status, neighbour;
  before(async () => {
    world = new World();
    const limits = { buffered_messages: `${BUDGET_MB}MB` };
    daemon = await world.daemon({ ...standardPolicy(), limits }).start();
    [status] = await daemon.json(['status']);
    neighbour = daemon.wire({ as: 'writer', user: WIM });
    await neighbour.call(['say', 'ready']);
  });
  after(async () => {
    await neighbour.close();
    await world.close();
  });

  async function assertNeighbourIsServed() {
    assert.equal(textOf(await neighbour.call(['say', 'served'])), 'served');
    assert.equal((await daemon.exec(['echo', 'served'], { as: 'writer', user: WIM })).stdout, 'served\n');
  }

  async function runWhileStopped(pid, task) {
    process.kill(pid, 'SIGSTOP');
    try {
      return await task();
    } finally {
      process.kill(pid, 'SIGCONT');
    }
  }

  // Runs `task` while a thread of the mediator is blocked in close().
  async function runWhileLingering(route, task) {
    const script = world.path('fixtures/lingering_client.py');
    const client = world.spawn(['/usr/bin/python3', script, route, daemon.socket, ...daemon.wrap(['cat'])]);
    const listLingeringThreads = () =>
      fs.readdirSync(`/proc/${status.mediator_pid}/task`).filter((tid) => readWaitChannel(tid).match(/wait_woken|sk_stream/));
    try {
      await once(client.stdout, 'data');
      await runWhileStopped(status.mediator_pid, () => {
        client.stdin.write('\n');
        return once(client.stdout, 'data');
      });
      const [tid] = await eventually(() => listLingeringThreads().length > 0 && listLingeringThreads());
      assert.notEqual(Number(tid), status.mediator_pid);
      await task();
    } finally {
      client.stdin.end();
      await client.ended;
    }
    await eventually(() => listLingeringThreads().length === 0);
  }

  function readWaitChannel(tid) {
    try {
      return fs.readFileSync(`/proc/${status.mediator_pid}/task/${tid}/wchan`, 'utf8');
    } catch {
      return ''; // the thread has exited
    }
  }

  for (const route of ['request', 'unread', 'stdin', 'stdout']) {
    it(`closes a lingering socket off the event loop: ${route}`, () => runWhileLingering(route, assertNeighbourIsServed));
  }

  it('refuses only the user whose descriptors cannot be closed, until they can', async () => {
    await runWhileLingering('backlog', async () => {
      await eventually(async () => (await daemon.papc(['status'])).stderr.includes('closing a descriptor'));
      await assertNeighbourIsServed();
    });
    await eventually(async () => (await daemon.exec(['true'])).status === 0);
  });

  it('answers status when the caller cannot be identified', async () => {
    const [partial] = await runWhileStopped(status.warden_pid, () => daemon.json(['status'], { user: UNLISTED_UID }));
    assert.deepEqual(partial, { ...status, compartments: null });
  });

  it("ends the largest of a user's sessions at the budget, and no other", async () => {
    const readPeakMegabytes = () =>
      fs.readFileSync(`/proc/${status.mediator_pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1] / 1024;
    const small = daemon.wire();
    await small.call(['say', 'ready']);
    const initialPeak = readPeakMegabytes();
    const command = ['sh', '-c', `printf '{"a":"'; head -c ${120 << 20} /dev/zero | tr '\\0' x; exec cat`];
    const writers = Array.from({ length: 20 }, () => daemon.wire({ command }));
    await assertNeighbourIsServed();
    for (const writer of writers) {
      assert.equal(await writer.child.ended, 125);
      assertHolds(writer.stderr, `exceed ${BUDGET_MB} MB`, '"limits.buffered_messages"');
    }
    // Freeing is asynchronous. With no budget, the growth would be 2,400 MB.
    assert.ok(readPeakMegabytes() - initialPeak < 8 * BUDGET_MB, `${readPeakMegabytes()} MB`);
    assert.equal(textOf(await small.call(['say', 'alive'])), 'alive');
    await small.close();
  });

  it("counts a client's messages too", async () => {
    const wire = daemon.wire();
    wire.send(scripted(1, [['say', 'x'.repeat((BUDGET_MB + 1) << 20)]]));
    assert.equal(await wire.child.ended, 125);
    assertHolds(wire.stderr, '"limits.buffered_messages"');
    await assertNeighbourIsServed();
  });

  it('relays large and pipelined messages whole and in order while users take turns', async () => {
    const wire = daemon.wire();
    const text = 'x'.repeat(1 << 20);
    assert.equal(textOf(await wire.call(['say', text])), text);
    const ids = Array.from({ length: 300 }, (_, index) => index);
    wire.send(ids.map((id) => JSON.stringify(scripted(id, [['say', 'x']]))).join('\n'));
    const ended = wire.close();
    for (const id of ids) assert.equal((await wire.next()).id, id);
    assert.equal(await ended, 0);
  });
});
