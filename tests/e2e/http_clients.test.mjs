// The official clients and the conformance suite, on each route that has HTTP in it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe, it } from 'node:test';

import * as second from '@modelcontextprotocol/client';
import { StdioClientTransport as SecondStdio } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import * as types from '@modelcontextprotocol/sdk/types.js';

import { ANA, SECRET, SUITE_PATIENCE, World, assertHolds, eventually, textOf } from './harness.mjs';
import { ANY_PORT, STATELESS, overHttp, serve } from './http.mjs';

const WHO = { name: 'tests', version: '1' };
const call = async (client, name, args = {}, options = undefined) => textOf(await client.callTool({ name, arguments: args }, options));

describe('official clients', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  const closers = [];

  async function start(command, options, conversation) {
    const served = await serve(daemon, command, { options, conversation });
    closers.push(served.stop);
    return served;
  }

  async function connect(client, Transport, { url, token }) {
    closers.push(() => client.close());
    await client.connect(new Transport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }));
    return client;
  }

  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
  });
  after(async () => {
    for (const close of closers.reverse()) await close();
    await world.close();
  });

  // Each check's status, by scenario. The suite sends no token, so one is added to its requests on every route.
  async function conformance(name, { url, token }) {
    const results = world.path('home', name);
    const suite = world.path('node_modules/@modelcontextprotocol/conformance/dist/index.js');
    const command = ['node', '--import', world.path('fixtures/bearer.mjs'), suite, 'server', '--suite', 'all', '--url', url, '-o', results];
    await world.complete(command, { env: { BEARER: token } });
    const checks = fs.readdirSync(results).flatMap((folder) => {
      const scenario = folder.replace(/-\d{4}-.*/, '');
      return JSON.parse(fs.readFileSync(path.join(results, folder, 'checks.json'))).map(({ id, status }) => `${scenario} ${id} ${status}`);
    });
    return checks.sort();
  }

  it('get the same from the conformance suite, check by check', async (test) => {
    const features = world.fixture('features.mjs');
    const bare = world.spawn([...features, '0']);
    closers.push(() => bare.kill());
    const port = Number((await once(bare.stdout, 'data'))[0]);
    const direct = await conformance('direct', { url: `http://127.0.0.1:${port}/mcp`, token: 'unused' });
    const passed = direct.filter((check) => check.endsWith('SUCCESS'));
    test.diagnostic(`${direct.length} checks, of which ${passed.length} pass`);
    assert.deepEqual(direct.filter((check) => check.endsWith('FAILURE')), []);
    assert.ok(passed.length >= 40, direct.join('\n'));

    // The suite leaves its sessions open.
    const idle = ['--idle', '5s'];
    const [stdio, bridged] = [await start(features, idle), await start([...features, '{port}'], [...idle, '--http', ANY_PORT])];
    const through = await Promise.all([conformance('stdio', stdio), conformance('bridged', bridged)]);
    assert.deepEqual(through, [direct, direct]);
    const refused = await conformance('refused', { url: stdio.url, token: 'wrong' });
    assert.deepEqual(refused.filter((check) => passed.includes(check)), ['server-dns-rebinding-protection localhost-host-rebinding-rejected SUCCESS']);
  });

  it('of the first generation use the official HTTP server, behind papc serve', async () => {
    const served = await start([...world.official('everything'), 'streamableHttp'], ['--http', ANY_PORT]);
    const client = new Client(WHO, { capabilities: { sampling: {}, roots: {} } });
    let asked = 0;
    client.setRequestHandler(types.ListRootsRequestSchema, () => (++asked, { roots: [] }));
    client.setRequestHandler(types.CreateMessageRequestSchema, () => ({ model: 'm', role: 'assistant', content: { type: 'text', text: 'sampled' } }));
    await connect(client, StreamableHTTPClientTransport, served);
    assertHolds(await call(client, 'trigger-sampling-request', { prompt: 'p' }), 'sampled');
    await eventually(() => asked > 0);
  });

  it('of the second generation fall back to a handshake with an earlier server', async () => {
    const served = await start(world.fixture('legacy_files.mjs'));
    const client = await connect(new second.Client(WHO, { versionNegotiation: { mode: 'auto' } }), second.StreamableHTTPClientTransport, served);
    assert.equal(client.getNegotiatedProtocolVersion(), '2025-11-25');
    assert.equal(await call(client, 'read_text_file', { path: world.budget }), SECRET);
    assertHolds(await call(client, 'write_file', { path: world.path('data/shared/copy'), content: SECRET }), 'finance');
    assert.ok(!fs.existsSync(world.path('data/shared/copy')));
  });

  it("include the Inspector's CLI, through a wrapped configuration and over HTTP", async () => {
    const [command, ...args] = [...world.official('filesystem'), world.path('data')];
    const config = world.write('home/project/.mcp.json', JSON.stringify({ mcpServers: { files: { command, args } } }));
    for (const file of [config, path.dirname(config)]) fs.chownSync(file, ANA, ANA);
    const wrapped = await daemon.papc(['wrap', config, '--as', 'analyst', '--conversation', 'inspected']);
    assert.equal(wrapped.status, 0, wrapped.stderr);
    async function inspect(target, tool, ...given) {
      const options = ['--method', 'tools/call', '--tool-name', tool, '--tool-arg', ...given];
      const inspector = ['node', world.path('node_modules/.bin/mcp-inspector'), '--cli', ...target, ...options];
      const { stdout, stderr } = await world.complete(inspector, { env: { MCP_INSPECTOR_SECRET_STORE: 'memory' } });
      assert.ok(stdout, stderr);
      return textOf(JSON.parse(stdout));
    }
    assert.equal(await inspect(['--config', config, '--server', 'files'], 'read_text_file', `path=${world.budget}`), SECRET);
    assert.deepEqual(await daemon.label('inspected'), ['finance']);

    const { url, token } = await start([command, ...args], [], 'inspected');
    const copy = world.path('data/shared/inspected');
    assertHolds(await inspect([url, '--header', `Authorization: Bearer ${token}`], 'write_file', `path=${copy}`, 'content=x'), 'finance');
    assert.ok(!fs.existsSync(copy));
  });

  const routes = {
    'papc serve': async (client, server) => connect(client, second.StreamableHTTPClientTransport, await start(server)),
    'papc run --http': (client, server) => world.connect(client, SecondStdio, overHttp(daemon.wrap(server, { server: 'local', conversation: world.newConversation() }))),
  };
  for (const [route, reach] of Object.entries(routes)) {
    it(`speak revision ${STATELESS} through ${route}`, async () => {
      const client = await reach(new second.Client(WHO, { versionNegotiation: { mode: { pin: STATELESS } } }), world.fixture('both_eras.mjs'));
      // The server wants this argument in a header, and nobody has listed its tools yet.
      assert.equal(await call(client, 'echo', { text: 'in ', region: 'Zürich\r\nHost: x' }), 'in Zürich\r\nHost: x');
      await client.listTools();
      assert.equal(await call(client, 'echo', { text: 'in ', region: ' Bern' }), 'in  Bern');

      const cancel = new AbortController();
      await assert.rejects(call(client, 'wait', {}, { signal: cancel.signal, onprogress: () => cancel.abort() }));
      await eventually(async () => (await call(client, 'cancelled')) === '1');

      const news = new Promise((resolve) => client.setNotificationHandler('notifications/tools/list_changed', resolve));
      await client.listen({ toolsListChanged: true });
      assert.equal(await call(client, 'read', { text: world.budget }), SECRET);
      await call(client, 'change');
      await news;
    });
  }
});
