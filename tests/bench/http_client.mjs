// Clients that time one call at a time. Bytes are only gathered while the clock runs, and are read after it stops.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';

import { INITIALIZE } from '../e2e/http.mjs';

class Client {
  #ids = 0;
  #chunks;
  #size;
  #settle;

  constructor(input, output) {
    this.output = output.on('error', () => {}); // a gateway that refuses a body may close before it has all been sent
    input.on('data', (chunk) => {
      this.#chunks.push(chunk);
      if (this.isWhole(this.#chunks, (this.#size += chunk.length))) this.#settle(performance.now());
    });
  }

  async exchange(...body) {
    [this.#chunks, this.#size] = [[], 0];
    const pieces = this.frame(body);
    let patience;
    const ended = new Promise((resolve, reject) => {
      this.#settle = resolve;
      patience = setTimeout(() => reject(new Error(`no whole answer came: ${this.#chunks[0]?.subarray(0, 600)}`)), 30_000);
    }).finally(() => clearTimeout(patience));
    const start = performance.now();
    this.output.cork();
    for (const piece of pieces) this.output.write(piece);
    this.output.uncork();
    return { microseconds: 1000 * ((await ended) - start), bytes: Buffer.concat(this.#chunks) };
  }

  // Sends `argument`, and is answered with `result`. Each is the inside of a JSON string. NaN if it is too large.
  async time(tool, argument, result) {
    const start = `{"jsonrpc":"2.0","id":${++this.#ids},"method":"tools/call","params":{"name":"${tool}","arguments":{"text":"`;
    const { microseconds, bytes } = await this.exchange(start, argument, '"}}}');
    if (bytes.latin1Slice(0, 12) === 'HTTP/1.1 413') return NaN;
    const at = bytes.indexOf('"text":"') + 8;
    assert.ok(bytes.subarray(at, at + result.length).equals(result), `a wrong answer came: ${bytes.subarray(0, 600)}`);
    return microseconds;
  }
}

export class StdioClient extends Client {
  constructor(child) {
    super(child.stdout, child.stdin);
  }

  frame(body) {
    return [...body, '\n'];
  }

  isWhole(chunks) {
    return chunks.at(-1).at(-1) === 10;
  }
}

export class HttpClient extends Client {
  // A new connection, in the session of `earlier` if there is one.
  static async open(port, token, earlier) {
    const socket = net.connect({ port, host: '127.0.0.1', noDelay: true });
    await once(socket, 'connect');
    const client = new HttpClient(socket, socket);
    client.fields = earlier?.fields ?? `Host: 127.0.0.1:${port}\r\nAuthorization: Bearer ${token}\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n`;
    if (earlier) return client;
    const { bytes } = await client.exchange(JSON.stringify(INITIALIZE));
    client.fields += `${/mcp-session-id: .*/i.exec(bytes)[0]}\r\nMCP-Protocol-Version: ${INITIALIZE.params.protocolVersion}\r\n`;
    await client.exchange('{"jsonrpc":"2.0","method":"notifications/initialized"}');
    return client;
  }

  frame(body) {
    const length = body.reduce((sum, piece) => sum + piece.length, 0);
    return [`POST /mcp HTTP/1.1\r\n${this.fields}Content-Length: ${length}\r\n\r\n`, ...body];
  }

  isWhole(chunks, size) {
    if (chunks.length === 1) {
      const head = chunks[0].latin1Slice(0, chunks[0].indexOf('\r\n\r\n') + 4);
      this.expected = head.length + Number(/content-length: (\d+)/i.exec(head)?.[1]);
    }
    return this.expected ? size === this.expected : chunks.at(-1).subarray(-5).latin1Slice() === '0\r\n\r\n';
  }
}
