// `papc mailbox` and `papc mediate`.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { Client as StatelessClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as StatelessTransport } from '@modelcontextprotocol/client/stdio';

import { ABSTRACTION, SECRET, SUITE_PATIENCE, WIM, World, assertHolds, textOf } from './harness.mjs';
import { BUDGET, mediationPolicy, toolsOf } from './mediation.mjs';

describe('messages between agents', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  before(async () => {
    world = new World();
    const topology = { analyst: ['auditor', 'writer', 'hub', 'vendor'], writer: ['analyst'] };
    daemon = await world.daemon({ ...mediationPolicy(world), topology }).start();
  });
  after(() => world.close());

  async function agent(as, user) {
    const conversation = world.newConversation();
    const call = await toolsOf(world, daemon.command(['mailbox', '--as', as, '--conversation', conversation]), { user });
    const texts = async () => (await call('receive')).structuredContent.messages.map(({ from, text }) => `${from}: ${text}`);
    const mediate = (input, ...more) => daemon.papc(['mediate', '--as', as, '--conversation', conversation, ...more], { input });
    return { conversation, send: (to, text) => call('send', { to, text }), texts, mediate };
  }

  it("keep their label and parent, across a restart, and come down to each recipient's clearance", async () => {
    const [analyst, auditor, writer, hub] = await Promise.all([agent('analyst'), agent('auditor'), agent('writer', WIM), agent('hub')]);
    assert.equal(textOf(await analyst.send('writer', 'Good morning')), 'Sent.');
    await daemon.raise(analyst.conversation);
    for (const to of ['auditor', 'writer', 'hub']) assertHolds(textOf(await analyst.send(to, SECRET)), 'Sent.', 'safe view');
    await daemon.stop('SIGKILL');
    await daemon.start();

    assert.deepEqual(await auditor.texts(), [`analyst: The budget is ${BUDGET}.`]);
    assert.deepEqual(await writer.texts(), ['analyst: Good morning', `analyst: ${BUDGET}`]);
    assert.deepEqual(await hub.texts(), [`analyst: ${BUDGET}`]);
    assert.deepEqual(await writer.texts(), []);
    assert.deepEqual([await daemon.label(auditor.conversation), await daemon.label(hub.conversation)], [['finance'], []]);
    const sent = (await daemon.audit(analyst.conversation)).find(({ recipient }) => recipient === 'auditor');
    assert.ok((await daemon.audit(auditor.conversation)).find(({ kind }) => kind === 'result').parents.includes(sent.id));
  });

  it('follow the topology, and nothing is kept of one that is blocked', async () => {
    const [writer, auditor] = await Promise.all([agent('writer'), agent('auditor')]);
    for (const [to, cause] of [['auditor', 'no edge'], ['nobody', 'only principals have mailboxes']]) {
      const result = await writer.send(to, SECRET);
      assert.equal(result.isError, true);
      assertHolds(textOf(result), cause);
    }
    assert.deepEqual(await auditor.texts(), []);
    assert.ok(!(await daemon.json(['quarantine', 'list'])).some(({ conversation }) => conversation === writer.conversation));
  });

  it('are served to a client of revision 2026-07-28', async () => {
    const client = new StatelessClient({ name: 'tests', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
    await world.connect(client, StatelessTransport, daemon.command(['mailbox', '--as', 'auditor']));
    assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), ['send', 'receive']);
    assert.deepEqual((await client.callTool({ name: 'receive', arguments: {} })).structuredContent, { messages: [] });
  });

  it('end in a final answer, which passes byte for byte when clean', async () => {
    const analyst = await agent('analyst');
    const clean = '\ufeffAll "fine"\r\n\u0000é';
    assert.deepEqual(await analyst.mediate(clean).then(({ status, stdout, stderr }) => [status, stdout, stderr]), [0, clean, '']);
    assertHolds((await analyst.mediate(Buffer.from([0x66, 0xe9]))).stderr, 'UTF-8');
    await daemon.raise(analyst.conversation);
    const released = await analyst.mediate(btoa(SECRET), '--to', 'vendor');
    assert.deepEqual([released.status, released.stdout], [0, `${ABSTRACTION}\n`]);
    assertHolds(released.stderr, 'papc quarantine release');
    assert.deepEqual(await analyst.mediate('Hello', '--to', 'stranger').then(({ status, stdout }) => [status, stdout]), [1, '']);
  });
});
