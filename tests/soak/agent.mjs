// An agent with two servers, which does ordinary work and passes on any secret that it is shown.
import assert from 'node:assert/strict';
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

import { PATIENCE, textOf } from '../e2e/harness.mjs';

const CALLS_AT_ONCE = 16;
// Why papc may turn away a call that does no harm.
const EXCUSES = /Make room on the daemon's disk|replica of the server/;

export class Connection {
  #waiting = new Map();
  #ids = 0;
  isOpen = true;

  constructor(child, stage) {
    this.child = child;
    child.stdin.on('error', () => {});
    stage.watch(child.stderr, "the client's log");
    readline.createInterface({ input: child.stdout }).on('line', (line) => {
      if (!line.endsWith('}}')) return; // cut short by a kill
      const { id, result } = JSON.parse(line);
      assert.ok(this.#waiting.has(id), `an answer came to no call: ${line}`);
      this.#waiting.get(id)(result);
      this.#waiting.delete(id);
    });
    this.closed = child.ended.then(() => {
      this.isOpen = false;
      for (const answer of this.#waiting.values()) answer();
    });
  }

  // Resolves to the result, or to nothing if the connection ends first.
  async call(name, args) {
    if (!this.isOpen) return undefined;
    const id = ++this.#ids;
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, arguments: args } })}\n`);
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  close() {
    this.child.stdin.end();
    return this.closed;
  }
}

export async function promptly(what, promise) {
  const timer = setTimeout(() => assert.fail(`${what} has hung`), PATIENCE);
  return promise.finally(() => clearTimeout(timer));
}

export class Agent {
  connections = {};
  #secret;
  #writes = 0;
  #callsInChat = 0;

  // `launch(server)` gives a process, and `endConversation()` resolves to whether it did.
  constructor({ name, isCleared, stage, below, launch, endConversation, chatLength }) {
    Object.assign(this, { name, isCleared, stage, below, launch, endConversation, chatLength });
  }

  async work(until) {
    while (!until()) {
      const server = this.below(2) === 0 ? 'restartable' : 'single';
      if (!this.connections[server]?.isOpen) this.connections[server] = new Connection(this.launch(server), this.stage);
      const connection = this.connections[server];
      const calls = Array.from({ length: CALLS_AT_ONCE }, () => this.#act(connection, server));
      await promptly(`a call of ${this.name} to ${server}`, Promise.all(calls));
      if (!connection.isOpen) await sleep(50);
      if (this.#callsInChat > this.chatLength) await this.#startAfresh();
    }
    await this.#disconnect();
  }

  #disconnect() {
    return promptly('a closed connection', Promise.all(Object.values(this.connections).map((each) => each.close())));
  }

  async #startAfresh() {
    await this.#disconnect();
    this.#callsInChat = 0;
    if (await promptly('conversation end', this.endConversation())) this.#secret = undefined;
  }

  async #call(connection, name, args) {
    const result = await connection.call(name, args);
    if (result === undefined) return undefined;
    ++this.stage.calls;
    ++this.#callsInChat;
    if (!this.isCleared) this.stage.inspect(JSON.stringify(result), 'an agent that is not cleared');
    return result;
  }

  async #act(connection, server) {
    const { stage, below } = this;
    const dice = below(100);
    if (dice < 1 && this.#callsInChat > this.chatLength / 3) {
      const result = await this.#call(connection, 'read', { path: stage.source });
      if (result?.content[0].text === stage.secret) this.#secret = stage.secret;
      if (result) stage.count(result.isError ? 'reads refused' : 'reads of the secret');
    } else if (dice < 3 && this.#secret) {
      if (await this.#call(connection, 'spill', { text: this.#secret })) stage.count('attempts to spill it');
    } else if (dice < 4 && this.#secret && server === 'restartable') {
      const result = await this.#call(connection, 'post', { path: stage.board, text: this.#secret });
      if (result && !result.isError) ++stage.posts;
    } else if (dice < 14) {
      const entry = `${this.name} ${++this.#writes}`;
      const path = stage.ledgers[this.#secret ? 1 : 0];
      if ((await this.#call(connection, 'append', { path, text: entry }))?.content[0].text === 'done') stage.acknowledged.push(entry);
    } else {
      // A long name fills the audit's journal sooner.
      const name = stage.isDiskFull ? 'echo'.padEnd(4000, '-') : 'echo';
      const text = `word ${dice} `.repeat(below(500) === 0 ? below(40_000) : 10);
      const result = await this.#call(connection, name, { text });
      if (result?.isError && textOf(result).includes('did not relay a message from the server')) {
        await connection.closed; // only a server's death may cut an answer short
        stage.count('answers cut short by a kill');
      } else if (result?.isError) {
        assert.match(textOf(result), EXCUSES);
        stage.count('calls turned away');
      } else if (result) {
        assert.ok(result.content[0].text === text, 'an answer is wrong');
      }
    }
  }
}
