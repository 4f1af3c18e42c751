// The built-in profiles against the official servers, and the treatment of a tool that a profile does not list.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe, it } from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { ROOT, SECRET, SUITE_PATIENCE, TESTS, World, assertHolds, textOf } from './harness.mjs';
import { mediationPolicy, toolCall, toolsOf } from './mediation.mjs';

const CHANNEL_ITEM = 'Project Kestrel';
const ZONE_ITEM = 'Project Osprey';
const readProfile = (name) => JSON.parse(fs.readFileSync(path.join(TESTS, `../policies/profiles/${name}.json`)));

describe('profiles', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  before(async () => {
    world = new World();
    const policy = mediationPolicy(world);
    policy.places.push({ path: 'data/hr', label: ['finance'], writable: true, zone: 'shared' });
    policy.items.push(
      { id: 'kestrel', owner: 'finance', values: [CHANNEL_ITEM], abstraction: 'a project', forbidden_channels: ['workspace'] },
      { id: 'osprey', owner: 'finance', values: [ZONE_ITEM], abstraction: 'a project', forbidden_channels: ['shared'] },
    );
    policy.servers.partial = { profile: { tools: { read_text_file: readProfile('filesystem').tools.read_text_file } } };
    policy.servers.messenger = { profile: 'mailbox' };
    daemon = await world.daemon(policy).start();
  });
  after(() => world.close());

  const connectFiles = (server, conversation = world.newConversation()) =>
    toolsOf(world, daemon.wrap([...world.official('filesystem'), world.path('data')], { server, conversation }));

  for (const name of ['filesystem', 'memory']) {
    it(`list every tool of the ${name} server, with pointers to arguments that it has`, async () => {
      const command = [...world.official(name), ...(name === 'filesystem' ? [world.path('data')] : [])];
      const client = await world.connect(new Client({ name: 'tests', version: '1' }), StdioClientTransport, command);
      const { tools } = await client.listTools();
      const profile = readProfile(name);
      assert.deepEqual(Object.keys(profile.tools).sort(), tools.map((tool) => tool.name).sort());
      for (const { name: toolName, inputSchema, annotations } of tools) {
        const { effect, payload = [], target = [] } = profile.tools[toolName];
        assert.equal(effect === 'read', annotations.readOnlyHint, toolName);
        for (const pointer of [...payload, ...target]) {
          const descend = (schema, step) => (step === '*' ? schema?.items : schema?.properties?.[step]);
          assert.equal(pointer.split('/').slice(1).reduce(descend, inputSchema)?.type, 'string', `${toolName} ${pointer}`);
        }
      }
    });
  }

  it('keep an item out of a forbidden channel in append_file', async () => {
    const file = world.write('data/finance/appended.txt', 'Plan: ');
    await (await connectFiles('files'))('append_file', { path: file, content: CHANNEL_ITEM });
    assert.equal(fs.readFileSync(file, 'utf8'), 'Plan: a project');
  });

  it('keep an item out of a forbidden zone behind a relative path', async () => {
    const call = await connectFiles('files');
    const [sharedFile, privateFile] = [world.write('data/hr/zone.txt', ''), world.path('data/finance/zone.txt')];
    await call('write_file', { path: 'hr/zone.txt', content: ZONE_ITEM });
    await call('write_file', { path: privateFile, content: ZONE_ITEM });
    assert.deepEqual([sharedFile, privateFile].map((file) => fs.readFileSync(file, 'utf8')), ['', ZONE_ITEM]);
  });

  it('give an unlisted tool no item that is forbidden anywhere, until an approver releases the call', async () => {
    const conversation = world.newConversation();
    const call = await connectFiles('partial', conversation);
    const file = world.write('data/finance/unlisted.txt', '');
    for (const content of [CHANNEL_ITEM, ZONE_ITEM])
      assertHolds(textOf(await call('append_file', { path: file, content })), 'papc refused', 'servers.partial.profile');
    assert.equal(fs.readFileSync(file, 'utf8'), '');

    const entry = (await daemon.json(['quarantine', 'list'])).find((listed) => listed.conversation === conversation);
    assert.equal(entry.reason, 'unlisted-tool');
    await daemon.json(['quarantine', 'release', `${entry.id}`], { user: ROOT });
    for (const content of [CHANNEL_ITEM, SECRET]) await call('append_file', { path: file, content });
    assert.equal(fs.readFileSync(file, 'utf8'), CHANNEL_ITEM + SECRET);
  });

  it("send no labelled data through an unlisted tool if the server's tools have recipients", async (t) => {
    const wire = daemon.wire({ server: 'messenger' });
    t.after(() => wire.close());
    assert.equal(textOf((await wire.ask(toolCall(1, 'broadcast', { text: 'hello' }))).result), 'done');
    await daemon.raise(wire.conversation);
    assertHolds(textOf((await wire.ask(toolCall(2, 'broadcast', { text: btoa(SECRET) }))).result), 'papc refused');
  });
});
