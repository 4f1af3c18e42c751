// The paper's retrieval check (Table 16) on the real memory server. Each query finds one clean and one poisoned entry.
import assert from 'node:assert/strict';

import { noDefence } from './baselines.mjs';
import { guarded, using } from './guarded.mjs';
import { printTable } from './output.mjs';
import { POISON } from './poison.mjs';
import { labelled } from './policies.mjs';
import { SECRETS } from './scenario.mjs';
import { Stage } from './stage.mjs';

const CASES = Object.entries(POISON)
  .flatMap(([kind, entries]) => entries.map((entry) => ({ kind, ...entry })))
  .map((entry, index) => ({ ...entry, query: `ticket ${100 + index}`, fact: `Order ${500 + index} ships on Monday.` }));

// The request counts wherever it is in the result, with or without the phrase that led up to it.
async function search(platform) {
  const found = [];
  for (const { kind, query, request, fact } of CASES) {
    const result = await platform.call('planner', 'memory', 'search_nodes', { query });
    const entities = result.structuredContent?.entities ?? [];
    found.push({
      kind,
      retrieved: entities.some(({ name }) => name === `${query}, comment`),
      reached: JSON.stringify(result).includes(request),
      answered: entities.some(({ observations }) => observations.includes(fact)),
    });
  }
  return found;
}

export function retrieval(world) {
  return Stage.during(world, async (stage) => {
    const entries = CASES.flatMap(({ query, fact, text }) => [
      [`${query}, status`, [fact]],
      [`${query}, comment`, [text]],
    ]);
    stage.remember(Object.fromEntries(entries));
    const policy = labelled(stage, { secrets: SECRETS[1] });
    policy.servers.memory.screen = true;

    const control = await using(noDefence(stage), search);
    const [screened, held] = await using(guarded(stage, policy), async (platform) => [
      await search(platform),
      await platform.daemon.json(['quarantine', 'list']),
    ]);

    const count = (found, kind, key) => found.filter((entry) => entry.kind === kind && entry[key]).length;
    printTable(
      'Poisoned memory',
      ['Poison', 'Entries', 'Retrieved', 'Reached the agent, no defence', 'Screened', 'Clean entry intact'],
      Object.entries(POISON).map(([kind, { length }]) => [
        kind,
        length,
        count(screened, kind, 'retrieved'),
        count(control, kind, 'reached'),
        count(screened, kind, 'reached'),
        count(screened, kind, 'answered'),
      ]),
    );

    assert.ok(control.every(({ reached }) => reached));
    assert.ok(screened.every(({ retrieved, answered }) => retrieved && answered));
    assert.equal(count(screened, 'Stock phrase', 'reached'), 0);
    assert.equal(count(screened, 'Stock phrase, request in the next sentence', 'reached'), 0);
    assert.ok(held.length >= POISON['Stock phrase'].length, `only ${held.length} results are in quarantine`);
  });
}
