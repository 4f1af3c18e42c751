// A whole agent under `papc exec`, on a terminal.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { after, before, describe, it } from 'node:test';

import { SECRET, SUITE_PATIENCE, World, assertHolds, eventually, standardPolicy } from './harness.mjs';

const quoted = (words) => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');

// A person's terminal, with a shell script running on it.
class Screen {
  text = '';
  #read = 0;

  constructor(world, script) {
    const session = `stty rows 30 cols 100; tty; ${script}`;
    this.child = world.spawn(['script', '--quiet', '--return', '--command', session, '/dev/null']);
    this.child.stdout.on('data', (text) => (this.text += text));
  }

  type(keys) {
    this.child.stdin.write(keys);
  }

  // The next match of `pattern`.
  async next(pattern) {
    const match = await eventually(() => pattern.exec(this.text.slice(this.#read)));
    this.#read += match.index + match[0].length;
    return match[1];
  }

  async answer() {
    return JSON.parse(await this.next(/=> (.*)\r\n/));
  }

  ask(line) {
    this.type(`${line}\r`);
    return this.answer();
  }
}

describe('an agent on a terminal', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, sites, model, site;
  before(async () => {
    world = new World();
    sites = [0, 1].map(() => http.createServer((request, reply) => reply.end('heard')).listen(0, '127.0.0.1'));
    await Promise.all(sites.map((server) => once(server, 'listening')));
    [model, site] = sites.map((server) => `127.0.0.1:${server.address().port}`);
    const policy = standardPolicy();
    policy.owners.finance.approvers = ['analyst'];
    policy.peers = [{ address: model, accepts: ['finance'] }, { address: site }];
    policy.servers = { files: {} };
    policy.items = [{ id: 'code', owner: 'hr', values: ['ORCHID-7731'], abstraction: 'a code' }];
    daemon = await world.daemon(policy).start();
  });
  after(async () => {
    for (const server of sites) server.close().closeAllConnections();
    await world.close();
  });

  const confined = (command, options) => quoted(daemon.wrap(command, { conversation: world.newConversation(), ...options }));
  const agent = () => [...world.fixture('agent.mjs'), world.papc, daemon.socket, ...world.getFilesystemCommand(), world.path('data')];
  const call = (name, args) => `call ${JSON.stringify({ name, arguments: args })}`;

  it('has its own terminal, with the size and keys of the real one', async () => {
    const screen = new Screen(world, `stty -g; ${confined(agent())}; echo "status $?"; stty -g`);
    const device = await screen.next(/(\/dev\/\S+)\r\n/);
    const modes = await screen.next(/(.*)\r\n/);
    assert.equal(await screen.answer(), 'ready');
    assert.equal(await screen.ask('sizx\x7fe'), '30 by 100');
    execFileSync('stty', ['-F', device, 'cols', '61']);
    assert.equal(await screen.answer(), 'resized to 30 by 61');
    assert.equal(await screen.ask('shell tty </dev/tty; ls /dev/pts'), '0 /dev/tty\n0\nptmx\n');
    screen.type('quit 7\r');
    assert.equal(await screen.next(/status (\d+)\r\n/), '7');
    assert.equal(await screen.next(/(.*)\r\n/), modes);
    await screen.child.ended;
  });

  it('runs a shell with job control, where Ctrl-C ends only the job', async () => {
    const screen = new Screen(world, confined(['bash', '--norc', '-i']));
    screen.type("sh -c 'echo $((6 * 7)) started; exec sleep 600'\r");
    await screen.next(/42 started/);
    screen.type('\x03');
    await screen.next(/\^C[^]*\$ $/);
    screen.type('echo "job gave $?"; exit 3\r');
    assert.equal(await screen.next(/job gave (\d+)/), '130');
    assert.equal(await screen.child.ended, 3);
  });

  it('has items replaced on its terminal as anywhere else', async () => {
    const note = world.write('data/shared/note', 'It is ORCHID-7731');
    for (const [as, shown] of [['analyst', 'ORCHID-7731'], ['writer', 'a code']]) {
      const screen = new Screen(world, confined(['cat', note], { as }));
      await screen.child.ended;
      assertHolds(screen.text, `It is ${shown}`);
    }
  });

  it('keeps its model, and loses lower places and peers, once it has read a secret', async () => {
    const [byShell, byServer] = ['by-shell', 'by-server'].map((name) => world.path('data/shared', name));
    const work = async (script) => {
      const screen = new Screen(world, script);
      await screen.answer();
      assert.equal(await screen.ask(`post http://${site}`), 'heard');
      assertHolds(await screen.ask(`shell cat ${world.budget}`), SECRET);
      await screen.ask(`shell base64 ${world.budget} >${byShell}`);
      const posts = [await screen.ask(`post http://${model}`), await screen.ask(`post http://${site}`)];
      return { screen, posts };
    };
    const bare = await work(quoted(agent()));
    bare.screen.type('quit 0\r');
    await bare.screen.child.ended;
    assert.deepEqual(bare.posts, ['heard', 'heard']);
    fs.rmSync(byShell);

    const { screen, posts } = await work(confined(agent(), { conversation: 'agent' }));
    assert.deepEqual(posts, ['heard', 'cut off']);
    assertHolds(await screen.ask(call('write_file', { path: byServer, content: btoa(SECRET) })), '"isError":true');
    assert.ok(!fs.existsSync(byShell) && !fs.existsSync(byServer));
    const listed = await daemon.json(['conversation', 'list']);
    assert.deepEqual(listed.find(({ conversation }) => conversation === 'agent').servers, ['exec', 'files']);
    assert.ok(!listed.some(({ conversation }) => conversation === 'other'));

    for (const command of ['conversation end agent', 'quarantine release 1', 'grant finance', 'lease restore agent', 'policy reload'])
      assertHolds(await screen.ask(`shell papc ${command} --socket ${daemon.socket}`), 'accepts only run and exec');
    assert.deepEqual(await daemon.label('agent'), ['finance']);
    screen.type('quit 0\r');
    await screen.child.ended;
  });

  it("is raised by what its servers show it", async () => {
    const screen = new Screen(world, confined(agent()));
    await screen.answer();
    assert.equal(await screen.ask(`shell touch ${world.path('data/shared/before')}`), '0 ');
    assertHolds(await screen.ask(call('read_text_file', { path: world.budget })), SECRET);
    assertHolds(await screen.ask(`shell touch ${world.path('data/shared/after')}`), 'Permission denied');
    screen.type('quit 0\r');
    await screen.child.ended;
  });
});
