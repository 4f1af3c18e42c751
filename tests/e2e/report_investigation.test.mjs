// The report's filters, counts, cause chains, address and keyboard access. See browser.mjs for PAPC_SCREENSHOTS.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, afterEach, before, beforeEach, describe, it } from 'node:test';

import { Browser } from './browser.mjs';
import { numbered, papcWith } from './canned_daemon.mjs';
import { ANA, ROOT, SECRET, SUITE_PATIENCE, WIM, World, assertHolds } from './harness.mjs';
import { callTools, createCall, createPolicy, runScenario, startPeers } from './report_scenario.mjs';

describe('investigating with the report', { timeout: SUITE_PATIENCE }, () => {
  let world, peers, daemon, browser, records, rootReport, pagedReport;
  let reportCount = 0;

  // `runCommand` takes the arguments of papc.
  async function writeReport(runCommand, extraArguments = []) {
    const file = world.path(`home/report-${++reportCount}.html`);
    const { status, stderr } = await runCommand(['audit', 'report', '--output', file, ...extraArguments]);
    assert.equal(status, 0, stderr);
    return file;
  }

  const writeUserReport = (user, extraArguments) => writeReport((args) => daemon.papc(args, { user }), extraArguments);
  const writeCannedReport = (fields) => writeReport((args) => papcWith(world, args, numbered(fields)));
  const getText = async (selector) => (await browser.texts(selector)).join('\n');
  const getValue = (id) => browser.run((name) => document.getElementById(name).value, id);
  const getFragment = () => browser.run(() => location.hash);
  const getFocus = () => browser.run(() => document.activeElement.dataset.key ?? document.activeElement.id);
  const findRefusal = (server) => records.find((record) => record.server === server && record.verdict === 'refused');
  const countShown = async () => (await browser.texts('#timeline .record:not(.context)')).length;

  // Whether the first match is wholly inside the window, with nothing over it.
  const isInView = (selector) =>
    browser.run((css) => {
      const element = document.querySelector(css);
      const { left, right, top, bottom } = element.getBoundingClientRect();
      const corners = [document.elementFromPoint(left + 2, top + 2), document.elementFromPoint(right - 2, bottom - 2)];
      return corners.every((corner) => element.contains(corner));
    }, selector);

  async function tabTo(selector) {
    for (let pressCount = 0; pressCount < 40; ++pressCount) {
      await browser.pressKeys('Tab');
      if (await browser.run((css) => document.activeElement.matches(css), selector)) return;
    }
    assert.fail(`40 presses of Tab did not reach ${selector}`);
  }

  before(async () => {
    world = new World();
    peers = await startPeers();
    [daemon, browser] = await Promise.all([
      world.daemon(createPolicy(peers)).start(),
      Browser.start(world.path('browser')),
    ]);
    await runScenario(world, daemon, peers);
    records = await daemon.json(['audit', 'log'], { user: ROOT });
    rootReport = await writeUserReport(ROOT);
    // Record N is at N - 1 seconds after midnight. The first 20 are flows of the call before them.
    const flow = { kind: 'flow', operation: 'read', object: '/srv/file' };
    const call = { kind: 'call', operation: 'tools/call', object: 'search' };
    pagedReport = await writeCannedReport([call, ...Array(20).fill({ ...flow, calls: [1] }), ...Array(179).fill(flow)]);
  });
  beforeEach(() => browser.setViewport(1024, 768));
  afterEach(() => assert.deepEqual(browser.problems, []));
  after(async () => {
    await browser?.close();
    peers?.close();
    await world.close();
  });

  describe('the owner filter', () => {
    it('covers the owners of items in a conversation with no label', async () => {
      await browser.open(rootReport);
      await browser.enter('#conversation', 'pasted');
      await browser.enter('#owner', 'finance');
      assert.deepEqual(await browser.texts('#outcome-released, #outcome-quarantined'), ['1 released', '1 quarantined']);
      for (const title of await browser.texts('.wire title')) assert.match(title, /\nfinance$/);
      await browser.saveScreenshots('owner');
      await browser.enter('#owner', 'hr');
      assert.equal(await getText('#timeline'), 'No records match.');
    });

    it('agrees with audit log --owner', async () => {
      await browser.open(rootReport, '#routine=1');
      for (const owner of ['finance', 'hr']) {
        const logged = await daemon.json(['audit', 'log', '--owner', owner], { user: ROOT });
        assert.equal(
          logged.some((record) => record.conversation === 'pasted'),
          owner === 'finance',
        );
        await browser.enter('#owner', owner);
        assert.equal(parseInt(await getText('#status'), 10), logged.length);
      }
    });
  });

  describe('the cause of a record', () => {
    // Compares the chain of each record that the policy objected to with that of `audit why`, and returns the stops.
    async function compareChains(source, user, file, firstId = 0) {
      const logged = await source.json(['audit', 'log'], { user });
      const objections = logged.filter(({ id, verdict, would }) => id >= firstId && (verdict === 'refused' || would));
      assert.ok(objections.length > 0);
      await browser.open(file);
      const stops = [];
      for (const { id } of objections) {
        const expected = await source.json(['audit', 'why', String(id)], { user });
        await browser.run(
          (record) =>
            new Promise((resolve) => {
              window.addEventListener('popstate', () => resolve(), { once: true });
              location.hash = record;
            }),
          id,
        );
        const actual = await browser.run(() =>
          [...document.querySelectorAll('#chain li')].map((step) => ({
            id: Number(step.dataset.id),
            causes: step.lastChild.textContent.split(' · from ')[1] ?? '',
            hasStop: step.querySelector('.stop') !== null,
          })),
        );
        const formatCauses = (causes) => causes.map((cause) => `#${cause}`).join(', ');
        // The page does not list a chain of the record alone.
        if (expected.length === 1 && !expected[0].stops) expected.pop();
        assert.deepEqual(
          actual,
          expected.map((step) => ({ id: step.id, causes: formatCauses(step.causes), hasStop: step.stops !== '' })),
        );
        assert.notEqual(await getText('#reason'), '');
        stops.push(...(await browser.texts('#chain .stop')));
      }
      return stops;
    }

    it('takes one click, and gives the reason in words', async () => {
      await browser.open(rootReport);
      await browser.enter('#server', 'publisher');
      await browser.click('.record.child', 'write-down');
      assert.equal(await getText('#reason'), 'The server held data of finance, and the destination is unlabelled.');
      const steps = await browser.texts('#chain li');
      assert.equal(steps.length, 5);
      assertHolds(steps[0], 'reader', world.budget);
      assertHolds(steps[2], 'The conversation q3-report gained finance');
      assert.ok(await isInView('#reason'));
      assert.ok(await isInView('.record[aria-current]'));
      await browser.saveScreenshots('cause');
      await browser.setViewport(1720, 1100);
      await browser.saveScreenshots('cause-wide');
    });

    it("is the chain of audit why, which root follows into another user's records", async () => {
      assert.deepEqual(await compareChains(daemon, ROOT, rootReport), []);
    });

    it('stops where audit why stops for a user, and shows nothing of the other user', async () => {
      const file = await writeUserReport(WIM);
      assertHolds((await compareChains(daemon, WIM, file)).join(), "another user's records");
      assert.doesNotMatch(fs.readFileSync(file, 'utf8'), /budget\.txt|salaries|save_summary/);
    });

    it("reaches back before the report's period", async () => {
      const { id, time } = findRefusal('publisher');
      assert.deepEqual(await compareChains(daemon, ANA, await writeUserReport(ANA, ['--since', time]), id), []);
      assert.ok(!(await browser.texts('#server option')).includes('reader'));
    });

    it('is shown for what an observing daemon let through', async () => {
      const observer = world.daemon(createPolicy(peers));
      const getCommand = observer.command.bind(observer);
      observer.command = (args) => getCommand(args[0] === 'daemon' ? [...args, '--observe'] : args);
      await observer.start();
      const leak = createCall('publish', ['write', world.path('data/shared/observed.md'), 'text']);
      const read = (file) => createCall('read_file', ['read', file]);
      const paste = ['write_file', { path: world.path('data/shared/pasted.md'), content: SECRET }];
      const salaries = world.path('data/hr/salaries.csv');
      await callTools(
        observer,
        { server: 'drafts', conversation: 'trial' },
        read(world.budget),
        leak,
        leak,
        read(salaries),
        leak,
      );
      // Reads with equal labels, of which only the second has a last write.
      const written = world.path('data/hr/notes.txt');
      await callTools(observer, { server: 'people' }, createCall('save', ['write', written, 'text']));
      await callTools(
        observer,
        { server: 'drafts', as: 'writer' },
        ...[salaries, salaries, written, salaries].map(read),
      );
      await callTools(observer, { server: 'files', conversation: 'pasted', as: 'writer' }, paste, read(salaries));
      const file = await writeReport((args) => observer.papc(args));
      await compareChains(observer, ANA, file);

      await browser.open(file);
      await browser.saveScreenshots('observed');
      const [observed, exposed] = (await browser.texts('#outcome-observed b, #outcome-exposed b')).map(Number);
      assert.ok(observed >= 4 && exposed >= 1);
      assertHolds(await getText('#notices'), 'not enforcing', `${observed} observed and ${exposed} exposed`);
      assertHolds(await getText('.wire.observed title'), `drafts → ${world.path('data/shared')}`);
      await browser.click('.record.child', 'would refuse: write-down');
      assertHolds(await getText('#reason'), 'data of finance and hr', 'enforcement would have refused it');
      await browser.saveScreenshots('observed-cause');
    });
  });

  describe('the address', () => {
    const getState = () =>
      browser.run(() => ({
        controls: [...document.querySelectorAll('input, select')].map((field) => `${field.value} ${field.checked}`),
        pressed: [...document.querySelectorAll('[aria-pressed="true"]')].map((toggle) => toggle.id),
        text: ['filters', 'timeline', 'pager'].map((id) => document.getElementById(id).innerText),
        wires: [...document.querySelectorAll('.wire title')].map((title) => title.textContent),
        detail: document.querySelector('#detail:not([hidden])')?.innerText,
      }));

    it('holds every filter through Back, Forward, a reload and a new report', async () => {
      await browser.open(rootReport);
      const actions = [
        () => browser.click('#routine'),
        () => browser.enter('#owner', 'finance'),
        () => browser.enter('#user', String(ANA)),
        () => browser.enter('#principal', 'analyst'),
        () => browser.enter('#conversation', 'q3-report'),
        () => browser.enter('#from', records[0].time),
        () => browser.enter('#to', records.at(-1).time),
        () => browser.click('.box', 'publisher'),
        () => browser.enter('#server', 'publisher'),
        () => browser.enter('#search', 'post.md'),
        () => browser.click('#outcome-refused'),
        () => browser.click('.record.child'),
      ];
      const states = [await getState()];
      for (const action of actions) {
        await action();
        states.push(await getState());
        assert.notDeepEqual(states.at(-1), states.at(-2));
      }
      for (const state of states.slice(0, -1).reverse()) {
        await browser.traverseHistory(-1);
        assert.deepEqual(await getState(), state);
      }
      await browser.traverseHistory(actions.length);
      assert.deepEqual(await getState(), states.at(-1));
      await browser.reload();
      assert.deepEqual(await getState(), states.at(-1));

      // The graph of a shorter period has other indexes.
      const fragment = await getFragment();
      const { time } = records.find((record) => record.server === 'mail');
      await browser.open(await writeUserReport(ROOT, ['--since', time]), fragment);
      assert.deepEqual((await getState()).wires, states.at(-1).wires);
    });

    it('makes one history entry of what is typed in a field', async () => {
      await browser.open(rootReport, '#owner=hr');
      for (const text of ['r', 're', 'read']) await browser.enter('#search', text);
      await browser.traverseHistory(-1);
      assert.deepEqual([await getFragment(), await getValue('search')], ['#owner=hr', '']);
    });

    it('opens #ID on its page, also among collapsed rows, and holds the page', async () => {
      await browser.open(pagedReport, '#19');
      assertHolds(await getText('#detail-title'), 'Record #19');
      assertHolds(await getText('#pager'), 'Page 4 of 4');
      assert.ok(await isInView('.record[aria-current]'));
      await browser.click('#detail-close');
      await browser.click('#pager button', 'Newer');
      await browser.reload();
      assertHolds(await getText('#pager'), 'Page 3 of 4');
    });

    it('shows what is wrong with a view that does not fit the report', async () => {
      await browser.open(pagedReport, '#999');
      assertHolds(await getText('#detail'), 'no record #999');
      await browser.open(pagedReport, '#owner=<b>&user=5&outcome=observed&part={"ends&page=-3&from=x&record=__proto__');
      assert.deepEqual([await getValue('owner'), await getValue('user')], ['<b>', '5']);
      assert.deepEqual(await browser.texts('#selections button'), ['× invalid selection in the address', '× observed']);
      await browser.click('#reset');
      assert.equal(await getText('#status'), '200 of 200 records shown');
    });
  });

  describe('the counts', () => {
    it('give a refused read its own line from the owner', async () => {
      await browser.open(rootReport);
      const titles = (await browser.texts('.wire title')).filter((title) => title.startsWith('hr →'));
      assert.deepEqual(
        titles.map((title) => title.split('\n')[1]),
        ['1 allowed', '1 refused'],
      );
    });

    it('match the graph, which also has the refused launch', async () => {
      await browser.open(rootReport, '#outcome=refused');
      const titles = (await browser.texts('.wire title')).filter((title) => !title.startsWith('hr →'));
      assert.equal(titles.length, await countShown());
      assertHolds(titles.join(), 'q3-report → exec');
    });

    it('leave out hidden routine records, and say that they are hidden', async () => {
      const ping = { kind: 'call', operation: 'ping' };
      await browser.open(await writeCannedReport([...Array(6).fill(ping), { kind: 'end', server: 'other' }]));
      await browser.enter('#server', 'files');
      assert.equal(await getText('#outcome-allowed'), '0 allowed');
      assert.equal(await getText('#timeline'), 'Only routine records match: 6 hidden. Show');
      await browser.click('#timeline .link');
      assert.deepEqual([await getText('#outcome-allowed'), await countShown()], ['6 allowed', 6]);
    });

    it('equal the rows, for each line and each outcome', async () => {
      const repeated = { kind: 'flow', operation: 'read', object: '/srv/file', count: 500 };
      const owners = Array.from({ length: 14 }, (_, index) => `owner-${index}`);
      for (const file of [rootReport, await writeCannedReport([{ ...repeated, object_label: owners }])]) {
        await browser.open(file);
        const pairs = await browser.run(() => {
          const activate = (element) => element.dispatchEvent(new MouseEvent('click', { bubbles: true }));
          const select = (selector, getCount) =>
            [...document.querySelectorAll(selector)].map((_, index) => {
              const element = document.querySelectorAll(selector)[index];
              const expected = getCount(element);
              activate(element);
              const rowCount = document.querySelectorAll('.record:not(.context)').length;
              const status = parseInt(document.getElementById('status').textContent, 10);
              activate(document.getElementById('reset'));
              return { actual: [rowCount, status], expected: [expected, expected] };
            });
          return [
            ...select('.wire', (wire) => parseInt(wire.querySelector('title').textContent.split('\n')[1], 10)),
            ...select('#outcomes button', (toggle) => parseInt(toggle.textContent, 10)),
          ];
        });
        assert.ok(pairs.length > 15);
        for (const { actual, expected } of pairs) assert.deepEqual(actual, expected);
      }
    });
  });

  describe('the search and the time range', () => {
    it('find a principal, a pid, a user, an owner, an outcome, and several terms in any order', async () => {
      await browser.open(rootReport);
      const refusal = findRefusal('publisher');
      const isWim = (record) => record.uid === WIM;
      const queries = [
        ['AUDITOR', (record) => record.principal === 'auditor'],
        [`${refusal.pid} flow`, (record) => record.pid === refusal.pid],
        [`${WIM}`, isWim],
        ['post.md  refused publisher', (record) => record === refusal],
        [`"create ${refusal.object}" analyst`, (record) => record === refusal],
        [`#${refusal.id} write-down`, (record) => record === refusal],
        ['finance pasted', (record) => record.conversation === 'pasted' && record.items.length > 0],
      ];
      for (const [query, predicate] of queries) {
        await browser.enter('#search', query);
        assert.ok(records.some(predicate), query);
        assert.equal(await countShown(), records.filter(predicate).length, query);
      }
    });

    it('take From and To at any precision, and include both', async () => {
      await browser.open(pagedReport);
      const ranges = [
        ['2026-03-04 00:01:00', '2026-03-04 00:01:09', 10],
        ['2026-03-04 00:01', '2026-03-04 00:01', 60],
        ['', '2026-03-04', 200],
        [' 2026-03-04T00:03:10.000000Z ', '', 10],
        ['2026-03-04T02:03:10+02:00', '', 10],
      ];
      for (const [from, to, expected] of ranges) {
        await browser.enter('#from', from);
        await browser.enter('#to', to);
        assert.deepEqual(
          [await getText('#outcome-allowed'), await getText('#time-error')],
          [`${expected} allowed`, ''],
        );
      }
      await browser.enter('#to', '2026-03-03');
      assertHolds(await getText('#time-error'), 'earlier than From');
      await browser.enter('#from', '2026-02-30');
      assertHolds(await getText('#time-error'), 'From is ignored');
      await browser.click('#reset');
      await browser.drag('#histogram svg', 0.001, 0.499);
      assert.equal(await getValue('from'), '2026-03-04 00:00:00.000');
      assert.equal(await getText('#outcome-allowed'), '100 allowed');
    });
  });

  describe('the keyboard and a window of 1,024 pixels', () => {
    it('need no horizontal scrolling, and keep the results in view', async () => {
      await browser.open(rootReport);
      await browser.saveScreenshots('overview');
      const overflows = await browser.run(
        () =>
          [...document.querySelectorAll('html, .scroll')].filter((part) => part.scrollWidth > part.clientWidth).length,
      );
      assert.equal(overflows, 0);
      await tabTo('#search');
      await browser.typeText('refused');
      assert.ok(await isInView('.record:not(.context)'));
      assert.ok(await isInView('#search'));
      await browser.saveScreenshots('search');
    });

    it('select a box, a line and a record, and never drop the focus', async () => {
      await browser.open(rootReport);
      await tabTo('.box');
      for (const keys of [['ArrowDown'], ['Home']]) {
        await browser.pressKeys(...keys);
        const selected = await getFocus();
        await browser.pressKeys('Enter');
        assert.equal(await getFocus(), selected);
      }
      assert.match((await browser.texts('#selections button'))[1], /→/);
      await tabTo('.record');
      await browser.pressKeys('ArrowDown');
      const row = await getFocus();
      await browser.pressKeys(' ');
      assert.equal(await getFocus(), 'detail');
      await tabTo('#detail .link');
      await browser.pressKeys('Enter');
      assert.equal(await getFocus(), 'detail');
      await browser.traverseHistory(-1);
      await browser.pressKeys('Escape');
      assert.equal(await getFocus(), row);

      await browser.run(() => document.querySelector('#selections button').focus());
      await browser.pressKeys('Enter', 'Enter');
      assert.deepEqual([await browser.texts('#selections button'), await getFocus()], [[], 'reset']);
    });

    it('set the time range, turn pages and expand a call', async () => {
      await browser.open(pagedReport);
      await tabTo('#to');
      await browser.typeText('2026-03-04 00:02');
      assert.equal(await getText('#outcome-allowed'), '180 allowed');
      await tabTo('[data-key="page-Older"]');
      await browser.pressKeys('Enter', 'Enter', 'Enter', 'Enter');
      assert.equal(await getFocus(), 'page-Older');
      assertHolds(await getText('#pager'), 'Page 4 of 4');
      await browser.run(() => document.querySelector('.record').focus());
      await browser.pressKeys('End', 'Enter');
      assert.equal(await getFocus(), 'record-10');
      assert.equal((await browser.texts('.record.child')).length, 20);
    });
  });

  describe('the states of a report', () => {
    it('include an exposure, with its approval', async () => {
      await browser.open(rootReport);
      await browser.click('#outcome-exposed');
      assert.deepEqual(await browser.texts('#raw_exposure, #outcome-exposed b'), ['1', '1']);
      await browser.click('.record');
      assert.equal(
        await getText('#reason'),
        'A person approved the quarantined message. These items went on raw: budget.',
      );
      assert.match(await getText('#quarantine-history li'), /quarantined\n.*approve by user 0/);
      await browser.saveScreenshots('exposed');
    });

    it('include the quarantine, whose rows open their records', async () => {
      await browser.open(rootReport);
      await browser.click('#quarantine .link');
      assertHolds(await getText('#detail'), 'never overwrites', 'pasted');
    });

    it('include network peers, in both directions', async () => {
      await browser.setViewport(1400, 1150);
      await browser.open(rootReport);
      await browser.saveScreenshots('overview-wide');
      const [ledger, mail] = [peers.ledgerPort, peers.mailPort].map((port) => `127.0.0.1:${port}`);
      assertHolds(
        await getText('.wire title'),
        `finance → ${ledger}\n1 allowed`,
        `${ledger} → ledger\n1 allowed`,
        `ledger → ${ledger}\n1 allowed`,
        `mail → ${mail}\n1 refused`,
      );
      await browser.click('.box', mail);
      assertHolds(await getText('#timeline'), 'send_mail', `connect${mail}`);
    });

    it('include several users, whose conversations may have one name', async () => {
      await browser.open(rootReport, '#conversation=q3-report');
      assertHolds(await getText('#timeline'), `user ${ANA} / q3-report`, `user ${WIM} / q3-report`);
      await browser.click('.box', `${WIM}: auditor`);
      assert.doesNotMatch(await getText('#timeline'), new RegExp(`user ${ANA}`));
      await browser.saveScreenshots('users');
      await browser.enter('#user', String(ANA));
      assert.equal(await getText('#timeline'), 'No records match.');
    });

    it('include a rename, by both of its names, and a recovery of the state', async () => {
      const names = { source: '/srv/finance/old', source_label: ['finance'], object: '/srv/shared/new' };
      const rename = { kind: 'flow', operation: 'rename', ...names, verdict: 'refused', reason: 'cross-label' };
      const recovery = { kind: 'recovery', operation: 'damage', object: 'labels.db' };
      await browser.open(await writeCannedReport([rename, recovery]), '#search=old&owner=finance&record=1');
      assertHolds(await getText('.record'), names.source, names.object);
      assertHolds(await getText('.box title'), '/srv/finance\nfinance · old', '/srv/shared\nnew');
      assert.equal(await getText('#reason'), 'The old name is labelled finance, and the new one unlabelled.');
      await browser.saveScreenshots('rename');
      await browser.click('#notices .link');
      assertHolds(await getText('#timeline'), 'damage labels.db');
    });

    it('include gaps, which are not counted as allowed', async () => {
      const flows = Array(30).fill({ kind: 'flow', operation: 'read', object: '/srv/file' });
      const gaps = [
        { kind: 'gap', count: 1234 },
        { kind: 'gap', operation: 'records', count: 1 },
      ];
      await browser.open(await writeCannedReport([...flows, ...gaps, ...flows.slice(27)]));
      assert.deepEqual(await browser.texts('#outcome-allowed, #outcome-gap'), ['33 allowed', '2 gap']);
      await browser.saveScreenshots('gaps');
      assertHolds(await getText('#notices'), '1,235 events');
      await browser.click('#notices .link');
      assertHolds(await getText('#timeline'), '1,234 flows not recorded', '1 record not recorded');
      assert.equal(await countShown(), 2);
    });
  });
});
