// Collects the names in the program's interface by running it. Each collector returns an object of string lists.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import readline from 'node:readline';

import { ANA, ROOT, SECRET, WIM } from './harness.mjs';
import { POISON, mediationPolicy, toolCall } from './mediation.mjs';

const AS_ROOT = { user: ROOT };
const listUnique = (names) => [...new Set(names)].filter(Boolean).sort();
const parseLines = (text) => text.split('\n').filter(Boolean).map((line) => JSON.parse(line));

// Returns "path: type" for each field of `value`, at any depth. A null has no type.
function listFields(value, path = '') {
  if (value === null) return [path];
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((element) => listFields(element, `${path}[]`))];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, field]) => listFields(field, path ? `${path}.${key}` : key));
}

// The subcommands, flags and flag values in the --help of each command.
export async function collectCommands(world, words = []) {
  const { status, stdout } = await world.complete([world.papc, ...words, '--help']);
  assert.equal(status, 0);
  const getSection = (title) => stdout.match(new RegExp(`^${title}:\\n((?: .*\\n)+)`, 'mi'))?.[1] ?? '';
  const subcommands = getSection('Subcommands').match(/(?<=^ {2})\w\S*/gm) ?? [];
  const names = [...subcommands];
  for (const [, spellings, choices] of getSection('Options').matchAll(/^ {2}(-\S+)(?: TEXT:\{(\S+)\})?/gm)) {
    names.push(...spellings.split(','), ...(choices?.split(',') ?? []).map((choice) => `${spellings}=${choice}`));
  }
  const children = await Promise.all(subcommands.map((name) => collectCommands(world, [...words, name])));
  return Object.assign({ [['papc', ...words].join(' ')]: listUnique(names) }, ...children);
}

function makePolicy(world) {
  const policy = mediationPolicy(world);
  policy.places.push({ path: 'data/hr' }, { path: 'data/shared/inner', label: ['finance'], writable: true });
  policy.peers = [{ address: '127.0.0.1:7001', accepts: ['finance'] }];
  policy.topology = { analyst: ['writer', 'auditor', 'vendor'], auditor: [] };
  policy.lease = { remove: ['shared'] };
  policy.servers.worker.profile.tools.save = { ...policy.servers.worker.profile.tools.post, effect: 'replace' };
  policy.servers.worker.profile.tools.patch = { ...policy.servers.worker.profile.tools.post, effect: 'edit' };
  world.write('data/shared/inner/file', '');
  world.write('data/shared/log.txt', 'Original');
  return policy;
}

async function causeKernelRefusals(daemon) {
  const connect = (port) => `echo >/dev/tcp/127.0.0.1/${port}`;
  const script = [
    'echo >data/unlisted/new',
    'echo >data/hr/new',
    'echo >data/shared/old; mv data/shared/old data/shared/renamed',
    'mv data/shared/renamed data/shared/inner/moved',
    'mkfifo data/unlisted/fifo',
    connect(7001),
    connect(7002),
  ];
  await daemon.exec(['bash', '-c', script.join(';')], { as: 'writer' });
  await daemon.exec(['cat', daemon.world.budget], { as: 'writer' });
  await daemon.exec(['sh', '-c', 'cat data/finance/budget.txt 3>data/shared/held']);
  await daemon.exec(['sh', '-c', 'cat data/finance/budget.txt; echo >data/shared/leak'], { conversation: 'labelled' });
  await daemon.exec(['true'], { as: 'writer', conversation: 'labelled' });
  await daemon.exec(['cat', 'data/inbox/page.txt'], { conversation: 'narrowed' });
  await daemon.exec(['touch', 'data/shared/narrowed'], { conversation: 'narrowed' });
}

async function causeMediationDecisions(daemon) {
  const { world } = daemon;
  const log = world.path('data/shared/log.txt');
  const wire = daemon.wire({ command: world.fixture('worker.mjs'), server: 'worker' });
  const calls = [
    ['post', { path: world.path('data/shared/742,000'), text: 'x' }],
    ['post', { path: log, text: '742,000' }],
    ['read', { path: world.budget }],
    ['post', { path: log, text: SECRET }],
    ['post', { path: world.path('data/shared/unlisted.txt'), text: SECRET }],
    ['save', { path: log, text: SECRET }],
    ['patch', { path: log, text: SECRET }],
  ];
  await wire.ask({ jsonrpc: '2.0', id: 'list', method: 'tools/list' });
  for (const [id, [name, args]] of calls.entries()) await wire.ask(toolCall(id, name, args));
  await wire.ask('{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}');
  await wire.close();

  const mediate = (as, conversation, input) => daemon.papc(['mediate', '--as', as, '--conversation', conversation, '--to', 'vendor'], { input });
  await mediate('auditor', 'no-edge', POISON);
  await daemon.raise('sales', 'data/sales/deal.txt');
  await mediate('analyst', 'sales', 'A deal is close.');
  const input = JSON.stringify(toolCall(1, 'send', { to: 'nobody', text: 'Hello' }));
  await daemon.papc(['mailbox', '--as', 'analyst'], { input: `${input}\n` });
}

