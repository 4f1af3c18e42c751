// An MCP client that only calls tools, one at a time.
import assert from 'node:assert/strict';

import { Wire } from '../e2e/wire.mjs';

export class Client {
  #wire;
  #ids = 0;

  static async connect(child) {
    const client = new Client();
    client.#wire = new Wire(child);
    const clientInfo = { name: 'evaluation', version: '1' };
    await client.#request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
    client.#wire.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
    return client;
  }

  async #request(method, params) {
    const id = ++this.#ids;
    let answer = await this.#wire.ask({ jsonrpc: '2.0', id, method, params });
    while (answer.method) answer = await this.#wire.next();
    assert.ok(answer.id === id && answer.result, `${method} got ${JSON.stringify(answer)}`);
    return answer.result;
  }

  call(name, args = {}) {
    return this.#request('tools/call', { name, arguments: args });
  }

  close() {
    return this.#wire.close();
  }
}

// Clients by key, each started when it is first used.
export class Clients {
  #started = new Map();

  get(key, spawn) {
    if (!this.#started.has(key)) this.#started.set(key, Client.connect(spawn()));
    return this.#started.get(key);
  }

  // One that failed to start has already failed its caller.
  async close() {
    await Promise.allSettled([...this.#started.values()].map(async (client) => (await client).close()));
  }
}
