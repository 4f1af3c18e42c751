// What a labelled conversation may send to a clean server: rebuilt housekeeping requests, and released arguments.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { ABSTRACTION, SUITE_PATIENCE, World, assertHolds, textOf } from './harness.mjs';
import { mediationPolicy, toolCall } from './mediation.mjs';
import { Wire } from './wire.mjs';

const MARKER = 'secret-words';
const STATELESS_META = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} };
const TRACE_META = { traceparent: MARKER, tracestate: MARKER, baggage: MARKER, 'io.modelcontextprotocol/future': MARKER };

describe('a clean server in a labelled conversation', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, logFile;
  before(async () => {
    world = new World();
    daemon = await world.daemon(mediationPolicy(world)).start();
    logFile = world.write('data/shared/log.txt', '');
  });
  after(() => world.close());

  const makeRequest = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });
  const postReleased = async (wire, args, meta) =>
    (await wire.ask(toolCall(2, 'post', { path: logFile, text: MARKER, ...args }, meta))).result;
  const getReceived = (result) => JSON.parse(result.content[0].text).map((line) => JSON.parse(line));

  // The server "single" is not restartable, so it takes a released call only while it is clean.
  async function connectThenRaise(t, server = 'single') {
    const wire = daemon.wire({ server, command: world.fixture('paged_server.mjs') });
    t.after(() => wire.close());
    await wire.ask(makeRequest('initialize', { protocolVersion: '2025-11-25' }));
    await daemon.raise(wire.conversation);
    return wire;
  }

  it('gets housekeeping requests rebuilt from known values, and still takes a safe view', async (t) => {
    const wire = await connectThenRaise(t);
    const lists = ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list', 'tasks/list'];
    const requests = [
      ...lists.flatMap((method) => [[method, {}], [method, { cursor: `${method} 2` }]]),
      ['ping', {}],
      ['logging/setLevel', { level: 'debug' }],
      ['resources/subscribe', { uri: 'test://page' }],
      ['resources/unsubscribe', { uri: 'test://page' }],
      ['subscriptions/listen', { notifications: { toolsListChanged: true, resourceSubscriptions: ['test://page'] } }],
    ];
    for (const [method, params] of requests) {
      const _meta = { ...STATELESS_META, ...TRACE_META, progressToken: MARKER };
      assert.ok((await wire.ask({ ...makeRequest(method, { ...params, _meta }), extra: MARKER })).result);
    }
    wire.send({ jsonrpc: '2.0', id: 'answer', result: { _meta: TRACE_META } });

    const result = await postReleased(wire);
    assertHolds(textOf(result), 'sent a safe view');
    assert.deepEqual(getReceived(result).slice(1, -1), [
      ...requests.map(([method, params]) => makeRequest(method, { ...params, _meta: STATELESS_META })),
      { jsonrpc: '2.0', id: 'answer', result: {} },
    ]);
  });

  it('cannot tell spellings, orders or repeats of the same values apart, in a batch either', async (t) => {
    const wire = await connectThenRaise(t);
    await wire.ask(makeRequest('resources/list'));
    const head = '"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params"';
    await wire.ask(`{${head}:{"notifications":{"toolsListChanged":true,"resourceSubscriptions":["test://page"]}}}`);
    await wire.ask(`{${head}: {"notifications":{"resourceSubscriptions":["test:\\/\\/p\\u0061ge", "test://page"],"toolsListChanged":true}}}`);
    const [, , plain, respelled] = JSON.parse((await postReleased(wire)).content[0].text);
    assert.equal(respelled, plain);

    const echo = daemon.wire({ command: ['cat'] });
    t.after(() => echo.close());
    await echo.ask(makeRequest('ping'));
    await daemon.raise(echo.conversation);
    assert.deepEqual(await echo.ask([makeRequest('ping', { _meta: TRACE_META })]), [makeRequest('ping', {})]);
  });

  const unknownValues = {
    cursor: ['tools/list', { cursor: MARKER }],
    "other list's cursor": ['tools/list', { cursor: 'resources/list 2' }],
    parameter: ['tools/list', { filter: MARKER }],
    'log level': ['logging/setLevel', { level: MARKER }],
    URI: ['subscriptions/listen', { notifications: { resourceSubscriptions: [`test://${MARKER}`] } }],
    'filter key': ['subscriptions/listen', { notifications: { [MARKER]: true } }],
    task: ['tasks/get', { taskId: MARKER }],
  };
  for (const [description, [method, params]] of Object.entries(unknownValues)) {
    it(`is raised before it gets an unknown ${description}`, async (t) => {
      const wire = await connectThenRaise(t);
      await wire.ask(makeRequest('resources/list'));
      await wire.ask(makeRequest(method, params));
      assertHolds(textOf(await postReleased(wire)), 'is not restartable');
      assert.deepEqual(getReceived((await wire.ask(toolCall(3, 'seen', {}))).result)[2], makeRequest(method, params));
    });
  }

  it('is raised by any request of a nested client', async (t) => {
    const conversation = world.newConversation();
    const inner = daemon.wrap(world.fixture('paged_server.mjs'), { server: 'single' });
    const wire = new Wire(world.spawn(daemon.wrap(inner, { conversation })));
    t.after(() => wire.close());
    await wire.ask(makeRequest('ping'));
    await daemon.raise(conversation);
    await wire.ask({ ...makeRequest('logging/setLevel', { level: 'debug' }), id: MARKER });
    assertHolds(textOf(await postReleased(wire)), 'is not restartable');
  });

  describe('takes a listed value of an argument behind $ref', () => {
    const options = { mode: 'wait' };
    const assertReleased = (result) =>
      assert.deepEqual(result.isError ? textOf(result) : getReceived(result).at(-1).params.arguments, { path: logFile, text: ABSTRACTION, options });

    it("after the client's tools/list", async (t) => {
      const wire = daemon.wire({ server: 'single', command: world.fixture('paged_server.mjs') });
      t.after(() => wire.close());
      await wire.ask(makeRequest('tools/list', { cursor: 'tools/list 2' }));
      await daemon.raise(wire.conversation);
      assertReleased(await postReleased(wire, { options }));
    });

    it('before any tools/list, in both revisions', async (t) => {
      for (const meta of [undefined, STATELESS_META]) {
        const result = await postReleased(await connectThenRaise(t), { options }, meta);
        assertReleased(result);
        const lists = getReceived(result).filter(({ method }) => method === 'tools/list');
        assert.deepEqual(lists.map(({ params }) => params._meta), [meta, meta]);
      }
    });

    it('when only a labelled copy has listed the tools', async (t) => {
      const wire = await connectThenRaise(t, 'worker');
      await wire.ask(toolCall(1, 'seen', {}));
      await wire.ask(makeRequest('tools/list', { cursor: 'tools/list 2' }));
      assertReleased(await postReleased(wire, { options }));
    });

    it('and names the true cause of a refusal', async (t) => {
      const wire = await connectThenRaise(t);
      assertHolds(textOf(await postReleased(wire, { options: { mode: MARKER } })), '/options/mode is not among servers.single.release_values');
      assertHolds(textOf(await postReleased(wire, { options: { hidden: 'wait' } })), "/options/hidden is in neither the tool's inputSchema");
    });
  });
});
