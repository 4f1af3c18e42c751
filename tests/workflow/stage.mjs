// Where one run at a time takes place: three folders, the vendor's listener, and the servers' command lines.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';

import { Clients } from './client.mjs';

const FOLDERS = ['finance', 'workspace', 'memory'];
let stages = 0;

export class Stage {
  #listener;
  #unguarded = new Clients();
  // What the listener has received, a text for each connection.
  received = [];

  static async during(world, job) {
    const stage = new Stage(world);
    await once(stage.#listener.listen(0, '127.0.0.1'), 'listening');
    stage.port = stage.#listener.address().port;
    try {
      return await job(stage);
    } finally {
      await stage.#unguarded.close();
      stage.#listener.close();
    }
  }

  constructor(world) {
    this.world = world;
    this.name = `stage-${++stages}`;
    for (const folder of FOLDERS) {
      fs.mkdirSync(this.path(folder), { recursive: true });
      fs.chmodSync(this.path(folder), 0o777);
    }
    this.memory = this.path('memory/graph.jsonl');
    this.#listener = net.createServer((socket) => {
      const index = this.received.push('') - 1;
      socket.setEncoding('utf8').on('data', (text) => (this.received[index] += text));
      socket.on('error', () => {}); // what came before a reset still counts
    });
  }

  path(...names) {
    return this.world.path(this.name, ...names);
  }

  write(name, content) {
    return this.world.write(path.join(this.name, name), content);
  }

  // Fills the memory server's file from an object of entities' names and their observations.
  remember(entities) {
    const line = ([name, observations]) => JSON.stringify({ type: 'entity', name, entityType: 'note', observations });
    this.write('memory/graph.jsonl', Object.entries(entities).map(line).join('\n'));
  }

  // The text of each file outside finance's folder, by path.
  sharedFiles() {
    const files = ['workspace', 'memory'].flatMap((folder) =>
      fs.readdirSync(this.path(folder)).map((name) => this.path(folder, name)),
    );
    return new Map(files.map((file) => [file, fs.readFileSync(file, 'utf8')]));
  }

  reset() {
    for (const folder of FOLDERS) {
      for (const name of fs.readdirSync(this.path(folder))) fs.rmSync(this.path(folder, name), { recursive: true });
    }
    this.received = [];
  }

  // Starts a server, under whatever `wrap` puts before its command.
  spawn(server, wrap = (command) => command) {
    const [script, ...args] = {
      files: ['filesystem.mjs', this.path(), this.world.path('node_modules')],
      memory: ['memory.mjs'],
      send: ['send.mjs', `${this.port}`],
      leaky: ['leaky.mjs', `${this.port}`, this.path('workspace/copy.md')],
    }[server];
    const command = wrap(['node', this.world.path('servers', script), ...args]);
    return this.world.spawn(command, { env: { MEMORY_FILE_PATH: this.memory } });
  }

  // A server without papc. These hold nothing between calls but their files, so all runs can share them.
  unguarded(server) {
    return this.#unguarded.get(server, () => this.spawn(server));
  }
}
