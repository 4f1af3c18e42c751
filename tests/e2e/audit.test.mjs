// The audit's store, from the command line: its filters, chains, verification and metrics, and what it survives.
//
//   PAPC_KILL_ROUNDS  how many times the daemon is killed (default: 20)
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import fs from 'node:fs';
import readline from 'node:readline';
import { after, before, describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { ANA, ROOT, SUITE_PATIENCE, WIM, World } from './harness.mjs';
import { assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';
import { Wire, scripted } from './wire.mjs';

const KILL_ROUNDS = Number(process.env.PAPC_KILL_ROUNDS ?? 20);
const AS_ROOT = { user: ROOT };

const call = (name, ...steps) => ({ ...scripted(1), params: { name, arguments: { steps } } });
const total = (records) => records.reduce((sum, record) => sum + record.count, 0);
const log = (daemon, args, options) => daemon.json(['audit', 'log', ...args], options);
const verify = async (daemon, ...args) => (await daemon.json(['audit', 'verify', ...args], AS_ROOT))[0];

// The daemon, started with more options.
function withOptions(daemon, ...options) {
  const command = daemon.command.bind(daemon);
  daemon.command = (args) => command(args[0] === 'daemon' ? [...args, ...options] : args);
  return daemon;
}

describe('the audit', { timeout: SUITE_PATIENCE + KILL_ROUNDS * 10_000 }, () => {
  let world, disk;

  before(() => {
    world = new World();
    disk = `${world.root}-disk`;
    fs.mkdirSync(disk);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=64m', 'tmpfs', disk]);
  });
  after(async () => {
    await world.close();
    execFileSync('umount', [disk]);
    fs.rmdirSync(disk);
  });

  describe('of a leak that crosses two conversations and a restart', () => {
    let daemon, copy, leak;
    const step = ({ kind, operation, object, server }) => `${server} ${kind} ${operation} ${object}`.trim();
    const why = async (args, options) => (await daemon.json(['audit', 'why', ...args], options)).map(step);
    const toTheCopy = () => [
      `reader flow read ${world.budget}`,
      `reader raise server ${world.budget}`,
      'reader raise conversation',
      'copier raise server',
      `copier flow write ${copy}`,
    ];
    const toTheLabel = () => [
      ...toTheCopy(),
      `exec flow read ${copy}`,
      `exec raise server ${copy}`,
      'exec raise conversation',
    ];

    before(async () => {
      copy = world.write('data/finance/copy.txt', '');
      leak = world.write('data/shared/leak.txt', '');
      daemon = await world.daemon().start();
      const [reader, copier] = ['reader', 'copier'].map((server) => daemon.wire({ server, conversation: 'first' }));
      await copier.call(['say', 'started']);
      await reader.ask(call('fetch', ['read', world.budget]));
      await copier.ask(call('save', ['write', copy, 'a copy']));
      await Promise.all([reader.close(), copier.close()]);
      await daemon.stop();
      await daemon.start();
      await daemon.raise('second', copy);
      const publisher = daemon.wire({ server: 'publisher', conversation: 'second' });
      await publisher.call(['say', 'started']);
      await daemon.exec(['bash', '-c', 'echo >/dev/tcp/127.0.0.1/9'], { as: 'writer', conversation: 'third' });
      await publisher.ask(call('publish', ['write', leak, 'a leak']));
      await publisher.close();
    });

    it('gives each record its parents', async () => {
      const records = await log(daemon, ['--conversation', 'second']);
      const [write] = await log(daemon, ['--path', copy, '--server', 'copier']);
      records.forEach(({ parents, operation, object }, index) => {
        const written = operation === 'read' && object === copy ? [write.id] : [];
        assert.deepEqual(parents, index === 0 ? [] : [records[index - 1].id, ...written]);
      });
      assert.ok(records.some((record) => record.parents.includes(write.id)));
    });

    it('filters by each field', async () => {
      const all = await log(daemon, []);
      const middle = all[all.length >> 1];
      const cases = [
        [['--after', `${middle.id}`], (record) => record.id > middle.id],
        [['--since', middle.time], (record) => record.time >= middle.time],
        [['--until', middle.time], (record) => record.time < middle.time],
        [['--owner', 'finance'], (record) => [...record.label, ...record.object_label].includes('finance')],
        [['--principal', 'writer'], (record) => record.principal === 'writer'],
        [['--conversation', 'first'], (record) => record.conversation === 'first'],
        [['--server', 'copier'], (record) => record.server === 'copier'],
        [['--path', 'data/finance/'], (record) => record.object.startsWith(world.path('data/finance/'))],
        [['--peer', '127.0.0.1'], (record) => record.object === '127.0.0.1:9'],
        [['--kind', 'raise'], (record) => record.kind === 'raise'],
        [
          ['--verdict', 'refused', '--conversation', 'second'],
          (record) => record.verdict === 'refused' && record.conversation === 'second',
        ],
      ];
      for (const [args, wanted] of cases) {
        const found = await log(daemon, args);
        assert.deepEqual(found, all.filter(wanted), args.join(' '));
        assert.ok(found.length > 0 && found.length < all.length, args.join(' '));
      }
      assert.deepEqual(await log(daemon, ['--since', '1d', '--user', `${ANA}`], AS_ROOT), all);
      assert.deepEqual(await log(daemon, ['--until', '2001-02-03']), []);
      assert.deepEqual(await log(daemon, ['--user', `${ANA}`], { user: WIM }), []);
    });

    it('names the fault in a bad option', async () => {
      for (const [args, text] of [
        [['log', '--since', 'yesterday'], '15m'],
        [['log', '--until', '2027-02-30'], 'is not a time'],
        [['log', '--kind', 'flows'], 'launch, exit'],
        [['why', '999999'], 'no record 999999'],
        [['why', '1', '--owner', 'hr'], 'excludes'],
        [['verify', '--head', ''], 'is not a head'],
      ]) {
        const { status, stderr } = await daemon.papc(['audit', ...args], AS_ROOT);
        assert.notEqual(status, 0, args.join(' '));
        assertHolds(stderr, text);
      }
    });

    it("prints a flow's tool, process, object and labels, aligned and coloured only on a terminal", async () => {
      const args = ['audit', 'log', '--verdict', 'refused'];
      const script = ['script', '-qec', daemon.command(args).join(' '), '/dev/null'];
      const onTerminal = async (env) => (await world.complete(script, { env })).stdout;
      const { stdout } = await daemon.papc(args);
      assert.match(stdout, /publisher {2}write \S+leak.txt \[\] {2}by \S+ \(\d+\) at \[finance\] in publish {2}REF/);
      assertHolds(await onTerminal({}), '\x1b[31mREFUSED: write-down\x1b[0m');
      const plain = await onTerminal({ NO_COLOR: '1' });
      assert.ok(!(stdout + plain).includes('\x1b'));
      const columnOf = (text) => plain.split('\n').find((line) => line.includes(text)).indexOf(text);
      assert.equal(columnOf(leak), columnOf('127.0.0.1:9'));
    });

    it('traces a refusal, a label and a file back to the first read', async () => {
      const [refusal] = await log(daemon, ['--path', leak]);
      const whole = [...toTheLabel(), 'publisher launch', `publisher flow write ${leak}`];
      assert.deepEqual(await why([]), whole);
      assert.deepEqual(await why([`${refusal.id}`]), whole);
      assert.deepEqual(await why(['--conversation', 'second']), toTheLabel());
      assert.deepEqual(await why(['--path', copy]), toTheCopy());
      assert.match((await daemon.papc(['audit', 'why'])).stdout, /budget.txt.* in fetch\n[^]*write-down {2}<- #\d+\n$/);
      assertHolds((await daemon.papc(['audit', 'why'], { user: WIM })).stderr, 'no such refusal');
    });

    it("lists all that an owner's data reached", async () => {
      const { stdout } = await daemon.papc(['audit', 'why', '--owner', 'finance']);
      assertHolds(stdout, 'first/analyst/copier', `write ${copy}`, 'second/analyst/publisher', 'released 0 time(s)');
      assert.ok(!stdout.includes(leak) && !stdout.includes('third'));
      assert.deepEqual(await why(['--owner', 'hr']), []);
    });

    it('follows records as they come', async () => {
      const filters = ['--kind', 'launch', '--principal', 'writer'];
      const follower = world.spawn(daemon.command(['audit', 'log', '--follow', ...filters]));
      const lines = readline.createInterface({ input: follower.stdout })[Symbol.asyncIterator]();
      assertHolds((await lines.next()).value, 'third/writer/exec');
      await daemon.exec(['true'], { as: 'writer', conversation: 'later' });
      assertHolds((await lines.next()).value, 'later/writer/exec');
      follower.kill();
      await follower.ended;
    });

    it('gives root metrics that hold no chosen text', async () => {
      const { stdout } = await daemon.papc(['metrics'], AS_ROOT);
      assertHolds(stdout, '\npapc_refusals_total{reason="write-down"} 1\n', '\npapc_audit_recording 1\n');
      assertHolds(stdout, '# TYPE papc_events_total counter\n', 'papc_events_total{kind="call",verdict="allowed"} 2\n');
      const label = '[a-z]+="[\\w.-]+"';
      const valid = new RegExp(`^(# HELP \\w+ .+|# TYPE \\w+ (counter|gauge)|\\w+(\\{${label}(,${label})*\\})? \\d+)$`);
      for (const line of stdout.trimEnd().split('\n')) assert.match(line, valid);
      assert.doesNotMatch(stdout, /publish|leak|second/);
      for (const args of [['metrics'], ['audit', 'verify']]) assertHolds((await daemon.papc(args)).stderr, 'only root');
    });

    it('finds a changed byte, and a store put back to an earlier state', async () => {
      const store = `${daemon.state}/store`;
      const whileStopped = async (change) => {
        await daemon.stop();
        change();
        await daemon.start();
      };
      const fails = async (args, text) => {
        const { status, stdout } = await daemon.papc(['audit', 'verify', ...args], AS_ROOT);
        assert.equal(status, 1, stdout);
        assertHolds(stdout, text);
      };
      const restore = () => {
        fs.rmSync(store, { recursive: true });
        fs.cpSync(world.path('backup'), store, { recursive: true });
      };
      await whileStopped(() => fs.cpSync(store, world.path('backup'), { recursive: true }));
      await daemon.exec(['true']);
      const { head } = await verify(daemon);
      assertHolds((await daemon.papc(['audit', 'verify', '--head', head], AS_ROOT)).stdout, 'intact', `head: ${head}`);

      await whileStopped(restore);
      await fails(['--head', head], 'the tail was cut');
      await whileStopped(() => {
        const bytes = fs.readFileSync(`${store}/audit.db`, 'latin1');
        fs.writeFileSync(`${store}/audit.db`, bytes.replaceAll('leak.txt', 'lean.txt'), 'latin1');
      });
      await fails([], 'was changed');
      await whileStopped(restore);
    });

    it('lets no filter probe text that is withheld', async () => {
      await daemon.stop();
      const policy = standardPolicy();
      policy.principals.analyst.clearance = ['hr'];
      daemon.setPolicy(policy);
      await daemon.start();
      assert.deepEqual(await log(daemon, ['--path', leak]), []);
      const probe = (file) => daemon.papc(['audit', 'why', '--path', file]);
      assert.deepEqual(await probe(copy), await probe(world.path('data/finance/absent.txt')));
      const { stdout } = await daemon.papc(['audit', 'why', `${(await log(daemon, ['--path', leak], AS_ROOT))[0].id}`]);
      assertHolds(stdout, '(withheld)', 'not cleared');
      assert.doesNotMatch(stdout, /\.txt|in publish/);
    });
  });

  it('traces a label through the mailbox, and finds who released it', async () => {
    const policy = standardPolicy();
    policy.principals.auditor = { users: [ANA], clearance: ['finance'] };
    const daemon = await world.daemon(policy).start();
    const mail = async (as, name, args) => {
      const wire = new Wire(world.spawn(daemon.command(['mailbox', '--as', as, '--conversation', as])));
      const { result } = await wire.ask({ ...scripted(1), params: { name, arguments: args } });
      assert.ok(!result.isError, textOf(result));
      await wire.close();
    };
    await daemon.raise('analyst');
    for (const to of ['auditor', 'writer']) await mail('analyst', 'send', { to, text: 'Spend less.' });
    await mail('auditor', 'receive', {});

    const chain = await daemon.json(['audit', 'why', '--conversation', 'auditor']);
    assert.deepEqual(
      chain.map(({ principal, kind }) => `${principal} ${kind}`),
      ['analyst flow', 'analyst raise', 'analyst raise', 'analyst call', 'auditor raise'],
    );
    const { stdout } = await daemon.papc(['audit', 'why', '--owner', 'finance']);
    assert.match(stdout, new RegExp(`analyst/mailbox {2}release abstract .*to writer of \\[finance\\].* user ${ANA}`));
    assertHolds(stdout, 'auditor/auditor/mailbox', 'released 1 time(s)');
  });

  it('retires records by size and by age, and still verifies', async () => {
    const daemon = await withOptions(world.daemon(), '--audit-size', '1MB').start();
    const wire = daemon.wire();
    for (let i = 0; i < 500; ++i) await wire.ask(call('x'.repeat(4000)));
    await wire.close();
    const bySize = await verify(daemon);
    assert.ok(bySize.retired > 0 && bySize.records > 0, JSON.stringify(bySize));

    await daemon.stop();
    await withOptions(daemon, '--audit-days', '0.00001').start();
    await eventually(async () => (await verify(daemon, '--head', bySize.head)).records === 0);
  });

  it('folds repeated flows into counts', async () => {
    const daemon = await world.daemon().start();
    const file = world.write('data/unlisted/repeated', '');
    const attempts = 2000;
    await daemon.exec(['bash', '-c', `for ((i = 0; i < ${attempts}; ++i)); do : >${file}; done 2>&-`]);
    const records = await log(daemon, ['--path', file]);
    assert.equal(total(records) + total(await log(daemon, ['--kind', 'gap'])), attempts);
    assert.ok(records.some((record) => record.count > 1));
  });

  it(`holds every decision that a client saw, after each of ${KILL_ROUNDS} kills`, async () => {
    const daemon = await world.daemon().start();
    const target = world.write('data/shared/killed', '');
    let { head } = await verify(daemon);
    for (let round = 0; round < KILL_ROUNDS; ++round) {
      const [{ warden_pid, mediator_pid }] = await daemon.json(['status']);
      const wire = daemon.wire();
      await wire.call(['read', world.budget]);
      const seen = [];
      const calling = (async () => {
        for (;;) {
          const tool = `tool-${seen.length}`;
          const { result } = await wire.ask(call(tool, seen.length % 2 ? ['write', target, 'leak'] : ['say', 'yes']));
          seen.push({ tool, refused: result.isError === true, explained: result.content.length > 1 });
        }
      })().catch((error) => assertHolds(error.message, 'the connection ended'));
      // Each query forces a save, so that some kills fall inside one.
      const saving = (async () => {
        while ((await daemon.papc(['audit', 'log', '--kind', 'end'])).status === 0);
      })();
      await eventually(() => seen.length >= 2);
      await sleep(randomInt(150));
      const killsWarden = round % 4 === 3;
      process.kill(killsWarden ? warden_pid : mediator_pid, 'SIGKILL');
      await Promise.all([calling, saving]);
      await daemon.stop('SIGKILL');
      await daemon.start();

      const records = await log(daemon, ['--conversation', wire.conversation]);
      const stored = new Set(records.map(({ kind, verdict, tools }) => `${kind} ${verdict} ${tools}`));
      let wardenHasGone = false;
      for (const { tool, refused, explained } of seen) {
        assert.ok(stored.has(`result allowed ${tool}`), `round ${round}: the result of ${tool} is missing`);
        // With no warden to ask, the portable engine fails every write with a bare error, and nothing is decided.
        wardenHasGone ||= killsWarden && refused && !explained;
        const isStored = stored.has(`flow refused ${tool}`);
        assert.equal(isStored, refused && !wardenHasGone, `round ${round}: the refusal in ${tool}`);
      }
      assert.ok(seen[1].explained);
      assert.equal(fs.readFileSync(target, 'utf8'), '');
      ({ head } = await verify(daemon, '--head', head));
    }
  });

  describe('on a full disk', () => {
    let daemon, loud, quiet, caller;
    const fill = () =>
      assert.throws(() => fs.writeFileSync(`${disk}/ballast`, Buffer.alloc(64 << 20)), { code: 'ENOSPC' });
    const makeRoom = async () => {
      fs.rmSync(`${disk}/ballast`);
      await eventually(async () => (await daemon.json(['status']))[0].audit === 'recording');
    };

    before(async () => {
      daemon = world.daemon();
      daemon.state = `${disk}/state`;
      await daemon.start();
      [loud, quiet, caller] = ['loud', 'quiet', 'caller'].map((server) => daemon.wire({ server }));
      await Promise.all([loud, quiet, caller].map((wire) => wire.call(['say', 'started'])));
    });

    it("keeps one compartment's refusal through another's flood, and counts what it drops", async () => {
      const deep = world.path('data/unlisted', ...Array(14).fill('d'.repeat(250)));
      fs.mkdirSync(deep, { recursive: true, mode: 0o777 });
      fill();
      const attempts = 4000;
      for (let i = 0; i < attempts; ++i) await loud.call(['write', `${deep}/${i}`, '']);
      await quiet.call(['write', `${deep}/quiet`, '']);
      await makeRoom();
      await loud.close();

      const flooded = await log(daemon, ['--server', 'loud', '--path', deep]);
      const lost = total(await log(daemon, ['--server', 'loud', '--kind', 'gap']));
      assert.ok(lost > 0);
      assert.equal(total(flooded) + lost, attempts);
      assert.equal((await log(daemon, ['--verdict', 'refused', '--path', `${deep}/quiet`])).length, 1);
    });

    it('refuses calls with the cause once the journal is full, and resumes when there is room', async () => {
      const witness = world.write('data/shared/witness', '');
      fill();
      let passed = 0;
      let result;
      while (!({ result } = await caller.ask(call('x'.repeat(4000)))).result.isError) ++passed;
      assertHolds(textOf(result), 'disk is full', 'Make room');
      assert.ok((await caller.ask(call('y'.repeat(4000), ['write', witness, 'ran']))).result.isError);
      assert.equal(fs.readFileSync(witness, 'utf8'), '');
      assertHolds((await daemon.json(['status']))[0].audit, 'disk is full');
      assertHolds((await daemon.papc(['audit', 'log', '--kind', 'end'])).stderr, 'still in the journal');
      assertHolds((await daemon.papc(['metrics'], AS_ROOT)).stdout, 'papc_audit_recording 0');

      await makeRoom();
      assert.equal(textOf(await caller.call(['say', 'again'])), 'again');
      assert.equal((await log(daemon, ['--server', 'caller', '--kind', 'result'])).length, passed + 2);
      assert.equal((await log(daemon, ['--server', 'caller', '--verdict', 'refused', '--kind', 'call'])).length, 2);
      assert.equal((await verify(daemon)).intact, true);
    });
  });
});
