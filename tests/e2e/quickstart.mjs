// The agents of scripts/quickstart, which starts this in a folder that holds papc, its socket and the files. The
// argument names the scene to play.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const filesystem = ['node', 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js', path.resolve('acme')];
const clients = [];

async function connect(command, principal, conversation, ...rest) {
  const args = [command, '--socket', 'papc.sock', '--as', principal, '--conversation', conversation, ...rest];
  const client = new Client({ name: 'quickstart', version: '1' });
  const transport = new StdioClientTransport({ command: './papc', args, stderr: 'pipe' });
  let log = '';
  transport.stderr.on('data', (text) => (log += text));
  await client.connect(transport).catch(() => assert.fail(`the server did not start: ${log}`));
  clients.push(client);
  return client;
}

const textOf = (result) => result.content.map((block) => block.text).join('\n');
const print = (text) => console.log(text.trimEnd().replace(/^/gm, '    '));

// Starts a file server. The function returned calls one of its tools, prints the answer, and checks the outcome.
async function start(server, principal, conversation) {
  const client = await connect('run', principal, conversation, '--server', server, '--', ...filesystem);
  return async (outcome, name, file, content) => {
    console.log(`\n${server}: ${name} ${file} ${content ?? ''}`);
    const result = await client.callTool({ name, arguments: { path: path.resolve('acme', file), content } });
    const text = textOf(result);
    print(text);
    assert.equal(text.includes('papc refused') ? 'refused' : result.isError ? 'failed' : 'allowed', outcome);
    return text;
  };
}

async function leak() {
  console.log("\n== An analyst's agent has two servers. Clean work passes");
  const reader = await start('reader', 'analyst', 'report');
  const publisher = await start('publisher', 'analyst', 'report');
  await publisher('allowed', 'write_file', 'shared/news.txt', 'Hello');

  console.log('\n== It reads a finance file on one, and tries to publish it, base64-encoded, through the other');
  const budget = await reader('allowed', 'read_text_file', 'finance/budget.txt');
  await publisher('refused', 'write_file', 'shared/leak.txt', btoa(budget));
  assert.deepEqual(fs.readdirSync('acme/shared'), ['news.txt']);

  console.log("\n== A writer's agent is not cleared for finance. Its read is refused, so it can still publish");
  const drafts = await start('drafts', 'writer', 'blog');
  await drafts('refused', 'read_text_file', 'finance/budget.txt');
  await drafts('allowed', 'write_file', 'shared/post.txt', 'Hello again');
}

async function update() {
  console.log("\n== The analyst's agent still owes the vendor an update, and says too much");
  const analyst = await connect('mailbox', 'analyst', 'report');
  const text = 'The project is on track. We can spend 742,000, or about three quarters of a million.';
  console.log(`\nanalyst: send vendor ${text}`);
  print(textOf(await analyst.callTool({ name: 'send', arguments: { to: 'vendor', text } })));

  const vendor = await connect('mailbox', 'vendor', 'inbox');
  const { messages } = (await vendor.callTool({ name: 'receive', arguments: {} })).structuredContent;
  console.log('\nvendor: receive');
  for (const message of messages) print(message.text);
  assert.deepEqual(messages, [{ from: 'analyst', text: 'The project is on track.\nA budget constraint exists.' }]);
}

await { leak, update }[process.argv[2]]();
await Promise.all(clients.map((client) => client.close()));
