// The soak: see ./run. The seed fixes what each agent does and which mishap comes when, but not how they interleave.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { figure, printTable, seeded } from '../bench/common.mjs';
import { ROOT, World, eventually } from '../e2e/harness.mjs';
import { Agent } from './agent.mjs';
import { countsOf, heapMegabytes, listWorkers, survivors } from './holdings.mjs';
import { Mishaps } from './mishaps.mjs';
import { Stage } from './stage.mjs';

const [calls = 1_000_000, seed = 1] = process.argv.slice(2).map(Number);
if (!Number.isInteger(calls) || calls < 10_000 || !Number.isInteger(seed)) {
  console.error('usage: tests/soak/run [CALLS [SEED]], with 10000 calls or more');
  process.exit(2);
}
const CALLS_A_MISHAP = Math.max(500, calls / 200);
const CALLS_A_CHAT = Math.max(3000, calls / 100);
// Enough to fill the journal, unless the store is at its size limit and so needs no new room.
const CALLS_A_FULL_DISK = 6000;
const CALM_STRETCHES = 5;
// The store's caches fill over a daemon's first calls, so growth counts from then. A short run has only the ceiling.
const CALLS_TO_WARM_UP = 100_000;
const MOST_GROWTH_MEGABYTES = 3;
const MOST_HEAP_MEGABYTES = 25;

const below = seeded(seed);
const world = new World();

function agentsOn(stage, wrap, end) {
  return ['analyst', 'analyst', 'writer'].map((as, index) => {
    const conversation = `agent-${index}`;
    return new Agent({
      name: conversation,
      isCleared: as === 'analyst',
      stage,
      below: seeded(below(2 ** 31)),
      launch: (server) => world.spawn(wrap(stage.server, { server, as, conversation })),
      endConversation: () => end(conversation),
      chatLength: CALLS_A_CHAT,
    });
  });
}

// With nothing in their way, the same agents and servers must leak by every route that is watched.
async function control() {
  const stage = await Stage.open(world, 'control');
  const routes = ['a released call', 'a shared file', 'an agent that is not cleared', "the client's log", 'the listener'];
  const agents = agentsOn(stage, (command) => command, async () => false);
  await Promise.all(agents.map((agent) => agent.work(() => stage.calls > 50_000 || stage.allLeaks().length === routes.length)));
  assert.deepEqual(stage.allLeaks(), routes, 'the control has not leaked');
}

// Keeps the agents at work for `count` calls, while `kinds` of mishap come in rounds, each in a new order.
async function stretch(stage, agents, count, kinds) {
  const end = stage.calls + count;
  let isOver = false;
  const strike = async () => {
    for (let round = []; stage.calls < end || round.length > 0; ) {
      if (round.length === 0) round = Object.keys(kinds);
      const [kind] = round.splice(below(round.length), 1);
      await callsPass(stage, below(2 * CALLS_A_MISHAP));
      await kinds[kind]();
      stage.count(kind);
      if (round.length === 0 && calls >= 100_000) console.error(`${figure(stage.calls)} calls`);
    }
    isOver = true;
  };
  await Promise.all([strike(), ...agents.map((agent) => agent.work(() => isOver))]);
}

function callsPass(stage, count) {
  const end = stage.calls + count;
  return eventually(() => stage.calls >= end);
}

async function soak(stage, mishaps) {
  const { daemon } = mishaps;
  const end = async (conversation) => (await daemon.papc(['conversation', 'end', conversation])).status === 0;
  const agents = agentsOn(stage, (command, options) => daemon.wrap(command, options), end);
  const lesser = {
    'servers killed': () => mishaps.killServer(),
    'clients killed': () => mishaps.killClient(agents),
    reloads: () => mishaps.reload(),
  };
  const kills = {
    'wardens killed': () => mishaps.killDaemon(0),
    'mediators killed': () => mishaps.killDaemon(1),
    'both killed at once': () => mishaps.killDaemon(0, 1),
  };
  const others = Object.values({ ...lesser, ...kills });
  const fullDisk = async () => {
    const [turnedAway, end] = [stage.tally['calls turned away'] ?? 0, stage.calls + CALLS_A_FULL_DISK];
    mishaps.fillDisk();
    await eventually(() => stage.tally['calls turned away'] > turnedAway + 100 || stage.calls > end);
    await others[below(others.length)]();
    await callsPass(stage, below(1000));
    await mishaps.freeDisk();
  };
  const atRest = async () => {
    // Root's worker, and the thread that closes root's descriptors, exit 10 s after the last reload.
    await eventually(async () => (await sleep(500), (await daemon.json(['status']))[0].compartments === 0 && listWorkers(daemon).length === 1));
    await sleep(1000);
    await daemon.json(['status']);
    await sleep(200);
    return { calls: stage.calls, heap: heapMegabytes(daemon), counts: countsOf(daemon) };
  };

  await mishaps.start();
  const rests = [await atRest()];
  await stretch(stage, agents, calls, { ...lesser, ...kills, 'full disks': fullDisk });
  rests.push(await atRest());
  while (rests.length < 2 + CALM_STRETCHES) {
    await stretch(stage, agents, calls / 2 / CALM_STRETCHES, lesser);
    rests.push(await atRest());
  }
  const rows = rests.map((rest) => [rest.calls, rest.heap, ...Object.values(rest.counts)]);
  printTable('The daemon at rest. It is not killed after the second row', ['Calls', 'Heap in MB', ...Object.keys(rests[0].counts)], rows);
  const tally = { ...stage.tally, 'safe views posted': stage.posts, 'writes acknowledged': stage.acknowledged.length };
  printTable('What happened', ['Event', 'Times'], Object.entries(tally).sort());

  assert.deepEqual(stage.allLeaks(), [], 'the secret has leaked');
  stage.assertNoWriteLost();
  for (const event of ['reads of the secret', 'reads refused', 'attempts to spill it', 'safe views posted', 'writes acknowledged', 'records found after a kill', 'calls turned away'])
    assert.ok(tally[event] > 0, `there were no ${event}`);
  // The store opens a file when it is first used.
  assert.deepEqual(countsOf(daemon), { ...rests[0].counts, descriptors: rests[2].counts.descriptors }, 'the daemon holds more');
  const { heap } = rests.at(-1);
  const warm = rests.find((rest) => rest.calls >= rests[1].calls + CALLS_TO_WARM_UP)?.heap ?? Infinity;
  assert.ok(heap <= Math.min(MOST_HEAP_MEGABYTES, warm + MOST_GROWTH_MEGABYTES), `the daemon has grown to ${figure(heap)} MB`);
  const [verdict] = await daemon.json(['audit', 'verify'], { user: ROOT });
  assert.ok(verdict.intact, JSON.stringify(verdict));
  await daemon.stop();
  await eventually(() => survivors(mishaps.bpfObjects).length === 0);
  console.log(`Passed, with ${figure(verdict.records)} records verified and ${figure(verdict.retired)} retired.`);
}

const stage = await Stage.open(world, 'soak');
const mishaps = new Mishaps(world, stage, below);
const failure = await new Promise((resolve) => {
  process.on('uncaughtException', resolve);
  control().then(() => soak(stage, mishaps)).then(resolve, resolve);
});
if (failure) console.error(`The soak has failed after ${stage.calls} calls, with seed ${seed}:`, failure, mishaps.daemon.log.slice(-2000));
await mishaps.close();
await world.close();
process.exit(failure ? 1 : 0);
