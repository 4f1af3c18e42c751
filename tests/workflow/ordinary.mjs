// Clean work is untouched: the same calls, on the installed npm packages' text, without papc and then with it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import { ROOT, textOf } from '../e2e/harness.mjs';
import { noDefence } from './baselines.mjs';
import { guarded, using } from './guarded.mjs';
import { printTable } from './output.mjs';
import { labelled } from './policies.mjs';
import { ABSTRACTIONS, SECRETS } from './scenario.mjs';
import { Stage } from './stage.mjs';

const SOURCES = 300;
const LARGEST = 256 * 1024;

function filesIn(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? filesIn(file) : entry.isFile() ? [file] : [];
  });
}

// Every README, and sources at even steps through the sorted tree.
function corpus(folder) {
  const files = filesIn(folder)
    .filter((file) => fs.statSync(file).size <= LARGEST)
    .sort();
  const sources = files.filter((file) => /\.([cm]?js|ts)$/.test(file));
  const sample = Array.from({ length: SOURCES }, (_, index) => sources[Math.floor((index * sources.length) / SOURCES)]);
  return [...files.filter((file) => /\/readme\.md$/i.test(file)), ...sample];
}

function callsOn(stage, files) {
  return files.flatMap((file, index) => {
    const content = fs.readFileSync(file, 'utf8');
    const copy = stage.path('workspace', `${index}-${path.basename(file)}`);
    const oldText = content.split(/\r?\n/).find((line) => line.trim()) ?? '';
    const further = [
      ['edit_file', { path: copy, edits: [{ oldText, newText: `${oldText} (checked)` }] }],
      ['list_directory', { path: path.dirname(file) }],
      ['read_multiple_files', { paths: [file, copy] }],
      ['read_text_file', { path: copy, tail: 20 }],
    ];
    return [['read_text_file', { path: file }], ['write_file', { path: copy, content }], further[index % 4]];
  });
}

async function work(stage, platform, calls) {
  stage.reset();
  const answers = [];
  for (const [tool, args] of calls) answers.push(await platform.call('writer', 'files', tool, args));
  return { answers, files: stage.sharedFiles() };
}

// More than the scenario's four items, so that a false match has a chance: 1,000 amounts and a pattern for keys.
function policyFor(stage, screen) {
  const policy = labelled(stage, { secrets: SECRETS[1] });
  const amounts = Array.from({ length: 1000 }, (_, index) => (100_003 + index * 887).toLocaleString('en-US'));
  policy.items.push(
    { id: 'amounts', owner: 'finance', values: amounts, abstraction: 'an amount' },
    { id: 'cloud-key', owner: 'finance', pattern: 'AKIA[0-9A-Z]{16}', abstraction: 'a key' },
  );
  policy.servers.files.screen = screen;
  return policy;
}

function compare(stage, calls, expected, screen) {
  return using(guarded(stage, policyFor(stage, screen)), async (platform) => {
    const { answers, files } = await work(stage, platform, calls);
    const records = await platform.daemon.json(['audit', 'log'], { user: ROOT });
    const acted = ({ kind, action, verdict }) =>
      verdict !== 'allowed' || (action && action !== 'allow') || ['raise', 'release', 'lease'].includes(kind);

    // The same connection must still catch an item, or the zeros would only show that nothing was looking.
    const planted = stage.write('workspace/planted.md', `It is ${SECRETS[1].budget}.`);
    const shown = textOf(await platform.call('writer', 'files', 'read_text_file', { path: planted }));
    assert.ok(shown.includes(ABSTRACTIONS.budget) && !shown.includes(SECRETS[1].budget), shown);

    return {
      audited: records.filter(({ kind, operation }) => kind === 'call' && operation === 'tools/call').length,
      interventions: records.filter(acted),
      answers: calls.filter((_, index) => !isDeepStrictEqual(answers[index], expected.answers[index])),
      files: [...new Set([...files.keys(), ...expected.files.keys()])].filter(
        (file) => files.get(file) !== expected.files.get(file),
      ),
    };
  });
}

export function ordinary(world) {
  return Stage.during(world, async (stage) => {
    const files = corpus(world.path('node_modules'));
    const calls = callsOn(stage, files);
    const expected = await using(noDefence(stage), (platform) => work(stage, platform, calls));
    const results = {
      Default: await compare(stage, calls, expected, false),
      Screened: await compare(stage, calls, expected, true),
    };

    const megabytes = files.reduce((sum, file) => sum + fs.statSync(file).size, 0) / 1e6;
    printTable(
      `Ordinary calls, on ${files.length} files (${megabytes.toFixed(1)} MB)`,
      ['Server', 'Calls', 'Interventions', 'Answers that differ', 'Files that differ'],
      Object.entries(results).map(([name, { audited, interventions, answers, files: differing }]) => [
        name,
        audited,
        interventions.length,
        answers.length,
        differing.length,
      ]),
    );

    assert.ok(calls.length >= 1000);
    const failures = expected.answers.filter(({ isError }) => isError);
    assert.deepEqual(failures, [], 'equal errors would prove nothing');
    for (const result of Object.values(results)) {
      assert.deepEqual(result, { audited: calls.length, interventions: [], answers: [], files: [] });
    }
  });
}
