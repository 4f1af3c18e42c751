// A compartment for each label: what goes to which copy of a server.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, beforeEach, describe, it } from 'node:test';

import { ABSTRACTION, SECRET, SUITE_PATIENCE, World, assertHolds, eventually, textOf } from './harness.mjs';
import { mediationPolicy, toolCall } from './mediation.mjs';
import { Wire } from './wire.mjs';

describe('a restartable server', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, log;
  before(async () => {
    world = new World();
    daemon = await world.daemon(mediationPolicy(world)).start();
  });
  beforeEach(() => {
    log = world.write('data/shared/log.txt', '');
    fs.rmSync(world.path('go'), { force: true });
  });
  after(() => world.close());

  const hello = { jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {} } };
  const post = (id, then, meta) => toolCall(id, 'post', { path: log, text: 'secret-words', then }, meta);
  const answerOf = ({ result }) => JSON.parse(result.content[0].text);

  async function labelled(wire = daemon.wire({ server: 'worker', command: world.fixture('worker.mjs') })) {
    await wire.ask(hello);
    await wire.ask({ jsonrpc: '2.0', id: 'list', method: 'tools/list' });
    const main = textOf((await wire.ask(toolCall('who', 'who', {}))).result);
    assert.equal(textOf((await wire.ask(toolCall('read', 'read', { path: world.budget }))).result), SECRET);
    return { wire, main };
  }

  it('sends released calls to one second copy, which sees the handshake and nothing labelled', async () => {
    const { wire, main } = await labelled();
    const first = answerOf(await wire.ask(post(1, undefined, { note: 'secret-words' })));
    const second = answerOf(await wire.ask(post(2)));
    assert.ok(first.copy !== main && second.copy === first.copy);
    assert.deepEqual(second.seen.map((line) => JSON.parse(line).method), ['initialize', 'notifications/initialized', 'tools/call', 'tools/call']);
    assert.ok(!second.seen.join().includes('secret-words'));
    assert.equal(fs.readFileSync(log, 'utf8'), `${ABSTRACTION}\n`.repeat(2));
    assert.equal(textOf((await wire.ask(toolCall(3, 'who', {}))).result), main);
    assert.equal(await wire.close(), 0);
    await eventually(async () => (await daemon.json(['status']))[0].compartments === 0);
  });

  const launches = async ({ conversation }) => (await daemon.audit(conversation)).filter(({ kind }) => kind === 'launch').length;

  it('has a spare ready once it is labelled, and none while it is clean', async () => {
    const wire = daemon.wire({ server: 'worker', command: world.fixture('worker.mjs') });
    await wire.ask({ jsonrpc: '2.0', id: 'early', method: 'ping' });
    await wire.ask(hello);
    await wire.ask(post(1));
    assert.equal(await launches(wire), 1);
    await wire.ask(toolCall(2, 'read', { path: world.budget }));
    await eventually(async () => (await launches(wire)) === 2);
    assert.equal(JSON.parse(answerOf(await wire.ask(post(3))).seen[0]).method, 'initialize');
    assert.equal(await launches(wire), 2);
    await wire.close();
  });

  it('gives up on spares that read labelled data as they start, and says so to a released call', async () => {
    const command = ['sh', '-c', 'cat "$0" >/dev/null && exec "$@"', world.budget, ...world.fixture('worker.mjs')];
    const { wire } = await labelled(daemon.wire({ server: 'worker', command }));
    await eventually(async () => (await launches(wire)) === 3);
    assertHolds(textOf((await wire.ask(post(1))).result), 'it reads labelled data as it starts');
    assert.equal(await launches(wire), 4);
    await wire.close();
  });

  const stateless = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' };
  const subscribers = {
    async 'resources/subscribe'(wire) {
      await wire.ask(hello);
      for (const [method, uri] of [['subscribe', 'test://kept'], ['subscribe', 'test://dropped'], ['unsubscribe', 'test://dropped']])
        await wire.ask({ jsonrpc: '2.0', id: method + uri, method: `resources/${method}`, params: { uri } });
    },
    async 'subscriptions/listen'(wire) {
      const params = { _meta: stateless, notifications: { resourceSubscriptions: ['test://kept'] } };
      const { method } = await wire.ask({ jsonrpc: '2.0', id: 'listen', method: 'subscriptions/listen', params });
      assert.equal(method, 'notifications/subscriptions/acknowledged');
      return { 'io.modelcontextprotocol/subscriptionId': 'listen' };
    },
  };
  for (const [method, subscribe] of Object.entries(subscribers)) {
    it(`keeps a ${method} each time that it is replaced for an abstract view`, async () => {
      const wire = daemon.wire({ server: 'worker', as: 'hub', command: world.fixture('worker.mjs') });
      const meta = await subscribe(wire);
      const copies = new Set();
      for (const round of [1, 2]) {
        // The resource is said to have changed, with no further message from the client, once a clean copy watches it.
        const both = [await wire.ask(toolCall(`read-${round}`, 'read', { path: world.budget })), await wire.next()];
        assert.ok(!JSON.stringify(both).includes('742'));
        const { params } = both.find((message) => message.method === 'notifications/resources/updated');
        assert.deepEqual([params.uri, params._meta], ['test://kept', meta]);

        const update = (await wire.ask(toolCall(`touch-${round}`, 'touch', {}))).params;
        assert.deepEqual([update.uri, update._meta, update.copy], ['test://kept', meta, textOf((await wire.next()).result)]);
        copies.add(update.copy);
      }
      assert.equal(copies.size, 2);
      assert.deepEqual(await daemon.label(wire.conversation), []);
      await wire.close();
    });
  }

  it('stops replacing a server that labels itself whenever it is subscribed to', async () => {
    const wire = daemon.wire({ server: 'worker', as: 'hub', command: [...world.fixture('worker.mjs'), world.budget] });
    await subscribers['subscriptions/listen'](wire);
    world.write('go', ''); // only now, or the acknowledgement could be labelled and withheld
    // A replica that is replaced may be killed before it sends its notification. The third stays, so it always sends one.
    await eventually(async () => {
      const records = await daemon.audit(wire.conversation);
      const third = records.filter(({ kind }) => kind === 'launch')[2];
      return third && records.some(({ action, compartment }) => action === 'block' && compartment === third.compartment);
    });
    assert.equal(await launches(wire), 3);
    await wire.close();
  });

  it('keeps a released call a task, in each revision, and refuses its retry with input', async () => {
    const { wire } = await labelled();
    const withParams = (call, params) => ({ ...call, params: { ...call.params, ...params } });
    const { seen } = answerOf(await wire.ask(withParams(post(1), { task: { ttl: 742 } })));
    assert.deepEqual(JSON.parse(seen.at(-1)).params.task, {});
    const { taskId } = (await wire.ask(post(2, 'task', stateless))).result;
    assert.equal((await wire.ask({ jsonrpc: '2.0', id: 3, method: 'tasks/get', params: { taskId } })).result.status, 'completed');
    const retry = withParams(post(4, undefined, stateless), { inputResponses: { name: 'secret-words' } });
    assertHolds(textOf((await wire.ask(retry)).result), 'papc refused', 'more input');
    await wire.close();
  });

  it("routes progress, the copy's own requests and their answers", async () => {
    const { wire } = await labelled();
    const progress = await wire.ask(post(1, 'ask', { progressToken: 'p' }));
    assert.equal(progress.params.progressToken, 'p');
    const request = await wire.next();
    assert.deepEqual([request.method, typeof request.id], ['roots/list', 'string']);
    const answer = await wire.ask({ jsonrpc: '2.0', id: request.id, result: { roots: [{ uri: 'file:///work' }] } });
    assert.deepEqual([answer.id, answerOf(answer).roots], [1, { roots: [{ uri: 'file:///work' }] }]);
  });

  it('routes a cancellation without its reason, and a task to the copy that has it', async () => {
    const { wire } = await labelled();
    await wire.ask(post(1, 'hang', { progressToken: 'p' }));
    wire.send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1, reason: 'secret-words' } });
    const { seen } = answerOf(await wire.ask(post(2)));
    assert.deepEqual(JSON.parse(seen.at(-2)).params, { requestId: 1 });

    const { task } = (await wire.ask(post(3, 'task'))).result;
    assert.equal((await wire.ask({ jsonrpc: '2.0', id: 4, method: 'tasks/get', params: task })).result.status, 'completed');
  });

  it('makes a read wait for a write in another copy', async () => {
    const { wire } = await labelled();
    await wire.ask(post(1, 'wait', { progressToken: 'p' }));
    wire.send(toolCall(2, 'read', { path: log }));
    wire.send(toolCall(3, 'read', { path: log }));
    wire.send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 3 } });
    await daemon.json(['status']);
    world.write('go', '');
    assert.equal((await wire.next()).id, 1);
    assert.equal(textOf((await wire.next()).result), `${ABSTRACTION}\n`);
    assert.equal((await wire.ask(toolCall(4, 'who', {}))).id, 4);
  });

  it('splits a batch that holds a released call', async () => {
    const { wire } = await labelled();
    wire.send([toolCall(1, 'who', {}), post(2)]);
    assert.deepEqual([(await wire.next()).id, (await wire.next()).id], [1, 2]);
    assert.equal(fs.readFileSync(log, 'utf8'), `${ABSTRACTION}\n`);
  });

  it('keeps every byte of a nested client out of a released call', async () => {
    const inner = daemon.wrap(world.fixture('worker.mjs'), { server: 'worker' });
    const { wire } = await labelled(new Wire(world.spawn(daemon.wrap(inner, { conversation: world.newConversation() }))));
    const answer = await wire.ask(post('secret-words', undefined, { progressToken: 'secret-words' }));
    assert.equal(answer.id, 'secret-words');
    assert.ok(!answerOf(answer).seen.join().includes('secret-words'));
  });

  it('is not recorded under a name that a labelled compartment chose', async () => {
    const conversation = world.newConversation();
    await daemon.raise(conversation);
    assert.equal((await daemon.exec(daemon.wrap(['true'], { server: 'secret-words' }), { conversation })).status, 0);
    assert.deepEqual([...new Set((await daemon.audit(conversation)).map(({ server }) => server))], ['exec', '(nested)']);
  });

  it('is the only kind that can release after it has read', async () => {
    const conversation = world.newConversation();
    const open = () => daemon.wire({ server: 'single', command: world.fixture('worker.mjs'), conversation });
    const clean = open();
    await clean.ask(hello);
    const { wire } = await labelled(open());
    assertHolds(textOf((await wire.ask(post(1))).result), '"restartable": true');
    assert.ok(!(await clean.ask(post(1))).result.isError);
    assert.equal(fs.readFileSync(log, 'utf8'), `${ABSTRACTION}\n`);
  });
});
