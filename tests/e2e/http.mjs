// `papc serve`, and the client's end of Streamable HTTP with no SDK in between.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import readline from 'node:readline';

import { ANA } from './harness.mjs';

export const ANY_PORT = 'http://localhost:{port}/mcp';
export const STATELESS = '2026-07-28';
export const INITIALIZE = {
  jsonrpc: '2.0',
  id: 0,
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'tests', version: '1' } },
};

// `command`, which Daemon.wrap() made, for a server that speaks HTTP at `url`.
export function overHttp(command, url = ANY_PORT) {
  const dashes = command.indexOf('--');
  return [...command.slice(0, dashes), '--http', url, ...command.slice(dashes)];
}

export function writeTokens(world, name, text) {
  const file = world.write(name, text);
  fs.chmodSync(file, 0o600);
  fs.chownSync(file, ANA, ANA);
  return file;
}

// Resolves once `papc serve` listens. It has the token that it made, unless `options` name a file.
export async function serve(daemon, command, { server = 'web', conversation, options = [] } = {}) {
  conversation ??= daemon.world.newConversation();
  const named = ['--server', server, '--as', 'analyst', '--conversation', conversation];
  const child = daemon.world.spawn([...daemon.command(['serve', '--json', '--listen', '127.0.0.1:0', ...named, ...options]), '--', ...command]);
  const served = { child, conversation, stderr: '', stop: () => (child.kill(), child.ended) };
  child.stderr.on('data', (text) => (served.stderr += text));
  for await (const line of readline.createInterface({ input: child.stdout })) {
    const { url, token_file: file } = JSON.parse(line);
    child.stdout.resume();
    const token = fs.readFileSync(file, 'utf8').trim();
    return Object.assign(served, { url, file, token, port: Number(new URL(url).port), caller: () => new Caller(url, token) });
  }
  assert.fail(`papc serve exited with ${await child.ended}: ${served.stderr}`);
}

// Sends bytes as they are, and resolves to all that comes back before the other end closes.
export async function exchangeBytes(port, ...pieces) {
  const socket = net.connect(port, '127.0.0.1');
  for (const piece of pieces) socket.write(piece);
  return Buffer.concat(await socket.toArray()).toString();
}

class Answer {
  #lines;

  constructor(response) {
    Object.assign(this, { response, status: response.statusCode, headers: response.headers });
    this.isStream = this.headers['content-type'] === 'text/event-stream';
    response.on('error', () => {}); // after close()
    this.#lines = readline.createInterface({ input: response }).on('error', () => {})[Symbol.asyncIterator]();
  }

  // The next message's text, or undefined at the end.
  async text() {
    for (let line; !(line = await this.#lines.next()).done; ) {
      if (!this.isStream) return line.value;
      if (line.value.startsWith('data: ')) return line.value.slice(6);
    }
    return undefined;
  }

  async next() {
    const text = await this.text();
    return text && JSON.parse(text);
  }

  async all() {
    const messages = [];
    for (let message; (message = await this.next()); ) messages.push(message);
    return messages;
  }

  close() {
    this.response.destroy();
  }
}

export class Caller {
  constructor(url, token) {
    this.url = url;
    this.headers = { authorization: `Bearer ${token}`, accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  }

  // The headers, as lines.
  fields() {
    return Object.entries(this.headers).map(([name, value]) => `${name}: ${value}\r\n`).join('');
  }

  // Resolves when the head has come. A string or a buffer goes as it is, and a null header is left out.
  async send(method, body, headers = {}) {
    const present = Object.entries({ ...this.headers, ...headers }).filter(([, value]) => value !== null);
    const request = http.request(this.url, { method, headers: Object.fromEntries(present) });
    request.end(typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body);
    return new Answer((await once(request, 'response'))[0]);
  }

  post(body, headers) {
    return this.send('POST', body, headers);
  }

  // The last message of the answer.
  async ask(body, headers) {
    return (await (await this.post(body, headers)).all()).at(-1);
  }

  async greet() {
    const answer = await this.post(INITIALIZE);
    assert.equal(answer.status, 200, await answer.text());
    this.headers['mcp-session-id'] = answer.headers['mcp-session-id'];
    return this;
  }

  // As post(), in revision 2026-07-28.
  postStateless(message, headers) {
    const _meta = { 'io.modelcontextprotocol/protocolVersion': STATELESS, 'io.modelcontextprotocol/clientCapabilities': {}, ...message.params?._meta };
    const mirrored = { 'mcp-protocol-version': STATELESS, 'mcp-method': message.method, 'mcp-name': message.params?.name ?? null };
    return this.post({ jsonrpc: '2.0', ...message, params: { ...message.params, _meta } }, { ...mirrored, ...headers });
  }
}
