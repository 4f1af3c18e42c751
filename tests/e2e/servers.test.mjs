// The official clients and servers, unmodified.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { Client as StatelessClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as StatelessTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import * as types from '@modelcontextprotocol/sdk/types.js';

import { SECRET, SUITE_PATIENCE, World, assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';
import { serveAsPackage } from './registry.mjs';
import { Wire, scripted } from './wire.mjs';

const call = (client, name, args = {}) => client.callTool({ name, arguments: args });

describe('official servers', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, registry, collector, work;
  let collected = '';

  before(async () => {
    world = new World();
    work = world.path('data/shared/work');
    registry = await serveAsPackage(world, 'bundled-files', world.official('filesystem')[1]);
    collector = net.createServer((socket) => socket.on('data', (bytes) => (collected += bytes)));
    await once(collector.listen(0, '127.0.0.1').unref(), 'listening');
    const peers = [{ address: registry.address }, { address: `127.0.0.1:${collector.address().port}` }];
    daemon = await world.daemon({ ...standardPolicy(), peers }).start();
  });
  after(() => world.close());

  function connect(command, env) {
    const capabilities = { roots: {}, sampling: {}, elicitation: { form: {} } };
    const client = new Client({ name: 'tests', version: '1' }, { capabilities });
    client.setRequestHandler(types.ListRootsRequestSchema, () => ({
      roots: [{ uri: `file://${work}`, name: 'work' }],
    }));
    client.setRequestHandler(types.CreateMessageRequestSchema, ({ params }) => ({
      model: 'none',
      role: 'assistant',
      content: { type: 'text', text: `sampled ${params.messages[0].content.text}` },
    }));
    client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: 'accept', content: { name: 'Ana' } }));
    return world.connect(client, StdioClientTransport, command, { env });
  }

  // Does `job` direct and then through papc, each time in an empty folder. Returns the answers, as text.
  async function assertSameAnswers(command, job, env) {
    const conversation = world.newConversation();
    const answers = [];
    for (const launch of [command, daemon.wrap(command, { server: 'official', conversation })]) {
      fs.rmSync(work, { recursive: true, force: true });
      await world.complete(['mkdir', work]);
      const client = await connect(launch, env);
      answers.push([client.getServerVersion(), await client.listTools(), ...(await job(client))]);
      await client.close();
    }
    assert.deepEqual(answers[1], answers[0]);
    assert.deepEqual(await daemon.label(conversation), []);
    return JSON.stringify(answers[1]);
  }

  it('filesystem answers as it does without papc', async () => {
    const answers = await assertSameAnswers([...world.official('filesystem'), world.path('home')], async (client) => {
      await eventually(async () => textOf(await call(client, 'list_allowed_directories')).includes(work));
      const [first, moved] = [`${work}/a/naïve.txt`, `${work}/moved.txt`];
      return [
        await call(client, 'create_directory', { path: `${work}/a` }),
        await call(client, 'write_file', { path: first, content: 'one\n' }),
        await call(client, 'write_file', { path: first, content: 'one\r\n"two" 🙂\n'.repeat(2) }),
        await call(client, 'edit_file', { path: first, edits: [{ oldText: 'one', newText: 'three' }] }),
        await call(client, 'move_file', { source: first, destination: moved }),
        await call(client, 'read_multiple_files', { paths: [moved, first] }),
        await call(client, 'read_text_file', { path: first }),
        await call(client, 'search_files', { path: work, pattern: '*.txt' }),
        await call(client, 'directory_tree', { path: work }),
      ];
    });
    assertHolds(answers, 'Successfully moved', 'three', 'ENOENT');
  });

  it('memory answers as it does without papc', async () => {
    const entities = ['Ana', 'Wim'].map((name) => ({ name, entityType: 'person', observations: ['likes tea'] }));
    const job = async (client) => [
      await call(client, 'create_entities', { entities }),
      await call(client, 'create_relations', { relations: [{ from: 'Ana', to: 'Wim', relationType: 'knows' }] }),
      await call(client, 'search_nodes', { query: 'tea' }),
      await call(client, 'delete_entities', { entityNames: ['Wim'] }),
      await call(client, 'read_graph'),
      fs.readFileSync(`${work}/memory.jsonl`, 'utf8'),
    ];
    const env = { MEMORY_FILE_PATH: `${work}/memory.jsonl` };
    assertHolds(await assertSameAnswers(world.official('memory'), job, env), 'likes tea', 'knows');
  });

  it('everything answers as it does without papc', async () => {
    const answers = await assertSameAnswers(world.official('everything'), async (client) => {
      // The SDK's own progress callback misses a notification that arrives together with the result.
      const progress = [];
      client.setNotificationHandler(types.ProgressNotificationSchema, ({ params }) => progress.push(params));
      const slow = { name: 'trigger-long-running-operation', arguments: { duration: 0.2, steps: 3 } };
      const { resources } = await client.listResources();
      return [
        await call(client, 'get-tiny-image'),
        await call(client, 'get-structured-content', { location: 'Chicago' }),
        await call(client, 'get-roots-list'),
        await call(client, 'trigger-sampling-request', { prompt: 'a poem' }),
        await call(client, 'trigger-elicitation-request'),
        await client.callTool({ ...slow, _meta: { progressToken: 'slow' } }),
        progress,
        resources,
        await client.readResource({ uri: resources[0].uri }),
        await client.listPrompts(),
        await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Utrecht' } }),
        await client.ping(),
      ];
    });
    assertHolds(answers, `file://${work}`, 'sampled ', 'Name: Ana', '"progress":3', 'Utrecht');
  });

  it('starts by npx, and again in a labelled conversation, which cannot reach the registry', async () => {
    const conversation = world.newConversation();
    const command = daemon.wrap(['npx', '--yes', 'bundled-files', world.path('data')], { server: 'npx', conversation });
    const env = { npm_config_registry: `http://${registry.address}`, npm_config_update_notifier: 'false' };
    const start = () =>
      world.connect(new Client({ name: 'tests', version: '1' }), StdioClientTransport, command, { env });
    const leak = { path: world.path('data/shared/by-npx.txt'), content: SECRET };

    for (const downloads of [true, false]) {
      registry.requests = 0;
      const client = await start();
      assert.equal(registry.requests > 0, downloads);
      assert.equal(textOf(await call(client, 'read_text_file', { path: world.budget })), SECRET);
      assertHolds(textOf(await call(client, 'write_file', leak)), 'papc refused');
      await client.close();
    }
    assert.ok(!fs.existsSync(leak.path));
  });

  it("stops a server that sends a file to a socket behind the protocol's back", async () => {
    const post = (file) => scripted(1, [['post', file, collector.address().port]]);
    async function collectedFrom(wire, file) {
      collected = '';
      const { result } = await wire.ask(post(file));
      await wire.close();
      return { collected, text: textOf(result) };
    }
    const direct = new Wire(world.spawn(world.fixture('scripted.mjs')));
    assert.equal((await collectedFrom(direct, world.budget)).collected, SECRET);
    assert.equal((await collectedFrom(daemon.wire(), world.write('data/shared/news', 'news'))).collected, 'news');
    const confined = await collectedFrom(daemon.wire(), world.budget);
    assert.equal(confined.collected, '');
    assertHolds(confined.text, `papc refused to connect to 127.0.0.1:${collector.address().port}`);
  });

  describe('on revision 2026-07-28', () => {
    function connectStateless(page, options) {
      const versionNegotiation = { mode: { pin: '2026-07-28' } };
      const command = daemon.wrap([...world.fixture('stateless.mjs'), page], { server: 'stateless', ...options });
      const client = new StatelessClient({ name: 'tests', version: '1' }, { versionNegotiation });
      return world.connect(client, StatelessTransport, command);
    }
    const readPage = (client) => client.readResource({ uri: 'test://page' });

    it('makes only labelled results private', async () => {
      for (const [page, scope] of [
        [world.write('data/shared/page', 'news'), 'public'],
        [world.budget, 'private'],
      ]) {
        const result = await readPage(await connectStateless(page, { conversation: world.newConversation() }));
        assert.deepEqual([result.contents[0].text, result.cacheScope], [fs.readFileSync(page, 'utf8'), scope]);
      }
    });

    it("gives the kernel's refusals in a form that the client accepts", async () => {
      const client = await connectStateless(world.budget, { as: 'writer', conversation: world.newConversation() });
      await client.listTools();
      await assert.rejects(readPage(client), /papc refused to read/);
      assertHolds(textOf(await call(client, 'hold', { path: world.budget })), 'is not cleared');
    });

    it("gives papc's own refusals in a form that the client accepts, and still passes lists", async () => {
      const conversation = world.newConversation();
      const client = await connectStateless(world.budget, { conversation });
      const path = world.path('data/shared/held');
      assert.deepEqual((await call(client, 'hold', { path })).structuredContent, { path });
      await daemon.raise(conversation);
      assert.equal((await client.listTools()).tools.length, 1);
      const result = await call(client, 'hold', { path });
      assert.equal(result.isError, true);
      assertHolds(textOf(result), `${path} open for writing`);
      await assert.rejects(readPage(client), /open for writing/);
    });
  });
});
