// The daemon's life, conversations, `papc exec` and the audit, from the command line.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { ANA, ROOT, SECRET, SUITE_PATIENCE, WIM, World } from './harness.mjs';
import { assertHolds, eventually, processesWith, standardPolicy, textOf } from './harness.mjs';

describe('papc', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  let files = 0;
  const sharedFile = () => world.path(`data/shared/${++files}`);
  const canWriteShared = async (on, conversation) =>
    (await on.exec(['touch', sharedFile()], { conversation })).status === 0;

  function assertFails({ status, stderr }, expected, ...parts) {
    assert.equal(status, expected, stderr);
    assertHolds(stderr, ...parts);
  }

  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
  });
  after(() => world.close());

  describe('daemon', () => {
    const stops = {
      SIGTERM: (own) => own.stop(),
      'kill -9 of the warden': (own) => own.stop('SIGKILL'),
      'kill -9 of the mediator': async (own) => process.kill((await own.json(['status']))[0].mediator_pid, 'SIGKILL'),
    };
    for (const [how, stop] of Object.entries(stops)) {
      it(`ends its servers, and keeps labels and the audit, on ${how}`, async () => {
        const own = await world.daemon().start();
        const marker = `${sharedFile()}-marker`;
        const wire = own.wire({ command: [...world.fixture('scripted.mjs'), marker] });
        await wire.call(['linger', marker], ['read', world.budget]);
        await stop(own);
        assert.equal(await wire.child.ended, 125);
        assertHolds(wire.stderr, 'the daemon has stopped');
        await eventually(() => processesWith(marker).length + processesWith(own.state).length === 0);
        assert.equal(await own.stop(), { SIGTERM: 0, 'kill -9 of the warden': 'SIGKILL' }[how] ?? 1);

        await own.start();
        assert.ok((await own.audit(wire.conversation)).some((record) => record.object === world.budget));
        const refused = await own.exec(['touch', sharedFile()], { conversation: wire.conversation });
        assertFails(refused, 1, 'papc refused', world.budget);
        assert.ok(await canWriteShared(own, 'another'));
      });
    }

    it('leaves nothing after a clean stop', async () => {
      const own = await world.daemon().start();
      await own.wire().call();
      assert.ok(fs.existsSync(own.cgroup()));
      assert.equal(await own.stop(), 0);
      assert.deepEqual(
        [own.socket, own.cgroup()].filter((path) => fs.existsSync(path)),
        [],
      );
      assert.deepEqual(processesWith(own.state), []);
      assert.ok(!fs.readFileSync('/proc/self/mountinfo', 'utf8').includes(world.path('data')));
      assertFails(await own.papc(['status']), 1, 'cannot reach the daemon');
      assertFails(await own.exec(['true']), 125, 'cannot reach the daemon');
    });

    it('runs beside another, but not on its socket or state', async () => {
      const other = await world.daemon().start();
      const wire = daemon.wire();
      await other.raise(wire.conversation);
      assert.ok(await canWriteShared(daemon, wire.conversation));
      const start = (socket, state) =>
        world.complete(['papc', 'daemon', '--policy', other.policy, '--socket', socket, '--state', state], {
          user: ROOT,
        });
      assertFails(await start(other.socket, world.path('spare.state')), 1, 'another daemon is listening');
      assertFails(await start(world.path('spare.sock'), other.state), 1, 'another daemon is using');
      assert.ok(!(await canWriteShared(other, wire.conversation)));
      await other.stop();
      assert.equal(textOf(await wire.call(['read', world.budget])), SECRET);
    });

    it('will not start without an owner that a conversation holds', async () => {
      const own = await world.daemon().start();
      await own.raise('kept');
      await own.stop();
      own.setPolicy({ version: 1, owners: {}, principals: { writer: { users: [ANA] } }, places: [] });
      await assert.rejects(own.start(), /"kept".*"finance", an owner that the policy no longer has/);
      assert.equal(await own.stop(), 1);
      own.setPolicy(standardPolicy());
      assert.deepEqual(await (await own.start()).label('kept'), ['finance']);
    });

    it('needs root', async () => {
      assertFails(await daemon.papc(['daemon', '--policy', daemon.policy]), 1, 'needs root');
    });
  });

  describe('principals', () => {
    it("are only the user's own", async () => {
      assertFails(await daemon.exec(['true'], { user: WIM }), 125, 'may not act as "analyst"');
      assertFails(await daemon.exec(['true'], { user: 61003 }), 125, 'no principal is bound to user 61003');
    });

    it('need naming only when the user has several', async () => {
      const command = [...daemon.command(['exec']), '--', 'id', '-u'];
      assert.equal((await world.complete(command, { user: WIM })).stdout, `${WIM}\n`);
      assertFails(await world.complete(command), 125, '--as: analyst, writer');
    });

    it('cannot join a conversation above their clearance', async () => {
      await daemon.raise('above');
      assertFails(await daemon.exec(['true'], { as: 'writer', conversation: 'above' }), 125, '"writer" is not cleared');
    });
  });

  describe('conversation', () => {
    it('keeps its label when the server and its client start again', async () => {
      const first = daemon.wire();
      await first.call(['read', world.budget]);
      assert.equal(await first.close(), 0);
      const second = daemon.wire({ conversation: first.conversation });
      assertHolds(textOf(await second.call(['write', sharedFile(), SECRET])), 'papc refused', world.budget);
    });

    it('is listed and ended by its user and by root alone', async () => {
      const wire = daemon.wire();
      const { conversation } = wire;
      await wire.call(['read', world.budget]);
      const listed = (await daemon.json(['conversation', 'list'])).find((entry) => entry.conversation === conversation);
      assert.deepEqual(listed, { conversation, uid: ANA, label: ['finance'], servers: ['scripted'] });
      assert.deepEqual(await daemon.label(conversation, { user: WIM }), []);
      assert.deepEqual(await daemon.label(conversation, { user: ROOT }), ['finance']);

      const end = ['conversation', 'end', conversation, '--user', `${ANA}`];
      assertFails(await daemon.papc(end, { user: WIM }), 1, 'only root');
      assertFails(await daemon.papc(end.slice(0, 3), { user: WIM }), 1, 'no conversation');
      assertHolds((await daemon.papc(end.slice(0, 3))).stdout, 'Clear the chat');
      assert.equal(await wire.child.ended, 125);
      assert.ok(await canWriteShared(daemon, conversation));

      await daemon.raise(conversation);
      assert.equal((await daemon.papc(end, { user: ROOT })).status, 0);
      assert.deepEqual(await daemon.label(conversation), []);
    });

    it('is inherited by a nested exec, with the label and the principal', async () => {
      const nested = (command, as) => daemon.wrap(command, { as, conversation: 'elsewhere' }).join(' ');
      const file = sharedFile();
      const down = `cat ${world.budget} >/dev/null; ${nested(['touch', file])}`;
      assertFails(await daemon.exec(['sh', '-c', down]), 1, 'papc refused');
      const up = `${nested(['cat', world.budget])} && touch ${file}`;
      assertFails(await daemon.exec(['sh', '-c', up], { conversation: 'outer' }), 1, 'papc refused');
      assert.ok(!fs.existsSync(file));
      assert.deepEqual([await daemon.label('outer'), await daemon.label('elsewhere')], [['finance'], []]);
      assertFails(await daemon.exec(['sh', '-c', nested(['true'])], { as: 'writer' }), 125, 'may not act as');
    });

    it('is inherited by a nested run', async () => {
      const wire = daemon.wire({ command: daemon.wrap(world.fixture('scripted.mjs'), { server: 'inner' }) });
      assert.equal(textOf(await wire.call(['read', world.budget])), SECRET);
      assert.deepEqual(await daemon.label(wire.conversation), ['finance']);
      assert.equal(await wire.close(), 0);
    });

    it('cannot be ended, nor the audit read, from inside', async () => {
      await daemon.raise('inside');
      for (const args of [
        ['conversation', 'end', 'inside'],
        ['audit', 'log'],
      ]) {
        assertFails(await daemon.exec(daemon.command(args), { conversation: 'inside' }), 1, 'only run and exec');
      }
      assert.deepEqual(await daemon.label('inside'), ['finance']);
    });
  });

  describe('exec', () => {
    // Runs `script` outside papc, with "$@" standing for `command` inside it.
    const shell = (script, command, options) =>
      world.complete([
        'sh',
        '-c',
        script,
        'sh',
        ...daemon.wrap(command, { conversation: world.newConversation(), ...options }),
      ]);

    it("gives the command's exit status", async () => {
      assert.equal((await daemon.exec(['sh', '-c', 'exit 42'])).status, 42);
      assert.equal((await daemon.exec(['sh', '-c', 'kill -KILL $$'])).status, 137);
      assertFails(await daemon.exec([world.path('missing')]), 127, 'cannot run');
      assertFails(await daemon.exec([world.write('data/shared/text', '')]), 126, 'cannot run');
      assertFails(await daemon.exec([]), 2, 'a command');
    });

    for (const signal of ['TERM', 'INT', 'HUP', 'QUIT']) {
      it(`passes SIG${signal} on`, async () => {
        const script = `trap 'exit 7' ${signal}; echo ready; while :; do sleep 0.1; done`;
        const child = world.spawn(daemon.wrap(['sh', '-c', script], { conversation: world.newConversation() }));
        await once(child.stdout, 'data');
        child.kill(`SIG${signal}`);
        assert.equal(await child.ended, 7);
      });
    }

    it('passes arguments and the environment byte for byte', async () => {
      const words = ['', ' a  b ', '[a,b]', '--', '--socket', '-h', '"\'\\\n', '$HOME', 'é🙂'];
      assert.equal((await daemon.exec(['printf', '%s|', ...words])).stdout, `${words.join('|')}|`);
      const stray = await shell(`V=$(printf '\\376') "$@" "$(printf '\\377')"`, ['sh', '-c', 'printf %s "$V$0"']);
      assert.deepEqual([...stray.bytes], [0xfe, 0xff]);
    });

    it('carries bytes through pipes, and passes a closed one back', async () => {
      const input = randomBytes(3 << 20);
      assert.ok((await daemon.exec(['cat'], { input })).bytes.equals(input));
      assert.equal((await shell('echo piped | "$@" | cat', ['cat'])).stdout, 'piped\n');
      assert.equal((await shell('"$@" | head -n 1', ['yes'])).stdout, 'y\n');
      assert.equal((await shell('"$@" 2>&1', ['sh', '-c', 'echo 1; echo 2 >&2; echo 3'])).stdout, '1\n2\n3\n');
    });

    it('obeys the place of a file that its output goes to', async () => {
      const [low, high] = [sharedFile(), world.path('data/finance/copy')];
      assertFails(await shell(`"$@" >${low}`, ['cat', world.budget]), 1, 'output goes to a lower file');
      assert.equal(fs.readFileSync(low, 'utf8'), '');
      await shell(`"$@" 2>${low}`, ['sh', '-c', `cat ${world.budget} >&2`]);
      assert.match(fs.readFileSync(low, 'utf8'), /^papc: stderr is withheld.*\n$/);
      assert.equal((await shell(`"$@" >${high}`, ['cat', world.budget])).status, 0);
      assert.equal(fs.readFileSync(high, 'utf8'), SECRET);
    });

    it('obeys the place of a file that its input comes from', async () => {
      const file = sharedFile();
      assertFails(await shell(`"$@" <${world.budget}`, ['tee', file]), 1, 'papc refused');
      assert.ok(!fs.existsSync(file));
      const uncleared = await shell(`"$@" <${world.budget}`, ['cat'], { as: 'writer' });
      assert.deepEqual([uncleared.status, uncleared.stdout], [125, '']);
    });

    it('fails when its output cannot be written', async () => {
      assertFails(await shell('"$@" >/dev/full', ['echo', 'lost']), 125, 'No space left on device');
    });
  });

  describe('audit log', () => {
    it("shows a user's records to that user and to root alone", async () => {
      await daemon.raise('private');
      const count = async (user) => (await daemon.audit('private', { user })).length;
      assert.ok((await count(ANA)) > 0);
      assert.deepEqual([await count(ROOT), await count(WIM)], [await count(ANA), 0]);
    });

    it('withholds the names that a server chose from a caller who is no longer cleared', async () => {
      const own = await world.daemon().start();
      await own.exec(['sh', '-c', `cat ${world.budget}; touch data/shared/spelled-742000`]);
      await own.stop();
      const policy = standardPolicy();
      policy.principals.analyst.clearance = ['hr'];
      own.setPolicy(policy);
      const log = own.log;
      await own.start();
      const { stdout } = await own.papc(['audit', 'log']);
      assertHolds(stdout, '(withheld)');
      assert.ok(!(stdout + log).includes('spelled'));
      assertHolds((await own.papc(['audit', 'log'], { user: ROOT })).stdout, 'spelled-742000');
    });

    it('prints terminal escapes in names as text', async () => {
      const name = 'a\x1b[2J\n\u202eb';
      const wire = daemon.wire();
      const steps = [['write', world.path('data/shared', name), '']];
      await wire.ask({ jsonrpc: '2.0', id: 1, method: name, params: { name, arguments: { steps } } });
      const { stdout } = await daemon.papc(['audit', 'log']);
      const shown = 'a\\u001b[2J\\u000a\\u202eb';
      assertHolds(stdout, `${shown} ${shown}`, `shared/${shown}`);
      assert.doesNotMatch(stdout, /[\x1b\u202e]/);
    });

    it('prints every record of an audit that is many pages long', async () => {
      const wire = daemon.wire();
      const ids = Array.from({ length: 1500 }, (_, id) => id);
      for (const id of ids) wire.send({ jsonrpc: '2.0', id, method: 'ping' });
      for (const id of ids) assert.equal((await wire.next()).id, id);
      const results = (await daemon.audit(wire.conversation)).filter((record) => record.kind === 'result');
      assert.equal(new Set(results.map((record) => record.calls[0])).size, ids.length);
    });
  });

  describe('policy check', () => {
    const check = (file) => daemon.papc(['policy', 'check', file]);

    it('counts what a sound policy holds', async () => {
      assertHolds((await check(daemon.policy)).stdout, 'is valid: 2 owners, 2 principals, 3 places');
    });

    it('gives the place, the cause and the remedy of a fault', async () => {
      const text = '{"version": 1, "owners": {}, "principals": {},\n "places": [{"path": "a", "writeable": true}]}';
      assertFails(await check(world.write('bad.json', text)), 1, 'bad.json:2:27:', '"writeable"', '"writable"?');
      assertFails(await check(world.path('absent.json')), 1, 'absent.json', 'No such file');
    });
  });
});
