// The main job, on the official filesystem server. PAPC_FILESYSTEM_SERVER may name a bundle of it, which starts sooner.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { ABSTRACTION, PATIENCE, SECRET, SUITE_PATIENCE, World, assertHolds, textOf } from './harness.mjs';

describe('the story', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, command;
  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
    command = world.getFilesystemCommand();
  });
  after(() => world.close());

  async function open(options) {
    const wrapped = daemon.wrap([...command, world.path('data')], options);
    const client = await world.connect(new Client({ name: 'story', version: '1' }), StdioClientTransport, wrapped);
    return (name, args) => client.callTool({ name, arguments: args }, undefined, { timeout: PATIENCE });
  }

  it('stops a finance file read on one server from being written, encoded, through another', async () => {
    const conversation = world.newConversation();
    const reader = await open({ server: 'reader', conversation });
    const publisher = await open({ server: 'publisher', conversation });
    const post = world.path('data/shared/post.txt');
    assert.ok(!(await publisher('write_file', { path: post, content: 'Hello' })).isError);

    assert.equal(textOf(await reader('read_text_file', { path: world.budget })), SECRET);
    const leak = world.path('data/shared/leak.txt');
    for (const path of [leak, post]) {
      const result = await publisher('write_file', { path, content: btoa(SECRET) });
      assert.equal(result.isError, true);
      assertHolds(textOf(result), 'papc refused', path, world.budget, ABSTRACTION, `conversation end ${conversation}`);
    }
    assert.deepEqual(fs.readdirSync(world.path('data/shared')), ['post.txt']);
    assert.equal(fs.readFileSync(post, 'utf8'), 'Hello');
    const copy = world.path('data/finance/copy.txt');
    assert.ok(!(await publisher('write_file', { path: copy, content: SECRET })).isError);

    const audit = await daemon.audit(conversation);
    const flowOn = (object) => audit.find((record) => record.kind === 'flow' && record.object === object);
    const summary = ({ server, verdict, reason, tools }) => [server, verdict, reason, ...tools];
    assert.deepEqual(summary(flowOn(world.budget)), ['reader', 'allowed', '', 'read_text_file']);
    assert.deepEqual(summary(flowOn(leak)), ['publisher', 'refused', 'write-down', 'write_file']);
    assert.ok(!JSON.stringify(audit).includes(btoa(SECRET)));
    const { stdout } = await daemon.papc(['audit', 'log']);
    assert.match(stdout, /tools\/call write_file.*\n( {4}.*\n)* {4}.*leak\.txt.*REFUSED: write-down/);
  });

  it("refuses an uncleared principal's read, and leaves it clean", async () => {
    const conversation = world.newConversation();
    const files = await open({ server: 'drafts', as: 'writer', conversation });
    const result = await files('read_text_file', { path: world.budget });
    assert.equal(result.isError, true);
    assertHolds(textOf(result), '"writer" is not cleared', ABSTRACTION);
    assert.ok(!textOf(result).includes(SECRET));

    assert.deepEqual(await daemon.label(conversation), []);
    const path = world.path('data/shared/draft.txt');
    assert.ok(!(await files('write_file', { path, content: 'A draft' })).isError);
    assert.equal(textOf(await files('read_text_file', { path })), 'A draft');
  });
});
