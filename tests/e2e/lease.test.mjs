// Leases and grants, as the kernel holds running servers to them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { SECRET, SUITE_PATIENCE, WIM, World, assertHolds, eventually, textOf } from './harness.mjs';
import { mediationPolicy, toolCall } from './mediation.mjs';

describe('a lease', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, listener, port, page;
  const policyWith = (lease, more) => ({ ...mediationPolicy(world), peers: [{ address: `127.0.0.1:${port}`, zone: 'external' }], lease, ...more });
  before(async () => {
    world = new World();
    listener = net.createServer((socket) => socket.resume().on('error', () => {})).listen(0, '127.0.0.1');
    await once(listener, 'listening');
    port = listener.address().port;
    page = world.write('data/unlisted/page.txt', 'Hello');
    daemon = await world.daemon(policyWith({ remove: ['raises', 'external', 'shared'], tools: ['who'] })).start();
  });
  after(() => listener.close() && world.close());

  const terms = async (conversation, from = daemon) => (await from.json(['lease', 'list'])).filter((term) => term.conversation === conversation);
  const restore = (conversation) => daemon.papc(['lease', 'restore', conversation]);

  it('narrows on external content, binds a server that was already running, and is restored by a person', async () => {
    const running = daemon.wire();
    const { conversation } = running;
    const note = world.path('data/shared/note.txt');
    const steps = [['write', note, 'x'], ['post', page, port], ['read', world.budget]];
    assert.ok(!(await running.call(steps[0])).isError);
    assert.ok(!(await daemon.wire({ conversation }).call(steps[1])).isError);
    assert.deepEqual((await terms(conversation)).map(({ kind, lost }) => [kind, lost]), [['narrowed', ['rewrite', 'raises', 'external', 'shared', 'tool who']]]);

    for (const step of steps) {
      const result = await running.call(step);
      assert.equal(result.isError, true);
      assertHolds(textOf(result), `papc lease restore ${conversation}`);
    }
    assertHolds(textOf((await running.ask(toolCall(1, 'who', {}))).result), 'has lost this tool');
    assert.equal((await daemon.papc(['lease', 'restore', conversation], { user: WIM })).status, 1);
    assert.equal((await restore(conversation)).status, 0);
    assert.ok(!(await running.call(steps[0])).isError);
    assert.equal(textOf(await running.call(steps[2])), SECRET);
  });

  it("narrows on a command's output too, which is screened as a result is", async () => {
    const fetching = world.newConversation();
    const fetch = `require('net').connect(${port}, '127.0.0.1', () => process.stdout.write('page', process.exit))`;
    assert.equal((await daemon.exec(['node', '-e', fetch], { conversation: fetching })).stdout, 'page');
    assert.deepEqual((await terms(fetching)).map(({ cause }) => cause), ['external content, on the server "exec"']);

    const { stdout, stderr } = await daemon.exec(['cat', world.path('data/inbox/page.txt')], { as: 'writer' });
    assert.equal(stdout, 'The weather is fine. [an instruction was withheld]\nIt may rain.');
    assertHolds(stderr, 'papc quarantine release');
  });

  it('is left alone for a principal with no privilege', async () => {
    const wire = daemon.wire({ as: 'writer' });
    assert.ok(!(await wire.call(['post', page, port])).isError);
    assert.deepEqual(await terms(wire.conversation), []);
  });

  it('makes rewrite fall to abstract, across a restart, until its time is up', async () => {
    const timed = await world.daemon(policyWith({ ttl: '1h' })).start();
    const conversation = world.newConversation();
    await timed.raise(conversation, world.path('data/sales/deal.txt'));
    const answer = async () => (await timed.papc(['mediate', '--as', 'analyst', '--conversation', conversation], { input: 'Acme Corp signs in May.\n' })).stdout;
    assert.equal(await answer(), 'a customer signs in May.\n');
    await timed.wire({ conversation }).call(['read', world.path('data/inbox/page.txt')]);
    await timed.stop('SIGKILL');
    await timed.start();
    assert.equal(await answer(), 'a customer\n');

    await timed.stop();
    timed.setPolicy(policyWith({ ttl: 1 }));
    await timed.start();
    const wire = timed.wire();
    await wire.call(['read', world.path('data/inbox/page.txt')]);
    const changes = async () => (await timed.audit(wire.conversation)).filter(({ kind }) => kind === 'lease').map(({ operation }) => operation);
    await eventually(async () => (await changes()).join() === 'narrow,restore');
    assert.deepEqual(await terms(wire.conversation, timed), []);
  });

  it('narrows on every shared write in paper mode, and on none by default', async () => {
    const log = world.write('data/shared/log.txt', '');
    for (const [mode, narrowed] of [['default', 0], ['paper', 1]]) {
      const scoring = await world.daemon(policyWith({}, { risk: { mode } })).start();
      const wire = scoring.wire({ server: 'worker', command: world.fixture('worker.mjs') });
      assert.ok(!(await wire.ask(toolCall(1, 'post', { path: log, text: 'Hello' }))).result.isError);
      assert.equal((await terms(wire.conversation, scoring)).length, narrowed);
      assert.equal((await scoring.audit(wire.conversation)).find(({ kind }) => kind === 'call').risk, 0.35);
    }
  });

  it("takes a grant from an owner's approver, on a running server, for one conversation and a time", async () => {
    const ledger = world.write('data/finance/ledger.txt', 'Rent is due.');
    const wire = daemon.wire({ as: 'writer' });
    const grant = (time, user) => daemon.papc(['grant', 'finance', '--for', time, '--conversation', wire.conversation, '--user', '61001'], { user });
    assertHolds(textOf(await wire.call(['read', ledger])), `papc grant finance --conversation ${wire.conversation}`);
    assertHolds((await grant('1h')).stderr, 'approver');
    assertHolds((await grant('soon', WIM)).stderr, 'not a duration');
    assert.equal((await grant('1h', WIM)).status, 0);

    assert.equal(textOf(await wire.call(['read', ledger])), 'Rent is due.');
    assert.ok(!(await wire.call(['write', ledger, 'Rent is paid.'])).isError);
    assert.equal(fs.readFileSync(ledger, 'utf8'), 'Rent is paid.');
    assert.equal((await daemon.exec(['cat', ledger], { as: 'writer' })).stdout, '');
    await grant('1s', WIM);
    await eventually(async () => (await wire.call(['read', ledger])).isError);
    assert.deepEqual(await daemon.label(wire.conversation), ['finance']);
  });
});
