// The client's end of an MCP stdio connection, line by line, with no SDK in between.
import readline from 'node:readline';

// A call that has fixtures/scripted.mjs take `steps`.
export function scripted(id, steps, method = 'tools/call') {
  return { jsonrpc: '2.0', id, method, params: { name: 'script', arguments: { steps } } };
}

export class Wire {
  #lines;
  #ids = 0;
  stderr = '';

  constructor(child) {
    this.child = child;
    child.stdin.on('error', () => {}); // an early exit shows in next() and close()
    child.stderr.on('data', (text) => (this.stderr += text));
    this.#lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  }

  // Strings and buffers go as they are.
  send(message) {
    this.child.stdin.write(typeof message === 'string' || Buffer.isBuffer(message) ? message : JSON.stringify(message));
    this.child.stdin.write('\n');
  }

  async line() {
    const { done, value } = await this.#lines.next();
    if (done) throw new Error(`the connection ended with ${await this.child.ended}: ${this.stderr}`);
    return value;
  }

  async next() {
    return JSON.parse(await this.line());
  }

  ask(message) {
    this.send(message);
    return this.next();
  }

  async call(...steps) {
    return (await this.ask(scripted(`call-${++this.#ids}`, steps))).result;
  }

  // The lines that reached the scripted server before this one.
  async seen() {
    return JSON.parse((await this.call(['seen'])).content[0].text).slice(0, -1);
  }

  close() {
    this.child.stdin.end();
    return this.child.ended;
  }
}
