// `papc daemon --observe` and `papc policy draft`. An enforcing daemon with the same policy is the control.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { ROOT, SECRET, SUITE_PATIENCE, World } from './harness.mjs';
import { assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';

const AS_ROOT = { user: ROOT };
const NOTICE = 'NOT ENFORCING';

describe('daemon --observe', { timeout: SUITE_PATIENCE }, () => {
  let world;
  let observer;
  let enforcer;
  let listeners;
  let listed;
  let unlisted;
  let received = '';

  function policy() {
    const standard = standardPolicy();
    standard.principals.writer.users.push(ROOT);
    standard.places.push({ path: 'data/manual' }, { path: 'data/shared/.env', label: ['hr'], writable: true });
    return {
      ...standard,
      peers: [{ address: `127.0.0.1:${listed}` }],
      items: [{ id: 'heron', owner: 'finance', values: ['Project Heron'], abstraction: 'a project' }],
      servers: { notes: { profile: { tools: { script: { channel: 'workspace', effect: 'append', target: ['/path'] } } } } },
    };
  }

  function observing(daemon) {
    const command = daemon.command.bind(daemon);
    daemon.command = (args) => command(args[0] === 'daemon' ? [...args, '--observe'] : args);
    return daemon;
  }

  before(async () => {
    world = new World();
    const collect = (socket) => socket.on('error', () => {}).on('data', (text) => (received += text));
    listeners = [0, 0].map((port) => net.createServer(collect).listen(port, '127.0.0.1'));
    listeners.push(net.createServer(collect).listen({ path: world.path('service.sock'), writableAll: true }));
    await Promise.all(listeners.map((listener) => once(listener, 'listening')));
    [listed, unlisted] = listeners.map((listener) => listener.address().port);
    world.write('data/manual/page', 'text');
    world.write('data/shared/.env', 'KEY=1');
    [observer, enforcer] = await Promise.all([observing(world.daemon(policy())).start(), world.daemon(policy()).start()]);
  });
  after(() => {
    for (const listener of listeners) listener.close();
    return world.close();
  });

  async function attempt(daemon, script, options) {
    const conversation = world.newConversation();
    const result = await daemon.exec(['bash', '-ec', script], { conversation, cwd: world.path('data'), ...options });
    return { ...result, conversation, records: await daemon.audit(conversation, AS_ROOT) };
  }

  // What enforcement refuses for `reason` succeeds, and is recorded for the same reason.
  function letsThrough(name, reason, script, { as, verify } = {}) {
    it(`lets through ${name}`, async () => {
      received = '';
      const refused = await attempt(enforcer, script(), { as });
      const expected = refused.records.find((record) => record.verdict === 'refused' && record.reason === reason);
      assert.ok(expected, refused.stderr);
      assert.deepEqual([expected.observing, expected.would], [false, '']);

      const seen = await attempt(observer, script(), { as });
      assert.equal(seen.status, 0, seen.stderr);
      assert.match(seen.stderr, new RegExp(`^papc: ${NOTICE}[^\n]*\n$`));
      const record = seen.records.find(({ would, object }) => would === 'refuse' && object === expected.object);
      assert.deepEqual([record?.reason, record.verdict, record.label], [reason, 'allowed', expected.label]);
      assert.ok(seen.records.every(({ observing }) => observing));
      await verify?.(seen);
    });
  }

  const holds = (file, text) => () => assert.equal(fs.readFileSync(world.path('data', file), 'utf8'), text);
  const arrives = (text) => () => eventually(() => received.includes(text));

  letsThrough('a write-down', 'write-down', () => 'x=$(<finance/budget.txt); printf %s "$x" >shared/leak', { verify: holds('shared/leak', SECRET) });
  letsThrough('an unlisted write', 'unlisted', () => 'printf x >unlisted/out', { verify: holds('unlisted/out', 'x') });
  letsThrough('a read-only write', 'read-only', () => 'printf x >>manual/page', { verify: holds('manual/page', 'textx') });
  letsThrough('a raise while a file is held', 'held-file', () => 'exec 3>shared/held; x=$(<finance/budget.txt); printf %s "$x" >&3', { verify: holds('shared/held', SECRET) });
  letsThrough('the replacing of a place', 'cross-label', () => 'printf new >shared/next; mv shared/next shared/.env', { verify: holds('shared/.env', 'new') });
  letsThrough('a read above the ceiling, which still raises', 'above-ceiling', () => 'cat finance/budget.txt', {
    as: 'writer',
    async verify({ stdout, conversation, records }) {
      assert.equal(stdout, SECRET);
      assert.deepEqual(await observer.label(conversation), ['finance']);
      assert.ok(records.some(({ kind, would }) => kind === 'result' && would === 'safe-view'));
      assert.equal((await observer.exec(['true'], { as: 'writer', conversation })).status, 0);
      const launch = (await observer.audit(conversation)).find(({ kind, would }) => kind === 'launch' && would);
      assert.equal(launch.reason, 'above-ceiling');
    },
  });
  letsThrough('a connection to a lower peer', 'write-down', () => `x=$(<finance/budget.txt); echo "$x" >/dev/tcp/127.0.0.1/${listed}`, { verify: arrives(SECRET) });
  letsThrough('an unlisted service', 'host-service', () => `echo hello >/dev/tcp/127.0.0.1/${unlisted}`, { verify: arrives('hello') });
  letsThrough('an unlisted Unix socket', 'host-service', () => `echo local | socat -u - UNIX-CONNECT:${world.path('service.sock')}`, { verify: arrives('local') });

  it('leaves open a connection that a raise would cut', async () => {
    received = '';
    const { records } = await attempt(observer, `exec 3>/dev/tcp/127.0.0.1/${listed}; x=$(<finance/budget.txt); sleep 0.1; echo "$x" >&3`);
    await arrives(SECRET)();
    assert.ok(records.some(({ operation, reason, would }) => operation === 'send' && reason === 'write-down' && would));
  });

  it('lets a server be reached from outside, and drafts its listener', async () => {
    const serve = `const server = net.createServer((s) => s.pipe(process.stdout) && server.close()).listen(4100, '127.0.0.1')`;
    const server = observer.exec(['node', '-e', serve]);
    await eventually(() => once(net.connect(4100, '127.0.0.1').end('visit'), 'finish').catch(() => false));
    assert.equal((await server).stdout, 'visit');
    assertHolds((await observer.papc(['policy', 'draft'], AS_ROOT)).stdout, '{ "address": "127.0.0.1:4100", "listen": true }');
  });

  it('lets output go to a lower file, and input come from a higher one', async () => {
    for (const daemon of [enforcer, observer]) {
      const stdio = [fs.openSync(world.budget), fs.openSync(world.write('data/shared/output', ''), 'w'), 'ignore'];
      const conversation = world.newConversation();
      const status = await world.spawn(daemon.wrap(['cat'], { conversation }), { stdio }).ended;
      stdio.slice(0, 2).forEach((file) => fs.closeSync(file));
      const recorded = (await daemon.audit(conversation)).some(({ would, reason }) => would && reason === 'write-down');
      const outcome = [status, fs.readFileSync(world.path('data/shared/output'), 'utf8'), recorded];
      assert.deepEqual(outcome, daemon === observer ? [0, SECRET, true] : [125, '', false]);
    }
  });

  it('keeps its own files, its cgroups and the filtered calls closed, even to root', async () => {
    const scripts = [
      `cat ${observer.policy}`,
      `echo >>${observer.policy}`,
      `rm ${observer.policy}`,
      `ln ${observer.policy} finance/link`,
      `ls ${observer.state}`,
      `mv ${world.root} ${world.root}.moved`,
      `: >>${observer.cgroup()}/cgroup.procs`,
      'unshare --user true',
    ];
    for (const script of scripts)
      assert.notEqual((await attempt(observer, script, { as: 'writer', ...AS_ROOT })).status, 0, script);
    assert.equal((await attempt(observer, `echo >${world.path('other')}`, { as: 'writer', ...AS_ROOT })).status, 0);
  });

  it('passes on the messages that it would replace or withhold', async () => {
    const file = world.write('data/shared/name', 'Project Heron');
    const outcomes = await Promise.all([enforcer, observer].map(async (daemon) => {
      const writer = daemon.wire({ as: 'writer' });
      const shown = textOf(await writer.call(['read', file]));
      const analyst = daemon.wire({ server: 'notes' });
      await analyst.call(['read', world.budget]);
      const args = { path: world.path('data/shared/note'), steps: [['say', 'it ran']] };
      const sent = await analyst.ask({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'script', arguments: args } });
      const conversation = ['--as', 'analyst', '--conversation', analyst.conversation];
      const [answer] = await daemon.json(['mediate', ...conversation], { input: SECRET });
      await Promise.all([writer.close(), analyst.close()]);
      const records = [...(await daemon.audit(writer.conversation, AS_ROOT)), ...(await daemon.audit(analyst.conversation))];
      const decisions = records
        .filter(({ kind, action, would }) => ['call', 'result'].includes(kind) && (would || action !== 'allow'))
        .map(({ kind, action, would, reason }) => [kind, would || action, reason]);
      const held = (await daemon.json(['quarantine', 'list'])).length;
      return { texts: [shown, textOf(sent.result), answer.text], decisions, held, records };
    }));
    const [enforced, observed] = outcomes;
    assert.deepEqual(observed.texts, ['Project Heron', 'it ran', SECRET]);
    for (const [i, text] of enforced.texts.entries()) assert.ok(!text.includes(observed.texts[i]), text);
    assert.deepEqual(observed.decisions, enforced.decisions);
    assert.deepEqual([observed.decisions.length, observed.held, enforced.held], [3, 0, 2]);
    assert.deepEqual(observed.records.find(({ would }) => would).exposed, ['heron']);
  });

  it('says everywhere that it is not enforcing', async () => {
    const outputs = async (daemon) => {
      const run = async (...args) => (await daemon.papc(args, AS_ROOT)).stdout;
      const exported = (format) => run('audit', 'export', '--format', format);
      await run('audit', 'report', '--output', world.path('report.html'));
      const page = JSON.parse(/<script[^>]*id="data"[^>]*>(.*?)<\/script>/s.exec(fs.readFileSync(world.path('report.html'), 'utf8'))[1]);
      return [
        daemon.log.includes(NOTICE),
        (await run('status')).includes(NOTICE),
        (await run('status', '--json')).includes('"enforcing":false'),
        (await run('metrics')).includes('papc_enforcing 0\n'),
        (await run('metrics')).includes('papc_observed_total{reason="write-down"}'),
        (await run('audit', 'log')).includes('NOT ENFORCED, would refuse: write-down'),
        (await run('audit', 'why')).includes('NOT ENFORCED'),
        (await run('audit', 'log', '--verdict', 'observed')) !== '',
        (await exported('jsonl')).includes('"observing":true'),
        (await exported('ocsf')).includes('"status_code":"observed"'),
        (await exported('prov')).includes('"papc:observing":true'),
        (await exported('dot')).includes('was not enforcing'),
        page.values.includes('observed'),
      ];
    };
    assert.deepEqual(await outputs(observer), Array(13).fill(true));
    assert.deepEqual(await outputs(enforcer), Array(13).fill(false));
    assert.equal((await observer.json(['audit', 'verify'], AS_ROOT))[0].intact, true);
  });

  it('drafts a policy under which the clean work passes, and the leaks do not', async () => {
    const daemon = await observing(world.daemon()).start();
    const original = `// Kept as it is.\n${JSON.stringify(standardPolicy(), null, 2)}\n`;
    fs.writeFileSync(daemon.policy, original);
    for (const folder of ['build', 'dump', 'odd']) fs.chmodSync(fs.mkdirSync(world.path('data', folder), { recursive: true }), 0o777);
    const clean = `mkdir -p build/a; touch build/a/x 'build/a/"y' build/z; echo hi >/dev/tcp/127.0.0.1/${unlisted}`;
    const leaks = ['shared/copy', 'dump/copy'].map((file) => `x=$(<finance/budget.txt); echo "$x" >${file}`);
    for (const script of [clean, ...leaks, `mkdir 'odd/a*' $'odd/b\\n"}, {"path": "x'`])
      assert.equal((await attempt(daemon, script)).status, 0);

    const { stdout: draft, stderr } = await daemon.papc(['policy', 'draft'], AS_ROOT);
    assertHolds(draft || stderr, '// Kept as it is.');
    for (const folder of ['shared', 'dump'])
      assertHolds(draft, `//   write-down: analyst, holding [finance]: create in ${world.path('data', folder)} []`);
    const { places, peers, ...rest } = JSON.parse(draft.replace(/^\s*\/\/.*$/gm, ''));
    assert.deepEqual(places.shift(), { path: world.path('data/build'), writable: true });
    assert.deepEqual(peers, [{ address: `127.0.0.1:${unlisted}` }]);
    assert.deepEqual({ ...rest, places }, standardPolicy());

    fs.writeFileSync(daemon.policy, draft);
    assert.equal((await daemon.papc(['policy', 'check', daemon.policy])).status, 0);
    assertHolds((await daemon.papc(['policy', 'draft'], AS_ROOT)).stdout, '0 place(s) and 0 peer(s)');
    fs.writeFileSync(enforcer.policy, draft);
    await enforcer.json(['policy', 'reload'], AS_ROOT);
    assert.equal((await attempt(enforcer, clean)).status, 0);
    for (const script of leaks) assert.notEqual((await attempt(enforcer, script)).status, 0);

    // Labelled since it was observed, the folder must not get an unlabelled place inside it.
    const labelled = standardPolicy();
    labelled.places.push({ path: 'data', label: ['hr'] });
    const file = world.write('labelled.json', JSON.stringify(labelled));
    assertHolds((await daemon.papc(['policy', 'draft', file], AS_ROOT)).stdout, '0 place(s) and 1 peer(s)');
  });
});
