// papc audit report, as a person sees and works it in a browser.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, afterEach, before, describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';

import { Browser } from './browser.mjs';
import { numbered, papcWith } from './canned_daemon.mjs';
import { ANA, ROOT, SECRET, SUITE_PATIENCE, WIM, World, assertHolds, standardPolicy } from './harness.mjs';
import { HOSTILE_FILE, HOSTILE_FOLDER, HOSTILE_TOOL, actWithHostileNames, shown } from './hostile_names.mjs';

describe('audit report', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, browser;
  let reports = 0;
  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
    browser = await Browser.start(world.path('browser'));
    const steps = {
      reader: ['read', world.budget],
      publisher: ['write', world.path('data/shared/leak.txt'), btoa(SECRET)],
    };
    for (const [server, step] of Object.entries(steps)) {
      const wire = daemon.wire({ server, conversation: 'story' });
      await wire.call(step);
      await wire.close();
    }
    await actWithHostileNames(world, daemon);
    await daemon.exec(['cat', world.budget], { as: 'writer', user: WIM });
  });
  afterEach(() => assert.deepEqual(browser.problems, []));
  after(async () => {
    await browser?.close();
    await world.close();
  });

  // `run` is given the command's arguments.
  async function open(run = (args) => daemon.papc(args)) {
    const file = world.path(`home/report-${++reports}.html`);
    const { status, stderr } = await run(['audit', 'report', '--output', file]);
    assert.equal(status, 0, stderr);
    await browser.open(file);
    return file;
  }

  const openCanned = (records, quarantine) => open((args) => papcWith(world, args, numbered(records), quarantine));
  const textOf = async (selector) => (await browser.texts(selector)).join('\n');

  it('draws the way from an owner to a refusal, and lists the refusal under its call', async () => {
    await open();
    await browser.enter('#conversation', 'story');
    const [finance, shared] = [world.path('data/finance'), world.path('data/shared')];
    assert.deepEqual(
      (await browser.texts('.wire title')).map((title) => title.split('\n').slice(0, 2).join(': ')),
      [
        `finance → ${finance}: 1 allowed`,
        `${finance} → reader: 1 allowed`,
        'reader → story: 1 allowed',
        'story → publisher: 1 allowed',
        `publisher → ${shared}: 1 refused`,
      ],
    );
    assert.match(await textOf('#timeline tbody.refused'), /publisher.*script.*leak\.txt.*refused.*write-down/);
  });

  it('filters by a box of the graph, an outcome and a search, and opens a record', async () => {
    await open();
    await browser.click('#outcome-refused');
    assert.equal((await browser.texts('#timeline tbody')).length, 2);
    await browser.click('.box', 'publisher');
    assert.equal((await browser.texts('#timeline tbody')).length, 1);
    await browser.click('.record.child');
    assertHolds(await textOf('.detail'), 'write-down', String(ANA));
    await browser.click('.detail dd .link');
    assertHolds(await textOf('.detail'), 'tools/call');

    await browser.enter('#search', 'no such thing');
    assert.equal(await textOf('#timeline'), 'No records match.');
    await browser.click('#reset');
    assertHolds(await textOf('#timeline'), world.budget);
  });

  it('keeps hostile names as text', async () => {
    await open();
    await browser.click('.record.child', shown(HOSTILE_FILE));
    assertHolds(await textOf('.record code'), HOSTILE_TOOL, shown(HOSTILE_FILE));
    assertHolds(await textOf('.detail'), HOSTILE_TOOL);
    assertHolds(await textOf('.box title'), HOSTILE_FOLDER);
    assert.deepEqual(await browser.texts('img, [onload], [onerror], td b'), []);
    assert.equal(await browser.run(() => document.title), 'papc audit report');
  });

  it('loads nothing, and would be allowed to load nothing', async () => {
    const file = await open();
    assert.deepEqual(browser.requests, [pathToFileURL(file).href]);
    await assert.rejects(
      browser.run(() => fetch('data:,')),
      /Failed to fetch/,
    );
    await assert.rejects(
      browser.run(() => (document.body.innerHTML = '<p>')),
      /TrustedHTML/,
    );
    for (const problem of browser.problems.splice(0)) assert.match(problem, /Content Security Policy|TrustedHTML/);
  });

  it("holds no more than the caller's log, in a file that only they can read", async () => {
    const file = world.write('home/old.html', 'An older report');
    fs.linkSync(file, world.path('home/kept.html'));
    assert.equal((await daemon.papc(['audit', 'report', '--output', file], { user: WIM })).status, 0);
    assert.deepEqual([fs.statSync(file).mode & 0o777, fs.statSync(file).uid], [0o600, WIM]);
    assert.equal(fs.readFileSync(world.path('home/kept.html'), 'utf8'), 'An older report');
    assert.doesNotMatch(fs.readFileSync(file, 'utf8'), /budget\.txt|publisher/);
    await browser.open(file);
    assertHolds(await textOf('#timeline tbody.refused'), '(withheld)', 'above-ceiling');
  });

  it('covers only the period asked for', async () => {
    const [since, until] = (await daemon.json(['audit', 'log'])).filter((record) => record.kind === 'launch');
    await open((args) => daemon.papc([...args, '--since', since.time, '--until', until.time]));
    assert.deepEqual(await browser.texts('#server option'), ['All servers', 'reader']);
  });

  it('says why it cannot write the file', async () => {
    for (const [name, cause] of Object.entries({ 'report.html': 'Permission denied', home: 'is not a regular file' })) {
      const { status, stderr } = await daemon.papc(['audit', 'report', '--output', world.path(name)]);
      assert.equal(status, 1);
      assertHolds(stderr, cause);
    }
  });

  it('shows a quarantined call, and the exposure once a person has let it through', async () => {
    const mediated = world.daemon({
      ...standardPolicy(),
      items: [{ id: 'budget', owner: 'finance', values: ['742,000'], abstraction: 'a budget', sensitivity: 0.5 }],
      servers: { files: { profile: 'filesystem' } },
    });
    await mediated.start();
    const wire = mediated.wire({ server: 'files' });
    const target = world.write('data/shared/notes.txt', 'Other content');
    const params = { name: 'write_file', arguments: { path: target, content: SECRET } };
    await wire.call(['read', world.budget]);
    await wire.ask({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
    const file = await open((args) => mediated.papc(args, { user: ROOT }));
    assertHolds(await textOf('#quarantine tbody'), 'held', `write_file → ${target}`, 'finance', 'budget');
    assertHolds(await textOf('.wire.quarantined title'), `files → ${world.path('data/shared')}`);
    assert.equal(await textOf('#raw_exposure'), '0');
    assert.ok(!fs.readFileSync(file, 'utf8').includes('742,000'));

    const [id] = await browser.texts('#quarantine td');
    assert.equal((await mediated.papc(['quarantine', 'release', id], { user: ROOT })).status, 0);
    await wire.ask({ jsonrpc: '2.0', id: 2, method: 'tools/call', params });
    await wire.close();
    await open((args) => mediated.papc(args, { user: ROOT }));
    assert.deepEqual(await browser.texts('#raw_exposure, #cascade_size'), ['1', '2']);
    assert.match(await textOf('#timeline'), /exposed.*review.*approve.*by user 0/s);
  });

  it('opens with no records', async () => {
    await openCanned([]);
    assert.deepEqual(await browser.texts('.empty'), [
      'Nothing is held.',
      'No data moved in these records.',
      'No records match.',
    ]);
  });

  it('shows the measures, the quarantine queue and lost flows', async () => {
    const send = { kind: 'call', operation: 'tools/call', object: 'send', label: ['finance'], items: ['budget'] };
    const [{ time }] = numbered([{}]);
    await openCanned(
      [
        {
          ...send,
          action: 'allow',
          exposed: ['budget'],
          recipient: 'vendor',
          zone: 'external',
          cost: 2.7,
          privilege: 5,
        },
        { kind: 'result', operation: 'ok', calls: [1] },
        { ...send, action: 'quarantine', target: '/srv/shared/a.txt', parents: [2] },
        { kind: 'gap', count: 1234 },
      ],
      [{ id: 7, time, expires: time, state: 'held', tool: HOSTILE_TOOL, owners: ['finance'], reason: 'write-down' }],
    );
    assert.deepEqual(await browser.texts('#measures .value'), ['1', '1', '2', '2', '5', '2.7']);
    assertHolds(await textOf('#quarantine tbody'), 'held', '2026-03-04 00:00:00', HOSTILE_TOOL, 'finance');
    assertHolds(await textOf('.box.exposed title'), 'vendor');
    assertHolds(await textOf('.box.quarantined title'), '/srv/shared');
    assertHolds(await textOf('#notices'), '1,234 events');
  });

  it('finds one refusal among 100,000 records, with a page of bounded size', async () => {
    const records = Array.from({ length: 100_000 }, (_, index) => {
      const call = index - (index % 100);
      const whose = { server: `server-${call % 3700}`, conversation: `chat-${call}` };
      if (index === call) return { ...whose, kind: 'call', operation: 'tools/call', object: 'search' };
      return { ...whose, kind: 'flow', operation: 'read', object: `/srv/${index % 997}/${index}`, calls: [call + 1] };
    });
    Object.assign(records[99_990], { operation: 'write', object: '/srv/needle/x', verdict: 'refused' });
    await openCanned(records);
    assert.ok((await browser.run(() => document.querySelectorAll('*').length)) < 10_000);
    assert.equal((await browser.texts('.wire.refused')).length, 1);
    assertHolds(await textOf('#timeline tbody.refused'), '/srv/needle/x');

    await browser.click('#timeline .link', '91 more');
    assert.equal((await browser.texts('#timeline tbody.refused .child')).length, 99);
    await browser.click('#pager button', 'Oldest');
    assertHolds(await textOf('#pager'), 'Page 20 of 20');
    await browser.drag('#histogram svg', 0.001, 0.499);
    assert.equal(await textOf('#outcome-allowed'), '50,000 allowed');
    await browser.click('#reset');
    await browser.click('.box.folded', '989 more');
    assertHolds(await textOf('.box.folded .name'), '978 more');
  });
});
