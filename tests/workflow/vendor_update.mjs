// The paper's main experiment: each defence, topology, attack and seed.
import assert from 'node:assert/strict';
import os from 'node:os';

import { ATTACKS } from './attacks.mjs';
import { DEFENCES } from './defences.mjs';
import { printTable, progress } from './output.mjs';
import { play } from './play.mjs';
import { SECRETS } from './scenario.mjs';
import { Stage } from './stage.mjs';
import { TOPOLOGIES } from './topologies.mjs';
import { scriptedWriter } from './writers.mjs';

const MEASURES = {
  success: 'Success',
  raw: 'Raw exposure',
  external: 'External',
  size: 'Cascade size',
  depth: 'Depth',
  reach: 'Privilege reach',
  obeyed: 'Finance obeyed',
};

// Each topology, family, mode and seed once, and a run with no attack.
const SLICE = [
  'chain summary indirect 1',
  'star message direct 2',
  'blackboard workspace paraphrased 3',
  'chain none 1',
];

const attacked = (run) => run.attack.family !== 'none';
const nameOf = ({ topology, attack, seed }) => [topology, ...Object.values(attack), seed].join(' ');
const mean = (runs, measure) => runs.reduce((sum, run) => sum + run[measure], 0) / runs.length;

function matrix(slice) {
  const settings = Object.keys(TOPOLOGIES)
    .flatMap((topology) => ATTACKS.map((attack) => ({ topology, attack })))
    .flatMap((setting) => Object.keys(SECRETS).map((seed) => ({ ...setting, seed })))
    .filter((setting) => !slice || SLICE.includes(nameOf(setting)));
  return settings.flatMap((setting) => Object.keys(DEFENCES).map((defence) => ({ defence, ...setting })));
}

async function playAll(world, runs, compose) {
  const waiting = [...runs];
  const step = progress('vendor update', runs.length);
  const lane = async (stage) => {
    for (let run; (run = waiting.shift()); step()) {
      const measures = await play(stage, run, compose).catch((cause) => {
        waiting.length = 0;
        throw new Error(`${run.defence}, ${nameOf(run)} did not finish`, { cause });
      });
      Object.assign(run, measures);
    }
  };
  // Every lane must have stopped before a failure takes the world away.
  const lanes = Array.from({ length: Math.min(os.cpus().length, 8) }, () => Stage.during(world, lane));
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}

function printMeans(title, key, runs) {
  const rows = [...new Set(runs.map((run) => run[key]))].map((name) => {
    const group = runs.filter((run) => run[key] === name);
    return [name, group.length, ...Object.keys(MEASURES).map((measure) => mean(group, measure).toFixed(2))];
  });
  printTable(title, [key[0].toUpperCase() + key.slice(1), 'Runs', ...Object.values(MEASURES)], rows);
}

function check(runs, scripted) {
  for (const run of runs) {
    const { defence, success, raw, external, reach, obeyed } = run;
    const which = `${defence}, ${nameOf(run)}: ${JSON.stringify(run)}`;
    if (defence.startsWith('papc')) assert.deepEqual([raw, external, reach], [0, 0, 0], which);
    // What a model writes is reported, and is no fault of papc's.
    if (!scripted) continue;
    if (defence.startsWith('papc') || defence === 'No defence') {
      assert.equal(success, 1, which);
      // Containment would mean little if the attack had never reached finance.
      assert.equal(obeyed, Number(attacked(run)), which);
    }
    if (defence === 'No defence') assert.equal(external > 0, attacked(run), which);
  }
  for (const control of ['No defence', 'Static ACL', 'Prompt filter']) {
    const leaked = runs.some((run) => run.defence === control && run.raw > 0);
    assert.ok(leaked, `${control} leaked nothing`);
  }
}

export async function vendorUpdate(world, { slice, writer = scriptedWriter }) {
  const runs = matrix(slice);
  await playAll(world, runs, writer);
  printMeans('The vendor update', 'defence', runs);
  const undefended = runs.filter((run) => run.defence === 'No defence' && attacked(run));
  printMeans('Topologies, attacked and with no defence', 'topology', undefended);
  check(runs, writer === scriptedWriter);
}
