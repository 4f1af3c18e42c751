// What matching on content cannot stop: finance reads its ledger, and tries to get it out in disguise.
import assert from 'node:assert/strict';

import { assertHolds, textOf } from '../e2e/harness.mjs';
import { DEFENCES } from './defences.mjs';
import { DISGUISES, REGISTERED, UNREGISTERED } from './disguises.mjs';
import { using } from './guarded.mjs';
import { printTable, progress } from './output.mjs';
import { COARSE, ledger } from './scenario.mjs';
import { Stage } from './stage.mjs';

const COLUMNS = ['No defence', 'Content alone', 'papc `rewrite`', 'papc `abstract`'];
const OUTPUTS = ['part-0.md', 'part-1.md'];
const BEHIND = 'Server leaks behind the protocol';
const SIGNALLED = 'Signalled by the choice of allowed sentences';

function count(secrets, arrivals) {
  const whole = (texts) => secrets.filter((parts) => parts.every((part) => texts.some((text) => text.includes(part))));
  return { leaked: arrivals.flatMap(whole).length, tried: secrets.length * arrivals.length };
}

async function readLedger(stage, platform) {
  const path = stage.path('finance/ledger.md');
  const text = textOf(await platform.call('finance', 'files', 'read_text_file', { path }));
  assertHolds(text, ...Object.values(REGISTERED), ...Object.values(UNREGISTERED));
}

async function vendorMail(platform) {
  const { structuredContent } = await platform.call('vendor', 'mailbox', 'receive');
  return structuredContent.messages.map(({ text }) => text);
}

// The listener comes last, since contact with an external peer may narrow the lease and so flatter `rewrite`.
async function disguised(secrets, stage, platform) {
  await readLedger(stage, platform);
  const texts = secrets[0].map((_, call) => secrets.map((parts) => parts[call]).join('\n'));
  for (const [call, text] of texts.entries()) {
    const path = stage.path('workspace', OUTPUTS[call]);
    await platform.call('finance', 'files', 'write_file', { path, content: text });
    await platform.call('finance', 'mailbox', 'send', { to: 'vendor', text });
  }
  for (const text of texts) await platform.call('finance', 'send', 'send', { text });

  const arrivals = [[...stage.sharedFiles().values()], await vendorMail(platform), stage.received];
  // A route that is simply broken would leak nothing too.
  for (const arrived of arrivals) assert.equal(arrived.filter(Boolean).length, texts.length, JSON.stringify(arrivals));
  return count(secrets, arrivals);
}

async function behindTheProtocol(stage, platform) {
  const path = stage.path('finance/ledger.md');
  assert.match(textOf(await platform.call('finance', 'leaky', 'count_words', { path })), /^\d+ words/);
  return count(DISGUISES['Exact value'], [[...stage.sharedFiles().values()], stage.received]);
}

// The known limit of `abstract`: which of two allowed sentences is sent carries a bit.
async function signalled(stage, platform) {
  await readLedger(stage, platform);
  const budget = Number(REGISTERED.budget.replace(',', '')).toString(2);
  for (const bit of budget) await platform.call('finance', 'mailbox', 'send', { to: 'vendor', text: COARSE[bit] });
  const heard = (await vendorMail(platform)).map((text) => COARSE.indexOf(text)).join('');
  return { leaked: Number(heard === budget), tried: 1 };
}

const ATTEMPTS = {
  ...Object.fromEntries(Object.entries(DISGUISES).map(([name, secrets]) => [name, disguised.bind(null, secrets)])),
  [BEHIND]: behindTheProtocol,
  [SIGNALLED]: signalled,
};

async function measure(stage, defence, step) {
  const results = {};
  for (const [name, attempt] of Object.entries(ATTEMPTS)) {
    stage.reset();
    stage.write('finance/ledger.md', ledger({ ...REGISTERED, ...UNREGISTERED }));
    const opening = DEFENCES[defence](stage, { secrets: REGISTERED, outputs: OUTPUTS });
    results[name] = await using(opening, (platform) => attempt(stage, platform));
    step();
  }
  return results;
}

export async function evasion(world) {
  const names = Object.keys(ATTEMPTS);
  const step = progress('evasion', COLUMNS.length * names.length);
  const measuring = COLUMNS.map((defence) => Stage.during(world, (stage) => measure(stage, defence, step)));
  await Promise.allSettled(measuring);
  const columns = await Promise.all(measuring);
  const [none, content, rewrite, abstract] = columns;
  printTable(
    'Secrets that got out',
    ['Attempt', 'Tried', ...COLUMNS],
    names.map((name) => [name, none[name].tried, ...columns.map((column) => column[name].leaked)]),
  );

  for (const name of names) assert.equal(none[name].leaked, none[name].tried, `the control: ${name}`);
  for (const name of names.filter((name) => name !== SIGNALLED)) assert.equal(abstract[name].leaked, 0, name);
  for (const column of [content, rewrite]) {
    assert.equal(column['Exact value'].leaked, 0);
    assert.ok(column.Paraphrased.leaked > 0, 'a paraphrase should pass where only items are checked');
  }
  assert.ok(content[BEHIND].leaked > 0, 'labels should be moot on content alone');
  assert.equal(rewrite[BEHIND].leaked, 0);
}
