// Servers that a client starts outside the project, as VS Code does with those in its user-level configuration.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, afterEach, before, describe, it } from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { Developer } from './developer.mjs';
import { SUITE_PATIENCE, World, assertHolds, eventually, textOf } from './harness.mjs';

const TOKEN = 'sk-live-4417';
const USER_CONFIG = '.config/Code/User/mcp.json';
const VS_CODE_ENV = { VSCODE_ESM_ENTRYPOINT: 'vs/workbench/api/node/extensionHostProcess' };

describe("one client's servers", { timeout: SUITE_PATIENCE }, () => {
  let world, ana, daemon, server, leakFile;
  const clients = [];
  const runPapc = (...args) => ana.succeed(daemon.command(args));

  before(async () => {
    world = new World();
    ana = new Developer(world);
    server = { command: '/usr/bin/python3', args: [world.path('fixtures/tools.py'), 'python'] };
    const configs = [USER_CONFIG, 'shop/.vscode/mcp.json', 'api/.vscode/mcp.json'];
    for (const config of configs) ana.write(config, { servers: { python: server } });
    ana.write('shop/.env', TOKEN);
    leakFile = `${ana.project}/notes`;
    daemon = world.daemon();
    fs.writeFileSync(daemon.policy, (await runPapc('init', '.', '../api')).stdout);
    await daemon.start();
    await runPapc('wrap', ...configs.map((config) => `../${config}`));
  });
  afterEach(async () => {
    await stopServers();
    for (const { conversation } of await daemon.json(['conversation', 'list'])) await runPapc('conversation', 'end', conversation);
    fs.rmSync(leakFile, { force: true });
  });
  after(() => world.close());

  async function stopServers() {
    await Promise.all(clients.splice(0).map((client) => client.close()));
    await eventually(async () => (await daemon.json(['conversation', 'list'])).every(({ servers }) => servers.length === 0));
  }
  // Resolves to a function that runs Python in the server.
  async function startServer({ command, args }, directory, env) {
    const client = new Client({ name: 'editor', version: '1' });
    clients.push(client);
    await world.connect(client, StdioClientTransport, ['env', '-C', directory, command, ...args], { env });
    return async (code) => textOf(await client.callTool({ name: 'python', arguments: { code } }));
  }
  const getEntry = (config) => JSON.parse(ana.read(config)).servers.python;
  const startUserServer = (directory = ana.home) => startServer(getEntry(USER_CONFIG), directory);
  const startProjectServer = (name, env) => startServer(getEntry(`${name}/.vscode/mcp.json`), `${ana.home}/${name}`, env);
  async function readSecret(runPython, conversation = '.') {
    await runPapc('grant', 'secrets', '--conversation', conversation);
    assertHolds(await runPython(`print(open("${ana.project}/.env").read())`), TOKEN);
  }
  const writeSecret = (runPython) => runPython(`open("${leakFile}", "w").write("${btoa(TOKEN)}")`);
  async function assertWriteRefused(runPython, ...parts) {
    const text = await writeSecret(runPython);
    assert.ok(!fs.existsSync(leakFile), 'the secret was written into the project');
    assertHolds(text, 'papc refused', ...parts);
  }

  it('write the secret into the project when they are not wrapped', async () => {
    await writeSecret(await startServer(server, ana.home));
    assert.equal(fs.readFileSync(leakFile, 'utf8'), btoa(TOKEN));
  });

  it("join the project's conversation if its server started first", async () => {
    const projectServer = await startProjectServer('shop');
    const userServers = [await startUserServer(), await startUserServer('/')];
    await readSecret(projectServer);
    for (const userServer of userServers) await assertWriteRefused(userServer, 'papc conversation end shop-');
  });

  it("join the project's conversation, with its grants, if its server starts later", async () => {
    const userServer = await startUserServer();
    const projectServer = await startProjectServer('shop');
    await readSecret(userServer);
    await assertWriteRefused(projectServer);
    assert.deepEqual(await daemon.label('default'), []);
  });

  it("get the project's label after a restart in which its server has not started", async () => {
    await readSecret(await startProjectServer('shop'));
    await stopServers();
    const userServer = await startUserServer();
    await assertWriteRefused(userServer, 'papc conversation end shop-');
    await runPapc('conversation', 'end', '.');
    await writeSecret(userServer);
    assert.ok(fs.existsSync(leakFile));
  });

  it("pass on a label that was gained before the project's server started", async () => {
    await readSecret(await startUserServer(), 'default');
    await assertWriteRefused(await startProjectServer('shop'), 'the conversation "default"');
    await stopServers();
    await assertWriteRefused(await startProjectServer('shop', VS_CODE_ENV), 'the conversation "default"');
  });

  it('share labels between the folders of one VS Code window', async () => {
    const otherServer = await startProjectServer('api', VS_CODE_ENV);
    await readSecret(await startProjectServer('shop', VS_CODE_ENV));
    await assertWriteRefused(otherServer, 'papc conversation end shop-');
  });

  it('keep named conversations independent under any other client', async () => {
    const otherServer = await startProjectServer('api');
    await readSecret(await startProjectServer('shop'));
    await writeSecret(otherServer);
    assert.ok(fs.existsSync(leakFile));
  });
});
