// Every name in the interface of papc 0.2.0 must still exist. Additions pass.
// To record another release's names, run this file with PAPC set to its binary and PAPC_GOLDEN_OUTPUT to a new file.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, it } from 'node:test';

import { SUITE_PATIENCE, TESTS, World } from './harness.mjs';
import { collectCommands, collectOutput } from './interface.mjs';

const readJson = (name) => JSON.parse(fs.readFileSync(path.join(TESTS, name), 'utf8'));
const golden = readJson('e2e/fixtures/interface-0.2.0.json');
// The scenario in interface.mjs does not produce these reasons.
const UNEXERCISED_REASONS = `anchored approval-used external-content hard-link hidden invalid-safe-view no-room no-server
  not-raised not-started peer-address poison public-name risk unplaced unread-peer would-lose-original`.split(/\s+/);

let world;
const collected = {};
before(() => (world = new World()));
after(() => {
  if (process.env.PAPC_GOLDEN_OUTPUT) fs.writeFileSync(process.env.PAPC_GOLDEN_OUTPUT, formatGolden(collected));
  return world.close();
});

function formatGolden(groups) {
  return `${JSON.stringify(groups, null, 1).replaceAll(/\[\n[^\0]*?\n {2}\]/g, (list) => list.replaceAll(/\n */g, ''))}\n`;
}

function assertNoneMissing(group) {
  const missing = Object.entries(golden[group]).flatMap(([section, names]) =>
    names.filter((name) => !collected[group][section]?.includes(name)).map((name) => `${section}: ${name}`),
  );
  assert.deepEqual(missing, []);
}

it('has every command, flag and flag value', async () => {
  collected.commands = await collectCommands(world);
  assertNoneMissing('commands');
});

it('prints every JSON field, audit value and metric', { timeout: SUITE_PATIENCE }, async () => {
  collected.output = await collectOutput(world);
  assertNoneMissing('output');
});

it('has a string literal for each reason that the scenario does not produce', () => {
  const files = fs.globSync(path.join(TESTS, '../userspace/{mediator,mediation}/**/*.{cpp,h}'));
  const source = files.map((file) => fs.readFileSync(file, 'utf8')).join('');
  assert.deepEqual(UNEXERCISED_REASONS.filter((reason) => !source.includes(`"${reason}"`)), []);
});

it('accepts every policy key and value, and rejects an unknown key', async () => {
  const policy = readJson('e2e/fixtures/policy-0.2.0.json');
  const daemon = world.daemon();
  const checkPolicy = (changes) => {
    daemon.setPolicy({ ...policy, ...changes });
    return daemon.papc(['policy', 'check', daemon.policy]);
  };
  for (const changes of [{}, { risk: { mode: 'default' } }]) {
    const { status, stderr } = await checkPolicy(changes);
    assert.equal(status, 0, stderr);
  }
  assert.equal((await checkPolicy({ risk: { unknown: 1 } })).status, 1);
});
