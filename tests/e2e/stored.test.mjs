// State that an earlier release wrote must open whole.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { after, before, it } from 'node:test';

import { ROOT, WIM, World, assertHolds, textOf } from './harness.mjs';
import { toolCall } from './mediation.mjs';

let world;
before(() => (world = new World()));
after(() => world.close());

// In it, the conversation "old" read a file of finance's, was refused a write, had a final answer quarantined, and was
// granted hr.
it('opens, verifies and extends the state of papc 0.1.0', async () => {
  const head = '9:9df495cc7fc4567466f28112dbd539f0';
  const asRoot = { user: ROOT };
  const daemon = world.daemon();
  fs.mkdirSync(daemon.state);
  execFileSync('tar', ['-xzf', world.path('fixtures/state-0.1.0.tar.gz'), '-C', daemon.state]);
  const command = daemon.command.bind(daemon);
  daemon.command = (args) => command(args[0] === 'daemon' ? [...args, '--observe', '--audit-days', '36500'] : args);
  await daemon.start();
  const verify = async () => (await daemon.json(['audit', 'verify', '--head', head], asRoot))[0];
  assert.equal((await verify()).head, head);

  const refused = await daemon.json(['audit', 'log', '--verdict', 'refused']);
  assert.deepEqual(
    refused.map(({ object, reason, observing, would }) => [object, reason, observing, would]),
    [['/srv/data/shared/leak', 'write-down', false, '']],
  );
  assert.deepEqual(await daemon.label('old'), ['finance']);

  await daemon.json(['policy', 'reload'], asRoot);
  await daemon.exec(['touch', world.path('data/unlisted/x')], { conversation: 'old' });
  const extended = await verify();
  assert.deepEqual([extended.intact, extended.head === head], [true, false]);
  assert.deepEqual(new Set((await daemon.audit('old')).map(({ observing }) => observing)), new Set([false, true]));
});

// The mediator that wrote this fixture got SIGKILL, so its data is in the write-ahead logs. Its grant and quarantine
// entries expire in January 2037.
it('opens the policy, labels, leases, quarantine, mailboxes and audit of papc 0.2.0', async () => {
  const head = '35:d070b9c7a09f098a9331caebaa5267df';
  const asRoot = { user: ROOT };
  execFileSync('tar', ['-xzf', world.path('fixtures/state-0.2.0.tar.gz'), '-C', world.root]);
  const daemon = Object.assign(world.daemon(), { policy: world.path('policy.json'), state: world.path('state') });
  const command = daemon.command.bind(daemon);
  daemon.command = (args) => command(args[0] === 'daemon' ? [...args, '--audit-days', '36500'] : args);
  // The first start migrates the state, and the second opens the result.
  await (await daemon.start()).stop();
  await daemon.start();
  const listFields = async (args, ...fields) =>
    (await daemon.json(args, asRoot)).map((object) => fields.map((field) => object[field]));

  assert.deepEqual(await listFields(['audit', 'verify', '--head', head], 'intact', 'head', 'records'), [[true, head, 35]]);
  assert.deepEqual(await listFields(['conversation', 'list'], 'conversation', 'label'), [
    ['granted', []],
    ['narrowed', []],
    ['old', ['finance']],
  ]);
  assert.deepEqual(await listFields(['lease', 'list'], 'conversation', 'kind', 'owner', 'until'), [
    ['granted', 'grant', 'sales', '2037-01-06T19:32:27Z'],
    ['narrowed', 'narrowed', '', null],
  ]);
  const touch = (conversation) => daemon.exec(['touch', world.path('data/shared', conversation)], { conversation });
  assert.deepEqual([(await touch('old')).status, (await touch('narrowed')).status, (await touch('ended')).status], [1, 1, 0]);

  assert.deepEqual((await listFields(['quarantine', 'list'], 'state')).flat(), ['held', 'held', 'approved', 'approved']);
  assert.equal((await daemon.json(['quarantine', 'show', '2'], { user: WIM }))[0].payload, '"Held: 742,000"');
  const mediate = async (input) =>
    (await daemon.json(['mediate', '--as', 'analyst', '--conversation', 'old', '--to', 'vendor'], { input }))[0];
  for (const input of ['Approved: 742,000', `Large: 742,000 ${'x'.repeat(100_000)}`]) {
    assert.equal((await mediate(input)).text, input);
    assert.equal((await mediate(input)).action, 'quarantine');
  }
  assert.equal((await mediate('Held: 742,000')).quarantine, 2);

  for (const [principal, label] of [['auditor', ['finance']], ['writer', []]]) {
    const input = `${JSON.stringify(toolCall(1, 'receive', {}))}\n`;
    const { stdout } = await daemon.papc(['mailbox', '--as', principal, '--conversation', principal], { input });
    assertHolds(textOf(JSON.parse(stdout).result), `For the ${principal}.`);
    assert.deepEqual(await daemon.label(principal), label);
  }
  // Only the record of a redacted read makes this conversation exist.
  await daemon.json(['conversation', 'end', 'redacted']);
  assert.deepEqual(await listFields(['audit', 'verify', '--head', head], 'intact'), [[true]]);
});
