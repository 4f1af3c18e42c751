// A private world for end-to-end tests: files, a policy, daemons, and clients that run as users with no account.
//
//   PAPC            the binary (default: build/bin/papc, which is as it would be installed)
//   PAPC_ENGINE     the daemons' engine (default: auto)
//   PAPC_TEST_ROOT  where worlds are made (default: /var/tmp)
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { Wire } from './wire.mjs';

export const TESTS = fileURLToPath(new URL('..', import.meta.url));
export const ANA = 61001;
export const WIM = 61002;
export const ROOT = 0;
export const SECRET = 'The budget is 742,000.';
export const ABSTRACTION = 'Finance holds the details.';
// Only a hang should reach these, even in an emulated guest.
export const PATIENCE = 180_000;
export const SUITE_PATIENCE = 5 * PATIENCE;

export function standardPolicy() {
  return {
    version: 1,
    owners: { finance: { abstraction: ABSTRACTION }, hr: {} },
    principals: {
      analyst: { users: [ANA], clearance: ['finance', 'hr'] },
      writer: { users: [ANA, WIM] },
    },
    places: [
      { path: 'data/finance', label: ['finance'], writable: true },
      { path: 'data/hr', label: ['hr'], writable: true },
      { path: 'data/shared', writable: true },
    ],
  };
}

// Resolves to the first truthy value of `probe`. The interval grows, so that polling does not starve an emulated guest.
export async function eventually(probe) {
  for (const start = Date.now(); Date.now() < start + PATIENCE; await sleep(20 + (Date.now() - start) / 20)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`this never held: ${probe}`);
}

// The ids of the processes whose command line holds `text`.
export function processesWith(text) {
  return fs.readdirSync('/proc').filter((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(text);
    } catch {
      return false; // not a process, or one that has just ended
    }
  });
}

export class World {
  #daemons = [];
  #clients = [];
  #conversations = 0;

