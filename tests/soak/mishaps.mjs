// A daemon on a small disk of its own, and all that befalls it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';

import { benchPolicy, items } from '../bench/common.mjs';
import { ROOT, eventually } from '../e2e/harness.mjs';
import { Connection, promptly } from './agent.mjs';
import { bpfObjectsOf, serversOf } from './holdings.mjs';

// Each variant changes the items. Some also renew the running servers, or end them.
function policyOf(stage, variant) {
  const tools = { post: { channel: 'workspace', effect: 'append', payload: ['/text'], target: ['/path'] } };
  const policy = benchPolicy({
    items: items(1000 + variant),
    peers: [{ address: `127.0.0.1:${stage.port}` }],
    quarantine: { ttl: '5s' },
    servers: { restartable: { profile: { restartable: true, tools }, release_values: [stage.board, variant === 3] } },
  });
  if (variant === 2) policy.places.push({ path: 'data/unlisted', label: ['hr'] });
  return policy;
}

export class Mishaps {
  // Of every daemon so far.
  bpfObjects = new Set();
  #marks = [];
  #marked = 0;

  constructor(world, stage, below) {
    Object.assign(this, { world, stage, below, daemon: world.daemon(policyOf(stage, 0)) });
    const command = this.daemon.command.bind(this.daemon);
    this.daemon.command = (args) => command(args[0] === 'daemon' ? [...args, '--audit-size', '128MB'] : args);
    this.disk = world.path('disk');
    fs.mkdirSync(this.disk);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=256m', 'soak', this.disk]);
    this.daemon.state = `${this.disk}/state`;
  }

  async start() {
    await this.daemon.start();
    const [status] = await this.daemon.json(['status']);
    this.daemon.pids = [status.warden_pid, status.mediator_pid];
    for (const object of bpfObjectsOf(this.daemon)) this.bpfObjects.add(object);
  }

  async close() {
    fs.rmSync(`${this.disk}/ballast`, { force: true });
    await this.daemon.dispose();
    this.daemon.dispose = () => {};
    execFileSync('umount', [this.disk]);
  }

  async killServer() {
    const servers = await eventually(() => serversOf(this.daemon).length > 0 && serversOf(this.daemon));
    try {
      if (servers.length > 0) process.kill(servers[this.below(servers.length)], 'SIGKILL');
    } catch (error) {
      assert.equal(error.code, 'ESRCH');
    }
  }

  killClient(agents) {
    const connections = agents.flatMap((agent) => Object.values(agent.connections));
    connections[this.below(connections.length)].child.kill('SIGKILL');
  }

  // The kill comes straight after an answer, whose records must outlive it.
  async killDaemon(...halves) {
    const command = this.daemon.wrap(this.stage.server, { server: 'single', conversation: 'witness' });
    const witness = new Connection(this.world.spawn(command), this.stage);
    const mark = `mark-${++this.#marked}`;
    const result = await promptly('a witness', witness.call(mark, { text: 'seen' }));
    for (const half of halves) process.kill(this.daemon.pids[half], 'SIGKILL');
    if (result && !result.isError) this.#marks.push(mark);
    await promptly('a daemon that has lost a half', Promise.all([this.daemon.stop(0), witness.closed]));
    try {
      await this.start();
    } catch (error) {
      if (!this.stage.isDiskFull || !/space|full|disk/.test(error.message)) throw error;
      this.stage.count('starts refused on a full disk');
      fs.rmSync(`${this.disk}/ballast`);
      this.stage.isDiskFull = false;
      await this.start();
    }
    if (!this.stage.isDiskFull) await this.#findMarks();
  }

  async #findMarks() {
    const records = await this.daemon.json(['audit', 'log', '--conversation', 'witness']);
    for (const mark of this.#marks.splice(0)) {
      const call = records.find(({ kind, object }) => kind === 'call' && object === mark);
      assert.ok(call && records.some(({ kind, calls }) => kind === 'result' && calls.includes(call.id)), `the audit has lost ${mark}`);
      this.stage.count('records found after a kill');
    }
  }

  async reload() {
    this.daemon.setPolicy(policyOf(this.stage, this.below(4)));
    const { status, stderr } = await promptly('a reload', this.daemon.papc(['policy', 'reload'], { user: ROOT }));
    assert.ok(status === 0 || this.stage.isDiskFull, stderr);
  }

  fillDisk() {
    this.stage.isDiskFull = true;
    const ballast = fs.openSync(`${this.disk}/ballast`, 'a');
    const block = Buffer.alloc(1 << 20);
    assert.throws(() => {
      for (;;) fs.writeSync(ballast, block);
    }, /ENOSPC/);
    fs.closeSync(ballast);
  }

  async freeDisk() {
    fs.rmSync(`${this.disk}/ballast`, { force: true });
    this.stage.isDiskFull = false;
    await eventually(async () => (await this.daemon.json(['status']))[0].audit === 'recording');
    await this.#findMarks();
  }
}