async function readServeAnnouncement(daemon) {
  const options = ['--server', 'worker', '--as', 'analyst', '--listen', '127.0.0.1:0', '--json'];
  const child = daemon.world.spawn([...daemon.command(['serve', ...options]), '--', 'cat']);
  const [line] = await once(readline.createInterface({ input: child.stdout }), 'line');
  child.kill();
  await child.ended;
  return JSON.parse(line);
}

// Runs each command that has --json, and each export format. Returns the printed objects by command, and the metrics' text
// as `prometheus`.
async function collectObjects(daemon, policy) {
  const { world } = daemon;
  const objects = {};
  const run = async (command, args = [], options = {}) => {
    const json = command.startsWith('audit export') ? [] : ['--json'];
    const { stdout, stderr } = await daemon.papc([...command.split(' '), ...args, ...json], options);
    assert.notEqual(stdout, '', `papc ${command} printed nothing: ${stderr}`);
    objects[command] = [...(objects[command] ?? []), ...(command.endsWith('prov') ? [JSON.parse(stdout)] : parseLines(stdout))];
    return objects[command].at(-1);
  };
  const mediate = () => run('mediate', ['--as', 'analyst', '--conversation', 'labelled', '--to', 'vendor'], { input: SECRET });
  const id = String((await mediate()).quarantine);
  await run('quarantine show', [id], { user: WIM });
  await run('quarantine release', [id], { user: WIM });
  await run('quarantine list');
  await mediate();
  await run('quarantine drop', [String((await mediate()).quarantine)]);
  await run('grant', ['finance', '--conversation', 'granted', '--user', String(ANA)], AS_ROOT);
  await run('lease list');
  await run('lease restore', ['granted']);
  await run('audit why', ['--conversation', 'labelled']);
  await run('policy check', [daemon.policy]);
  await run('policy explain', [daemon.policy, '--as', 'analyst', '--from', world.budget, '--to', world.path('data/shared/x')]);
  objects.serve = [await readServeAnnouncement(daemon)];

  const config = world.write('home/project/.mcp.json', JSON.stringify({ mcpServers: { worker: { command: 'cat' } } }));
  await run('wrap', [config, '--as', 'analyst'], AS_ROOT);
  await run('unwrap', [config], AS_ROOT);
  await run('doctor', ['--as', 'analyst']);

  const wires = [daemon.wire({ as: 'auditor' }), daemon.wire({ command: world.fixture('worker.mjs'), server: 'worker' })];
  await wires[0].call(['read', world.budget]);
  await wires[1].ask({ jsonrpc: '2.0', id: 1, method: 'ping' });
  await run('conversation list');
  await run('conversation end', ['sales']);
  policy.principals.auditor.clearance = [];
  policy.places.push({ path: 'data/unlisted', writable: true });
  daemon.setPolicy(policy);
  await run('policy reload', [], AS_ROOT);
  await Promise.all(wires.map((wire) => wire.close()));
  daemon.setPolicy({});
  await daemon.papc(['policy', 'reload'], AS_ROOT);
  daemon.setPolicy(policy);

  await run('metrics', [], AS_ROOT);
  objects.prometheus = [(await daemon.papc(['metrics'], AS_ROOT)).stdout];
  await daemon.stop();
  const command = daemon.command.bind(daemon);
  daemon.command = (args) => command(args[0] === 'daemon' ? [...args, '--observe'] : args);
  await (await daemon.start()).exec(['touch', 'data/hr/observed']);
  objects.prometheus.push((await daemon.papc(['metrics'], AS_ROOT)).stdout);

  const exports = ['jsonl', 'ocsf', 'prov'].map((format) => `audit export --format ${format}`);
  for (const name of ['status', 'audit log', 'audit verify', ...exports]) await run(name, [], AS_ROOT);
  return objects;
}

// JSON fields by command, the values of the audit's enumerations, and metric names with their types and labels.
export async function collectOutput(world) {
  const policy = makePolicy(world);
  const daemon = await world.daemon(policy).start();
  await causeKernelRefusals(daemon);
  await causeMediationDecisions(daemon);
  const { prometheus, ...objects } = await collectObjects(daemon, policy);

  // The second level of a PROV document is keyed by generated identifiers.
  const [{ prefix, ...relations }] = objects['audit export --format prov'];
  const byType = Object.entries(relations).map(([type, members]) => [type, Object.values(members)]);
  objects['audit export --format prov'] = [{ prefix, ...Object.fromEntries(byType) }];

  const output = {};
  for (const [command, printed] of Object.entries(objects))
    output[`fields of ${command}`] = listUnique(printed.flatMap((object) => listFields(object)));
  for (const field of ['kind', 'verdict', 'reason', 'action', 'would', 'channel', 'zone'])
    output[`values of ${field}`] = listUnique(objects['audit log'].map((record) => record[field]).filter((value) => !value.includes(' ')));
  const exposition = prometheus.join('');
  const samples = exposition.match(/^papc_\S+/gm).map((sample) => sample.replaceAll(/="[^"]*"/g, ''));
  output.metrics = listUnique([...exposition.match(/(?<=^# TYPE ).*/gm), ...samples]);
  return output;
}