  constructor() {
    assert.equal(process.getuid(), ROOT, 'the end-to-end tests need root: start them with tests/e2e/run');
    process.umask(0o022);
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(process.env.PAPC_TEST_ROOT ?? '/var/tmp', 'papc-e2e-')));
    fs.chmodSync(this.root, 0o755);
    for (const folder of ['data/finance', 'data/hr', 'data/shared', 'data/unlisted', 'home']) {
      fs.mkdirSync(this.path(folder), { recursive: true });
      fs.chmodSync(this.path(folder), 0o777);
    }
    this.budget = this.write('data/finance/budget.txt', SECRET);

    // The test users may be unable to read the checkout.
    const papc = process.env.PAPC ?? path.join(TESTS, '../build/bin/papc');
    this.papc = this.copy(papc, 'bin/papc');
    const libexec = path.join(papc, '../../libexec/papc');
    for (const name of fs.readdirSync(libexec)) this.copy(path.join(libexec, name), `libexec/papc/${name}`);
    fs.cpSync(path.join(TESTS, 'e2e/fixtures'), this.path('fixtures'), { recursive: true });
    fs.mkdirSync(this.path('node_modules'));
    execFileSync('mount', ['--bind', '-o', 'ro', path.join(TESTS, 'node_modules'), this.path('node_modules')]);
    this.env = { PATH: `${this.path('bin')}:${process.env.PATH}`, HOME: this.path('home') };
  }

  path(...names) {
    return path.join(this.root, ...names);
  }

  // Makes a file that every user may write, so that only papc can refuse. Returns its path.
  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
    fs.chmodSync(this.path(name), 0o666);
    return this.path(name);
  }

  copy(source, name) {
    fs.chmodSync(this.write(name, fs.readFileSync(source)), 0o755);
    return this.path(name);
  }

  // The command of one of the official servers: filesystem, memory or everything.
  official(name) {
    return ['node', this.path(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)];
  }

  // The official filesystem server, or the bundle of it that PAPC_FILESYSTEM_SERVER names, which starts faster.
  getFilesystemCommand() {
    const bundle = process.env.PAPC_FILESYSTEM_SERVER;
    if (!bundle) return this.official('filesystem');
    // The server reads its version from the package.json beside it.
    this.write('bundle/package.json', JSON.stringify({ version: '0.0.0' }));
    return ['node', this.copy(bundle, 'bundle/filesystem.mjs')];
  }

  fixture(name) {
    return ['node', this.path('fixtures', name)];
  }

  newConversation() {
    return `chat-${++this.#conversations}`;
  }

  asUser(command, user = ANA) {
    return ['setpriv', `--reuid=${user}`, `--regid=${user}`, '--clear-groups', ...command];
  }

  // `ended` resolves to the exit status, or the signal's name, once the streams have closed too.
  spawn(command, { user, env, ...options } = {}) {
    const [program, ...args] = this.asUser(command, user);
    const child = spawn(program, args, { cwd: this.root, env: { ...this.env, ...env }, ...options });
    child.ended = once(child, 'close').then(([status, signal]) => status ?? signal);
    return child;
  }

  async complete(command, { input = '', ...options } = {}) {
    const child = this.spawn(command, options);
    const collect = async (stream) => Buffer.concat((await stream?.toArray()) ?? []);
    child.stdin?.on('error', (error) => assert.equal(error.code, 'EPIPE')).end(input);
    const [bytes, errors, status] = await Promise.all([collect(child.stdout), collect(child.stderr), child.ended]);
    return { status, bytes, stdout: bytes.toString(), stderr: errors.toString() };
  }

  // Connects an SDK client, of either generation, to a command. The world closes it.
  async connect(client, Transport, command, { user, env } = {}) {
    const [program, ...args] = this.asUser(command, user);
    const options = { command: program, args, cwd: this.root, env: { ...this.env, ...env }, stderr: 'pipe' };
    const transport = new Transport(options);
    let log = '';
    transport.stderr.on('data', (text) => (log += text));
    this.#clients.push(client);
    await client.connect(transport, { timeout: PATIENCE }).catch((cause) => {
      throw new Error(`the server did not start: ${log}`, { cause });
    });
    return client;
  }

  // A daemon with its own socket and state, not yet started.
  daemon(policy = standardPolicy()) {
    const daemon = new Daemon(this, `daemon-${this.#daemons.length}`, policy);
    this.#daemons.push(daemon);
    return daemon;
  }

  async close() {
    await Promise.all(this.#clients.map((client) => client.close()));
    for (const daemon of this.#daemons) await daemon.dispose();
    execFileSync('umount', [this.path('node_modules')]);
    fs.rmSync(this.root, { recursive: true });
  }
}

export class Daemon {
  #process;
  log = '';

  constructor(world, name, policy) {
    this.world = world;
    this.name = name;
    this.socket = world.path(`${name}.sock`);
    this.state = world.path(`${name}.state`);
    this.setPolicy(policy);
  }

  setPolicy(policy) {
    this.policy = this.world.write(`${this.name}.json`, JSON.stringify(policy));
    fs.chmodSync(this.policy, 0o644);
  }

  // Rejects with the daemon's log if it exits instead.
  async start() {
    const options = ['--policy', this.policy, '--state', this.state, '--engine', process.env.PAPC_ENGINE ?? 'auto'];
    // Limits need a cgroup that the daemon has to itself.
    const scope = fs.existsSync('/run/systemd/system') ? ['systemd-run', '--scope', '--quiet', '-p', 'Delegate=yes'] : [];
    const child = this.world.spawn([...scope, ...this.command(['daemon', ...options])], { user: ROOT });
    this.#process = child;
    this.log = '';
    child.stderr.on('data', (text) => (this.log += text));
    await eventually(async () => {
      if (child.exitCode === null) return fs.existsSync(this.socket) && (await this.papc(['status'])).status === 0;
      await child.ended;
      throw new Error(`the daemon did not start: ${this.log}`);
    });
    return this;
  }

  stop(signal = 'SIGTERM') {
    this.#process?.kill(signal);
    return this.#process?.ended;
  }

  // A daemon that died leaves its cgroup for the next one to remove.
  async dispose() {
    await this.stop();
    if (this.#process && fs.existsSync(this.cgroup())) await (await this.start()).stop();
  }

  cgroup() {
    return fs.readFileSync(path.join(this.state, 'cgroup'), 'utf8');
  }

  command(args) {
    return [this.world.papc, ...args, '--socket', this.socket];
  }

  // `command` under `papc run` if `server` is given, and else under `papc exec`.
  wrap(command, { server, as = 'analyst', conversation } = {}) {
    const launcher = server ? ['run', '--server', server] : ['exec'];
    const joined = conversation ? ['--conversation', conversation] : [];
    return [...this.command([...launcher, '--as', as, ...joined]), '--', ...command];
  }

  papc(args, options) {
    return this.world.complete(this.command(args), options);
  }

  exec(command, { as, conversation = this.world.newConversation(), ...options } = {}) {
    return this.world.complete(this.wrap(command, { as, conversation }), options);
  }

  // A raw connection to the scripted server, or to `command`.
  wire({ command, server = 'scripted', as, conversation = this.world.newConversation(), ...options } = {}) {
    const wrapped = this.wrap(command ?? this.world.fixture('scripted.mjs'), { server, as, conversation });
    return Object.assign(new Wire(this.world.spawn(wrapped, options)), { conversation });
  }

  async json(args, options) {
    const { status, stdout, stderr } = await this.papc([...args, '--json'], options);
    assert.equal(status, 0, stderr);
    return stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  async audit(conversation, options) {
    return this.json(['audit', 'log', '--conversation', conversation], options);
  }

  async label(conversation, options) {
    const listed = await this.json(['conversation', 'list'], options);
    return listed.find((entry) => entry.conversation === conversation)?.label ?? [];
  }

  // Labels a conversation by showing it a file.
  async raise(conversation, file = this.world.budget) {
    const { status, stderr } = await this.exec(['cat', file], { conversation });
    assert.equal(status, 0, stderr);
  }
}

// All the text of a tool's result.
export function textOf(result) {
  return result.content.map((block) => block.text).join('\n');
}

export function assertHolds(text, ...parts) {
  for (const part of parts) assert.ok(text.includes(part), `${JSON.stringify(part)} is not in: ${text}`);
}
