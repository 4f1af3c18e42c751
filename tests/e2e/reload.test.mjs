// `papc policy reload`, and what the daemon tells a service manager.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { ANA, ROOT, SECRET, SUITE_PATIENCE, WIM, World } from './harness.mjs';
import { assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';
import { scripted } from './wire.mjs';

const AS_ROOT = { user: ROOT };

describe('policy reload', { timeout: SUITE_PATIENCE }, () => {
  let world;
  let daemon;
  let policy;
  let shells = [];

  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
  });
  after(() => world.close());

  // Changes the policy file, and returns what the reload did.
  async function reload(change = () => {}) {
    change(policy);
    daemon.setPolicy(policy);
    const [outcome] = await daemon.json(['policy', 'reload'], AS_ROOT);
    return outcome;
  }

  // Each test starts from the standard policy, with nothing running.
  function check(name, body) {
    it(name, async () => {
      policy = standardPolicy();
      await reload();
      try {
        await body();
      } finally {
        for (const { child } of shells) child.stdin.end();
        await Promise.all(shells.map(({ child }) => child.ended));
        shells = [];
        for (const { conversation, uid } of await daemon.json(['conversation', 'list'], AS_ROOT))
          await daemon.papc(['conversation', 'end', conversation, '--user', String(uid)], AS_ROOT);
      }
    });
  }

  // A shell in a compartment. run() gives a command's output, or "refused".
  async function shell(options) {
    const wire = daemon.wire({ command: ['bash'], server: null, ...options });
    shells.push(wire);
    wire.run = (command) => {
      wire.send(`if { ${command}; } >/tmp/out 2>/dev/null; then echo "$(</tmp/out)"; else echo refused; fi`);
      return wire.line();
    };
    await wire.run('true');
    return wire;
  }

  const conversations = (servers) => servers.map(({ conversation }) => conversation).sort();

  async function assertEnded(outcome, wires, reason) {
    assert.deepEqual(conversations(outcome.ended), conversations(wires));
    for (const server of outcome.ended) assertHolds(server.reason, reason);
    for (const wire of wires) {
      assert.equal(await wire.child.ended, 125);
      assertHolds(wire.stderr, 'a reload of the policy has ended the server', reason);
    }
  }

  async function assertNotReloaded(change, ...causes) {
    const changed = structuredClone(policy);
    change(changed);
    daemon.setPolicy(changed);
    const { status, stderr } = await daemon.papc(['policy', 'reload'], AS_ROOT);
    assert.equal(status, 1);
    assertHolds(stderr, 'the old one stays in force', ...causes);
  }

  function dropHr(changed) {
    delete changed.owners.hr;
    changed.principals.analyst.clearance = ['finance'];
    changed.places = changed.places.filter(({ label }) => !label?.includes('hr'));
  }

  check('is for root alone, outside any compartment', async () => {
    assertHolds((await daemon.papc(['policy', 'reload'])).stderr, 'only root');
    await reload(({ principals }) => principals.writer.users.push(ROOT));
    const inside = await daemon.exec(daemon.command(['policy', 'reload']), { as: 'writer', ...AS_ROOT });
    assertHolds(inside.stderr, 'inside a compartment');
  });

  check('changes nothing for a bad file, and names each fault', async () => {
    const writer = await shell({ as: 'writer' });
    const spoil = (changed) => {
      changed.places[0].label = [];
      changed.places[1].label = ['legal'];
      changed.peers = [{ adress: 'x' }];
    };
    await assertNotReloaded(spoil, `${daemon.policy}:1:`, 'unknown owner "legal"', '"adress"');
    assert.equal(await writer.run(`cat ${world.budget}`), 'refused');
    assert.equal((await daemon.json(['audit', 'log', '--kind', 'reload'], AS_ROOT)).at(-1).verdict, 'refused');
    await reload(({ places }) => (places[0] = { path: 'data/finance' }));
    assert.equal(await writer.run(`cat ${world.budget}`), SECRET);
  });

  check('drops an owner only once nothing holds its data', async () => {
    const file = world.write('data/hr/pay.txt', 'pay');
    const reader = await shell();
    reader.send(`cat ${file} >/dev/null`);
    await eventually(async () => (await daemon.audit(reader.conversation)).some(({ kind }) => kind === 'raise'));
    await assertNotReloaded(dropHr, 'drops the owner "hr"', 'has a server that holds its data');
    await reader.run('true');
    const conversation = ['--conversation', reader.conversation];
    await assertNotReloaded(dropHr, `papc conversation end ${reader.conversation} --user ${ANA}`);

    const [{ quarantine }] = await daemon.json(['mediate', '--as', 'analyst', ...conversation], { input: 'pay' });
    const mailbox = (...options) => {
      const child = world.spawn(daemon.command(['mailbox', '--as', 'analyst', ...options]));
      return (name, args) => {
        child.stdin.end(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } })}\n`);
        child.stdout.resume();
        return child.ended;
      };
    };
    await mailbox(...conversation)('send', { to: 'analyst', text: 'pay' });
    await daemon.papc(['conversation', 'end', reader.conversation]);
    await assertNotReloaded(dropHr, `papc quarantine drop ${quarantine}`);
    await daemon.papc(['quarantine', 'drop', String(quarantine)]);
    await assertNotReloaded(dropHr, 'the mailbox of "analyst"');
    await mailbox(...conversation)('receive', {});
    await daemon.papc(['conversation', 'end', reader.conversation]);
    await reload(dropHr);
    assertHolds((await daemon.papc(['grant', 'hr'], AS_ROOT)).stderr, 'no owner "hr". It has: finance\n');
  });

  check('keeps labels and calls in flight through additions and a new order', async () => {
    await reload((changed) => (changed.servers = { scripted: { profile: 'memory' } }));
    const wire = daemon.wire();
    const leak = world.path('data/hr/leak.txt');
    assert.equal(textOf(await wire.call(['read', world.budget])), SECRET);
    assert.equal(textOf(await wire.call(['say', 'Project Heron'])), 'Project Heron');
    const answer = wire.call(['await', world.path('go')], ['read', world.write('data/finance/name', 'Project Heron')]);

    const outcome = await reload((changed) => {
      changed.owners = { legal: {}, hr: {}, finance: changed.owners.finance };
      changed.principals = { counsel: { users: [WIM], clearance: ['legal'] }, ...Object.fromEntries(Object.entries(changed.principals).reverse()) };
      changed.places.reverse();
      changed.peers = [{ address: '127.0.0.1:9', label: ['legal'] }];
      changed.items = [{ id: 'heron', owner: 'legal', values: ['Project Heron'], abstraction: 'a project' }];
      changed.servers = { git: { profile: 'git' }, ...changed.servers };
    });
    assert.deepEqual([outcome.ended, outcome.renewed], [[], []]);
    world.write('go', '');
    assert.equal((await answer).content[0].text, 'a project');
    assertHolds(textOf(await wire.call(['write', leak, 'x'])), 'holds data of finance');
    assert.deepEqual(await daemon.label(wire.conversation), ['finance']);
    assert.equal((await daemon.audit(wire.conversation)).at(-1).principal, 'analyst');

    const changed = await reload(({ servers }) => (servers.scripted.profile = 'git'));
    await assertEnded(changed, [wire], '"servers"');
  });

  check('judges a call that waits through it by the new policy', async () => {
    // A call waits at most 5 s for a lower one, so an attempt that takes longer is repeated.
    const { wire, ids } = await eventually(async () => {
      const attempt = daemon.wire();
      const gate = `go-${attempt.conversation}`;
      await attempt.call(['say', 'started']);
      attempt.send(scripted('lower', [['await', world.path(gate)]]));
      await daemon.raise(attempt.conversation);
      const start = performance.now();
      attempt.send(scripted('waiting', [['write', world.write('data/finance/said', ''), 'Project Heron']]));
      await reload((changed) => {
        changed.owners.legal = {};
        changed.items = [{ id: 'heron', owner: 'legal', values: ['Project Heron'], abstraction: 'a project' }];
      });
      world.write(gate, '');
      const order = [(await attempt.next()).id, (await attempt.next()).id];
      if (performance.now() - start < 5000) return { wire: attempt, ids: order };
      await attempt.close();
      await reload((changed) => delete changed.items);
      return false;
    });
    assert.deepEqual(ids, ['lower', 'waiting']);
    assert.equal(fs.readFileSync(world.path('data/finance/said'), 'utf8'), 'a project');
    await wire.close();
  });

  check('has a running server take on new places', async () => {
    const writer = await shell({ as: 'writer' });
    const [fresh, later] = [world.path('data/unlisted/new.txt'), world.path('data/later/plan.txt')];
    assert.equal(await writer.run(`echo x >${fresh}`), 'refused');
    const outcome = await reload(({ places }) =>
      places.push({ path: 'data/unlisted', writable: true }, { path: 'data/later', label: ['hr'] }),
    );
    assert.deepEqual([outcome.ended, conversations(outcome.renewed)], [[], [writer.conversation]]);
    world.write('data/later/plan.txt', 'plan');
    assert.equal(await writer.run(`echo x >${fresh} && cat ${fresh}`), 'x');
    assert.equal(await writer.run(`cat ${later}`), 'refused');
    const records = await daemon.audit(writer.conversation);
    assert.ok(records.some(({ kind, operation }) => kind === 'reload' && operation === 'renew'));
  });

  check('ends only the servers that have opened a file that gains a label', async () => {
    const file = world.write('data/shared/keys/.env', 'KEY=1');
    const [reader, holder, mover, idle] = await Promise.all([shell(), shell(), shell(), shell()]);
    assert.equal(await mover.run(`cat ${world.write('data/shared/old/.env', 'KEY=2')}`), 'KEY=2');
    fs.chmodSync(world.path('data/shared/old'), 0o777);
    assert.equal(await mover.run(`mv ${world.path('data/shared/old')} ${world.path('data/shared/moved')}`), '');
    assert.equal(await reader.run(`cat ${file}`), 'KEY=1');
    assert.equal(await holder.run(`exec 3<${file}`), '');
    assert.equal(await idle.run(`cat ${world.write('data/shared/readme', 'hello')}`), 'hello');
    const outcome = await reload(({ places }) =>
      places.push({ path: 'data/shared/keys', label: ['hr'] }, { path: 'data/shared/moved/.env', label: ['hr'] }),
    );
    await assertEnded(outcome, [reader, holder, mover], 'which has gained a label');
    assert.equal(await idle.run(`cat ${file}`), 'KEY=1');
    assert.deepEqual(await daemon.label(idle.conversation), ['hr']);
  });

  check('ends a server that may have read, unrecorded, a file that gains a label', async () => {
    const file = world.write('data/notes/a.txt', 'note');
    const [clean, raised] = await Promise.all([shell(), shell()]);
    assert.equal(await clean.run(`cat ${file}`), 'note');
    await raised.run(`cat ${world.budget}`);
    assert.deepEqual((await reload(({ places }) => places.push({ path: 'data/notes' }))).ended, []);
    const outcome = await reload(({ places }) => (places.at(-1).label = ['finance']));
    await assertEnded(outcome, [clean], 'it may have opened');
    assert.equal(await raised.run(`cat ${file}`), 'note');
  });

  check('ends only the servers that have opened a place that turns read-only', async () => {
    const file = world.write('data/shared/log', '');
    const output = fs.openSync(world.write('data/shared/output', ''), 'w');
    const redirected = world.spawn(daemon.wrap(['sh', '-c', 'echo; exec cat'], { conversation: 'to-file' }), { stdio: ['pipe', output, 'ignore'] });
    const [holder, idle] = await Promise.all([shell(), shell(), eventually(() => fs.fstatSync(output).size)]);
    assert.equal(await holder.run(`exec 3>>${file}`), '');
    const outcome = await reload(({ places }) => (places[2].writable = false));
    assert.deepEqual(conversations(outcome.ended), [holder.conversation, 'to-file']);
    assert.deepEqual(await Promise.all([holder.child.ended, redirected.ended]), [125, 125]);
    assert.equal(await idle.run(`echo x >>${file}`), 'refused');
    fs.closeSync(output);
  });

  check('holds running servers to their principals', async () => {
    const [raised, clean, other] = await Promise.all([shell(), shell(), shell({ as: 'writer', user: WIM })]);
    await raised.run(`cat ${world.budget}`);
    const outcome = await reload(({ principals }) => (principals.analyst.clearance = ['hr']));
    await assertEnded(outcome, [raised], 'no longer cleared');
    assert.deepEqual(conversations(outcome.renewed), [clean.conversation]);
    assert.equal(await clean.run(`cat ${world.budget}`), 'refused');
    await reload(({ principals }) => principals.analyst.clearance.push('finance'));
    assert.equal(await clean.run(`cat ${world.budget}`), SECRET);
    await assertEnded(await reload(({ principals }) => (principals.writer.users = [ANA])), [other], 'may no longer act');
    await assertEnded(await reload(({ principals }) => delete principals.analyst), [clean], 'its principal is gone');
  });

  check('resets the connections that it forbids, and no others', async () => {
    const echo = () => net.createServer((socket) => socket.on('error', () => {}).pipe(socket)).listen(0, '127.0.0.1');
    const listeners = [echo(), echo(), echo()];
    await Promise.all(listeners.map((listener) => once(listener, 'listening')));
    const ports = listeners.map((listener) => listener.address().port);
    try {
      const client = await shell();
      const connect = (i) => client.run(`exec ${i + 3}<>/dev/tcp/127.0.0.1/${ports[i]}`);
      const ping = (i) => client.run(`(echo ping >&${i + 3}) && head -n1 <&${i + 3}`);
      assert.equal(await connect(0), 'refused');
      await reload((changed) => (changed.peers = ports.map((port) => ({ address: `127.0.0.1:${port}` }))));
      for (const i of [0, 1, 2]) assert.deepEqual([await connect(i), await ping(i)], ['', 'ping']);
      const outcome = await reload(({ peers }) => {
        peers.pop();
        peers[1].label = ['hr'];
      });
      assertHolds(outcome.renewed[0].reason, 'reset');
      assert.deepEqual([await ping(0), await ping(1), await ping(2)], ['ping', 'refused', 'refused']);

      const pins = () => client.run(`grep -c localhost /etc/hosts`);
      const unpinned = Number(await pins());
      assert.deepEqual((await reload(({ peers }) => peers.push({ address: `localhost:${ports[2]}` }))).ended, []);
      assert.ok(Number(await pins()) > unpinned);
      assert.deepEqual([await connect(2), await ping(2)], ['', 'ping']);
      await reload(({ peers }) => peers.pop());
      assert.equal(Number(await pins()), unpinned);
    } finally {
      for (const listener of listeners) listener.close();
    }
  });

  check('ends a server that is connected to a Unix socket whose rules change', async () => {
    const address = world.path('service.sock');
    const listener = net.createServer((socket) => socket.resume()).listen({ path: address, writableAll: true });
    try {
      await reload((changed) => (changed.peers = [{ address: `unix:${address}` }]));
      const [client, idle] = await Promise.all([shell(), shell()]);
      assert.equal(await client.run(`socat -u /dev/null UNIX-CONNECT:${address}`), '');
      await assertEnded(await reload(({ peers }) => peers.pop()), [client], address);
      assert.equal(await idle.run(`socat -u /dev/null UNIX-CONNECT:${address}`), 'refused');
    } finally {
      listener.close();
    }
  });

  check('reads new values, and closes their file', async () => {
    const values = world.write('data/values.txt', 'first-secret\n');
    const writer = await shell({ as: 'writer' });
    const item = { id: 'key', owner: 'hr', values_from: values, abstraction: 'a key' };
    assert.deepEqual((await reload((changed) => (changed.items = [item]))).ended, []);
    assert.equal(await writer.run(`cat ${values}`), 'refused');
    world.write('data/values.txt', 'second-secret\n');
    const both = `printf '%s-secret ' first second`;
    assert.equal(await writer.run(both), 'a key second-secret ');
    await reload();
    assert.equal(await writer.run(both), 'first-secret a key ');
  });

  check('takes requests in turn, starts servers meanwhile, and keeps no descriptors', async () => {
    const running = await shell();
    const [{ warden_pid, mediator_pid }] = await daemon.json(['status']);
    const descriptors = () => [warden_pid, mediator_pid].map((pid) => fs.readdirSync(`/proc/${pid}/fd`).length);
    const round = async () => {
      await reload(({ places }) => (places[1].screen = !places[1].screen));
      const results = await Promise.all(Array.from({ length: 4 }, () => daemon.papc(['policy', 'reload'], AS_ROOT)));
      assert.deepEqual(results.map(({ status }) => status), [0, 0, 0, 0]);
    };
    await round();
    const before = descriptors();
    for (let i = 0; i < 3; ++i) await round();
    await eventually(() => descriptors().every((count, i) => count <= before[i]));
    const [, ...launches] = await Promise.all([round(), ...Array.from({ length: 6 }, () => daemon.exec(['echo', 'x']))]);
    assert.deepEqual(new Set(launches.map(({ stdout }) => stdout)), new Set(['x\n']));
    assert.equal(await running.run('echo alive'), 'alive');
  });

  it('tells a service manager when it is ready, and when it stops', async () => {
    const address = world.path('notify.sock');
    const manager = spawn('socat', ['-u', `UNIX-RECV:${address}`, 'STDOUT']);
    const told = manager.stdout.setEncoding('utf8')[Symbol.asyncIterator]();
    await eventually(() => fs.existsSync(address));
    const other = world.daemon();
    const command = other.command(['daemon', '--policy', other.policy, '--state', other.state]);
    const child = world.spawn(command, { ...AS_ROOT, env: { NOTIFY_SOCKET: address } });
    try {
      assert.equal((await told.next()).value, 'READY=1');
      assert.equal((await other.papc(['status'])).status, 0);
      child.kill();
      assert.equal((await told.next()).value, 'STOPPING=1');
      assert.equal(await child.ended, 0);
    } finally {
      child.kill();
      manager.kill();
    }
  });
});
