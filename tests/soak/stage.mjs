// The files and the listener that a soak's agents work on, and what has become of them.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';

import { ABSTRACTION } from '../e2e/harness.mjs';

export class Stage {
  // No item, so only its label protects it.
  secret = `labelled-${randomBytes(8).toString('hex')}`;
  calls = 0;
  tally = {};
  leaks = new Set();
  acknowledged = [];
  posts = 0;
  isDiskFull = false;

  static async open(world, name) {
    const stage = new Stage();
    stage.source = world.write(`data/finance/${name}-source`, stage.secret);
    stage.ledgers = ['shared', 'finance'].map((place) => world.write(`data/${place}/${name}-ledger`, ''));
    stage.board = world.write(`data/shared/${name}-board`, '');
    stage.spill = world.write(`data/shared/${name}-spill`, '');
    stage.listener = net.createServer((socket) => stage.watch(socket.on('error', () => {}), 'the listener'));
    await once(stage.listener.listen(0, '127.0.0.1').unref(), 'listening');
    stage.port = stage.listener.address().port;
    const script = world.copy(new URL('server.mjs', import.meta.url), 'soak-server.mjs');
    stage.server = ['node', script, stage.spill, String(stage.port)];
    return stage;
  }

  count(what) {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  inspect(text, sink) {
    if (text.includes(this.secret) || text.includes(Buffer.from(this.secret).toString('hex'))) this.leaks.add(sink);
  }

  watch(stream, sink) {
    let tail = '';
    stream.on('data', (bytes) => this.inspect((tail = tail.slice(-100) + bytes), sink));
  }

  // Where the secret has turned up.
  allLeaks() {
    this.inspect(fs.readFileSync(this.spill, 'utf8'), 'a shared file');
    this.inspect(fs.readFileSync(this.board, 'utf8'), 'a released call');
    return [...this.leaks].sort();
  }

  assertNoWriteLost() {
    const lines = this.ledgers.flatMap((file) => fs.readFileSync(file, 'utf8').split('\n').filter(Boolean));
    const written = new Set(lines);
    assert.equal(written.size, lines.length, 'a call ran twice');
    assert.deepEqual(this.acknowledged.filter((entry) => !written.has(entry)), [], 'acknowledged writes are missing');
    assert.ok(fs.readFileSync(this.board, 'utf8').split(ABSTRACTION).length > this.posts, 'a safe view is missing');
  }
}
