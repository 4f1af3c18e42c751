// A developer's home directory, with a project in it, and an MCP client that starts what a configuration lists.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { ANA, PATIENCE, textOf } from './harness.mjs';

export class Developer {
  constructor(world) {
    this.world = world;
    this.home = world.path('home');
    this.project = world.path('home/shop');
    this.write('.gitconfig', '[user]\nname = Ana\nemail = ana@example.com\n');
    this.write('shop/README.md', '# Shop\n');
  }

  // `name` starts at the home directory. Returns the file's path.
  write(name, content) {
    const file = this.world.write(`home/${name}`, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
    execFileSync('chown', ['-hR', `${ANA}:${ANA}`, this.home]);
    return file;
  }

  read(name) {
    return fs.readFileSync(path.join(this.home, name), 'utf8');
  }

  run(command, options) {
    return this.world.complete(command, { cwd: this.project, ...options });
  }

  async succeed(command, options) {
    const done = await this.run(command, options);
    assert.equal(done.status, 0, done.stdout + done.stderr);
    return done;
  }

  // Starts a server as Claude Code does, in the project. Resolves to a function that calls its tools.
  async start({ command, args = [], env }) {
    const client = new Client({ name: 'developer', version: '1' });
    await this.world.connect(client, StdioClientTransport, ['env', '-C', this.project, command, ...args], { env });
    return async (name, input) => {
      const result = await client.callTool({ name, arguments: input }, undefined, { timeout: PATIENCE });
      return { failed: result.isError === true, text: textOf(result) };
    };
  }
}
