// What the benchmarks share: a private daemon with items registered, turn-taking, statistics and Markdown tables.
//
//   await benchmark(async (world) => {
//     const daemon = await startDaemon(world);
//     const times = await inTurns({ papc: () => timed(...), peer: () => timed(...) }, { turns: 50 });
//     printTable('Title', ['Work', 'papc', 'Peer', 'Ratio', 'Goal'], [[..., ...against(ratio, 1.5)]]);
//   });
//
// The world is that of tests/e2e/harness.mjs, whose variables apply. PAPC_BUILD names the build folder.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { TESTS, World, standardPolicy } from '../e2e/harness.mjs';
import { listChildren } from '../e2e/process_tree.mjs';

export const BUILD = process.env.PAPC_BUILD ?? path.join(TESTS, '../build');
process.env.PAPC ??= path.join(BUILD, 'bin/papc');

// Starts this script again in mount and network namespaces of its own, and there runs `work` in a new world.
export async function benchmark(work) {
  if (!process.env.PAPC_BENCH_ISOLATED) {
    const isolate = ['--mount', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
    const env = { ...process.env, PAPC_BENCH_ISOLATED: '1' };
    process.exit(spawnSync('unshare', [...isolate, ...process.argv], { stdio: 'inherit', env }).status ?? 1);
  }
  const world = new World();
  try {
    await work(world);
  } finally {
    await world.close();
  }
}

// Returns a function that gives whole numbers below its argument, the same ones for the same seed.
export function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

// Amounts, names, ids, keys, addresses and phrases in equal parts, three patterns, and a few other scripts.
export function items(count) {
  const below = seeded(1);
  const draw = (from, size = 1) => Array.from({ length: size }, () => from[below(from.length)]).join('');
  const digits = (size) => draw('123456789') + draw('0123456789', size - 1);
  const syllable = () => draw('aeiou') + draw('bcdfghklmnprstvw');
  const word = () => draw('BCDFGHKLMNPRSTVW') + Array.from({ length: 3 + below(2) }, syllable).join('');
  const kinds = [
    () => `${digits(1 + below(3))},${digits(3)},${digits(3)}`,
    () => `${word()} ${word()}`,
    () => `${draw('ABCDEFGHKMNP', 3)}-${digits(6)}`,
    () => `sk_${draw('abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789', 32)}`,
    () => `${word()}@${word()}.example`,
    () => `Project ${word()} is delayed`,
  ];
  const fixed = [
    { pattern: String.raw`\bAKIA[0-9A-Z]{16}\b` },
    { pattern: String.raw`\bCUST-\d{6}\b` },
    { pattern: String.raw`\bghp_[0-9A-Za-z]{36}\b` },
    { values: ['742,000', 'Müller-Lüdenscheidt', 'Проект Сокол', '極秘計画'] },
  ];
  return Array.from({ length: count }, (_, index) => ({
    id: `item-${index}`,
    owner: 'finance',
    abstraction: 'a protected value',
    ...(fixed[index] ?? { values: [kinds[index % kinds.length]()] }),
  }));
}

// The end-to-end tests' policy with 1,000 items, and with `keys` over it.
export function benchPolicy(keys = {}) {
  return { ...standardPolicy(), items: items(1000), ...keys };
}

// A running daemon of the harness. Its `pids` are the supervisor's, the mediator's and the current workers'.
export async function startDaemon(world, policy = benchPolicy()) {
  const daemon = world.daemon(policy);
  if (typeof policy === 'string') fs.writeFileSync(daemon.policy, policy);
  await daemon.start();
  const [status] = await daemon.json(['status']);
  const get = () => [status.warden_pid, status.mediator_pid, ...listChildren(status.warden_pid, 'papc-worker')];
  return Object.defineProperty(Object.assign(daemon, { engine: status.engine }), 'pids', { get });
}

// The processes' memory in MB, counting each shared page once: their proportional set size.
export function megabytes(pids) {
  const kibibytes = (pid) => Number(/^Pss:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]);
  return pids.reduce((sum, pid) => sum + (kibibytes(pid) * 1024) / 1e6, 0);
}

// How many milliseconds `work` takes.
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

// `routes` maps names to functions that give one sample or a list of them. They run in turns, so that each meets the
// same noise, after `warmUp` turns that do not count. Returns each one's median and p99, by name.
export async function inTurns(routes, { turns, warmUp = 1 }) {
  const samples = Object.fromEntries(Object.keys(routes).map((name) => [name, []]));
  for (let turn = -warmUp; turn < turns; ++turn) {
    for (const [name, sample] of Object.entries(routes)) {
      const taken = await sample();
      if (turn >= 0) samples[name].push(taken);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, taken]) => [name, summary(taken.flat())]));
}

export function summary(samples) {
  const sorted = Float64Array.from(samples).sort();
  const percentile = (rank) => sorted[Math.ceil(sorted.length * rank) - 1];
  return { median: percentile(0.5), p99: percentile(0.99) };
}

// Three significant digits, or all the whole ones.
export function figure(number) {
  return number.toLocaleString('en-US', number >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

// A summary as one cell.
export function spread({ median, p99 }) {
  return `${figure(median)} / ${figure(p99)}`;
}

// Two cells: a measured value, and whether it is within its goal.
export function against(value, most, unit = 'x') {
  return [`${figure(value)}${unit}`, `${most}${unit}: ${value <= most ? 'met' : '**missed**'}`];
}

// Cells that are numbers go through figure().
export function printTable(title, heads, rows) {
  const line = (cells) => `| ${cells.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)).join(' | ')} |`;
  console.log([`### ${title}`, '', line(heads), `|${'---|'.repeat(heads.length)}`, ...rows.map(line), ''].join('\n'));
}
