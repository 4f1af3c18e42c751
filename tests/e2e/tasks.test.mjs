// A task is a call that is in flight until it ends, through the SDKs' own task clients of both revisions.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { Client as StatelessClient } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { StdioClientTransport as StatelessTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { ABSTRACTION, ROOT, SECRET, SUITE_PATIENCE, World, assertHolds, textOf } from './harness.mjs';
import { BUDGET, mediationPolicy, toolCall, toolsOf } from './mediation.mjs';

describe('a task', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, listener;
  before(async () => {
    world = new World();
    listener = net.createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
    await once(listener, 'listening');
    const peers = [{ address: `127.0.0.1:${listener.address().port}`, zone: 'external' }];
    daemon = await world.daemon({ ...mediationPolicy(world), peers }).start();
  });
  after(() => listener.close() && world.close());

  // Each connects to `command`, and returns a function that runs a task. That resolves to its final state and result.
  const connectors = {
    async '2025-11-25'(command) {
      const client = await world.connect(new Client({ name: 'tests', version: '1' }), StdioClientTransport, command);
      await client.listTools();
      return async (name, args) => {
        const outcome = {};
        for await (const { task, result } of client.experimental.tasks.callToolStream({ name, arguments: args }, undefined, { task: {} }))
          Object.assign(outcome, task, result && { result });
        return outcome;
      };
    },
    async '2026-07-28'(command) {
      const tasks = new TasksClientExtension();
      const options = { versionNegotiation: { mode: { pin: '2026-07-28' } }, extensions: [tasks] };
      const client = await world.connect(new StatelessClient({ name: 'tests', version: '1' }, options), StatelessTransport, command);
      await client.listTools();
      return async (name, args) => tasks.waitFor((await tasks.callTool({ name, arguments: args })).task.taskId);
    },
  };

  for (const [revision, connect] of Object.entries(connectors)) {
    describe(`in revision ${revision}`, () => {
      async function startServer(as, conversation = world.newConversation()) {
        const runTask = await connect(daemon.wrap(world.fixture('task_server.mjs'), { server: 'worker', as, conversation }));
        return { conversation, runTask };
      }

      it('narrows the lease when it reads external content, and owns the flow', async () => {
        const { conversation, runTask } = await startServer('analyst');
        assert.equal(textOf((await runTask('fetch', { port: listener.address().port })).result), 'fetched');
        const terms = (await daemon.json(['lease', 'list'])).filter((term) => term.conversation === conversation);
        assert.deepEqual(terms.map(({ kind }) => kind), ['narrowed']);
        const records = await daemon.audit(conversation);
        const flow = records.find(({ kind, object }) => kind === 'flow' && object.startsWith('127.0.0.1'));
        assert.deepEqual(flow.calls, [records.find(({ operation }) => operation === 'tools/call').id]);
      });

      it('explains a refusal in its result, or in its state if it fails', async () => {
        const { runTask } = await startServer('writer');
        const explanation = textOf((await runTask('read', { path: world.budget })).result);
        assertHolds(explanation, 'papc refused to read', 'is not cleared');
        assert.ok(!explanation.includes('may concern another'), explanation);
        const { status, statusMessage, error } = await runTask('read', { path: world.budget, reportsFailure: true });
        assert.equal(status, 'failed');
        assertHolds(error?.message ?? statusMessage, 'papc refused to read');
      });

      it("has its safe view checked against the tool's outputSchema", async () => {
        const { runTask } = await startServer('writer');
        const { result } = await runTask('figure', { path: world.write('data/unlisted/figure.txt', '742000') });
        assert.equal(result?.isError, true);
        assertHolds(textOf(result), 'outputSchema');
      });

      it('protects the file that it shows redacted', async () => {
        const { conversation, runTask } = await startServer('writer');
        const path = world.write('data/shared/notes.txt', SECRET);
        assertHolds(textOf((await runTask('read', { path })).result), BUDGET, 'safe view');
        const callTool = await toolsOf(world, daemon.wrap(world.fixture('worker.mjs'), { server: 'files', as: 'writer', conversation }));
        assertHolds(textOf(await callTool('write_file', { path, content: 'new' })), 'would lose them');
      });

      it('is polled with no raise after a release, and reports the safe view', async () => {
        const { conversation, runTask } = await startServer('analyst');
        const path = world.write('data/shared/log.txt', '');
        assert.equal(textOf((await runTask('read', { path: world.budget })).result), SECRET);
        assertHolds(textOf((await runTask('post', { path, text: 'secret-words' })).result), 'posted', 'safe view');
        assert.equal(fs.readFileSync(path, 'utf8'), `${ABSTRACTION}\n`);
        const records = await daemon.audit(conversation, { user: ROOT });
        const { compartment } = records.find(({ kind }) => kind === 'release');
        assert.ok(!records.some((record) => record.kind === 'raise' && record.compartment === compartment));
      });

      it("gives an abstract view the policy's words as its result", async () => {
        const { conversation, runTask } = await startServer('hub');
        const outcome = await runTask('read', { path: world.budget });
        assert.ok(textOf(outcome.result).startsWith(BUDGET) && !JSON.stringify(outcome).includes('742,000'));
        assert.deepEqual(await daemon.label(conversation), []);
      });
    });
  }

  it("makes another copy's call wait, lets its own polls overtake that call, and ends with the client", async () => {
    const wire = daemon.wire({ server: 'worker', command: world.fixture('task_server.mjs') });
    const path = world.write('data/shared/log.txt', '');
    const makePoll = (id, taskId) => ({ jsonrpc: '2.0', id, method: 'tasks/get', params: { taskId } });
    async function pollUntilDone({ taskId }) {
      for (let status = 'working'; status === 'working'; ) {
        const { id, result } = await wire.ask(makePoll('poll', taskId));
        assert.equal(id, 'poll');
        status = result.status;
      }
    }
    await pollUntilDone((await wire.ask(toolCall(1, 'read', { path: world.budget }))).result.task);
    const { task } = (await wire.ask(toolCall(2, 'post', { path, text: 'secret-words' }))).result;
    wire.send(toolCall(3, 'seen', {}));
    await pollUntilDone(task);
    assert.equal((await wire.next()).id, 3);

    await wire.ask(toolCall(4, 'post', { path, text: 'never polled' }));
    assert.equal(await wire.close(), 0);
  });
});
