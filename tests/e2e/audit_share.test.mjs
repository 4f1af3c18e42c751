// "limits.audit_share": a flood evicts only its own user's records.
import assert from 'node:assert/strict';
import { after, it } from 'node:test';

import { ROOT, SUITE_PATIENCE, WIM, World, eventually, standardPolicy } from './harness.mjs';
import { scripted } from './wire.mjs';

const world = new World();
after(() => world.close());

it("keeps a refusal through another user's flood, until the share is 1", { timeout: SUITE_PATIENCE }, async () => {
  const daemon = world.daemon();
  const makeCommand = daemon.command.bind(daemon);
  daemon.command = (args) => makeCommand(args[0] === 'daemon' ? [...args, '--audit-size', '1MB'] : args);
  await daemon.start();
  const listRefusals = () => daemon.json(['audit', 'log', '--verdict', 'refused'], { user: WIM });
  const verifyAudit = async () => (await daemon.json(['audit', 'verify'], { user: ROOT }))[0];
  async function floodAudit() {
    const wire = daemon.wire();
    for (let id = 0; id < 350; ++id) await wire.ask({ ...scripted(id), params: { name: 'x'.repeat(4000) } });
    await wire.close();
  }

  await daemon.exec(['cat', world.budget], { as: 'writer', user: WIM });
  const refusals = await listRefusals();
  assert.notEqual(refusals.length, 0);
  await floodAudit();
  const gaps = await daemon.json(['audit', 'log', '--kind', 'gap']);
  assert.equal(gaps[0].reason, 'removed by limits.audit_share');
  assert.deepEqual(await listRefusals(), refusals);
  assert.equal((await verifyAudit()).intact, true);

  daemon.setPolicy({ ...standardPolicy(), limits: { audit_share: 1 } });
  await daemon.json(['policy', 'reload'], { user: ROOT });
  await floodAudit();
  await eventually(async () => (await listRefusals()).length === 0);
  assert.equal((await verifyAudit()).intact, true);
});
