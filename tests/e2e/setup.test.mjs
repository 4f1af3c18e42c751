// init, wrap, unwrap and doctor, on real files and daemons. tests/unit/setup has the layouts and names.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { afterEach, beforeEach, describe, it } from 'node:test';

import { Developer } from './developer.mjs';
import { ANA, ROOT, SUITE_PATIENCE, World, assertHolds, eventually } from './harness.mjs';

const ONE_SERVER = { mcpServers: { notes: { command: 'cat' } } };

describe('setting up', { timeout: SUITE_PATIENCE }, () => {
  let world, ana, daemon, sudo;
  beforeEach(() => {
    world = new World();
    ana = new Developer(world);
    daemon = world.daemon();
    sudo = { user: ROOT, env: { SUDO_UID: `${ANA}` } };
  });
  afterEach(() => world.close());

  const papc = (args, options) => ana.run(daemon.command(args), options);
  async function fails(args, ...reasons) {
    const { status, stderr } = await papc(args);
    assert.equal(status, 1, stderr);
    assertHolds(stderr, ...reasons);
  }
  // `of` gives one check's findings, each as a line.
  async function doctor(args, options) {
    const { status, stdout } = await papc(['doctor', '--json', ...args], options);
    const findings = stdout.trim().split('\n').map(JSON.parse);
    const of = (check) => findings.filter((each) => each.check === check).map((each) => `${each.status}: ${each.detail}`);
    return { status, of, stdout };
  }

  it('proposes one policy with and without sudo, and overwrites only when told to', async () => {
    ana.write('shop/.env', 'KEY=1');
    const { stdout: proposal, stderr } = await papc(['init']);
    assertHolds(proposal, `"users": [${ANA}]`);
    assertHolds(stderr, 'Next:', 'papc doctor');
    const output = world.path('etc/papc/policy.jsonc');
    assert.equal((await papc(['init', '--output', output], sudo)).status, 0);
    assert.equal(fs.readFileSync(output, 'utf8'), proposal);

    ana.write('mine.jsonc', '// Mine');
    await fails(['init', '--output', '../mine.jsonc'], 'exists', '--force');
    assert.equal(ana.read('mine.jsonc'), '// Mine');
    await papc(['init', '--output', '../mine.jsonc', '--force']);
    assert.equal(ana.read('mine.jsonc'), proposal);
  });

  it('wraps through a link, keeps the owner and mode, and changes nothing if a file is bad', async () => {
    const text = '\ufeff[mcp_servers.notes]\r\ncommand = "cat"\r\n[mcp_servers.hub]\r\ncommand = "docker"\r\n';
    const real = ana.write('dotfiles/codex', text);
    fs.chmodSync(real, 0o640);
    fs.symlinkSync(real, `${ana.project}/config.toml`);
    ana.write('shop/bad.json', '{"mcpServers": {');
    await fails(['wrap', 'config.toml', 'bad.json'], 'bad.json:1:17: the file ends too early');
    assert.equal(ana.read('dotfiles/codex'), text);

    const { stdout, stderr } = await papc(['wrap', 'config.toml'], sudo);
    assertHolds(stdout, 'notes: wrapped', 'hub: NOT protected: docker runs');
    assertHolds(stderr, 'only while the daemon runs');
    assertHolds(ana.read('dotfiles/codex'), `"--socket", "${daemon.socket}", "--", "cat"]\r\n`);
    const { uid, mode, ino } = fs.statSync(real);
    assert.deepEqual([uid, mode & 0o777, fs.readdirSync(`${ana.home}/dotfiles`)], [ANA, 0o640, ['codex']]);
    assertHolds((await papc(['wrap', 'config.toml'])).stdout, 'nothing to change');
    assert.equal(fs.statSync(real).ino, ino);
    await papc(['unwrap', 'config.toml']);
    assert.equal(ana.read('dotfiles/codex'), text);
  });

  it('asks a user with several principals to choose, whether or not they may read the policy', async () => {
    await daemon.start();
    ana.write('shop/.mcp.json', ONE_SERVER);
    for (const mode of [0o644, 0o600]) {
      fs.chmodSync(daemon.policy, mode);
      await fails(['wrap', '.mcp.json'], 'several principals', '--as: analyst, writer');
      await fails(['wrap', '.mcp.json', '--as', 'boss'], 'may not act as');
    }
    assert.deepEqual(JSON.parse(ana.read('shop/.mcp.json')), ONE_SERVER);
    await papc(['wrap', '.mcp.json', '--as', 'writer']);
    const { command, args } = JSON.parse(ana.read('shop/.mcp.json')).mcpServers.notes;
    const notice = '{"jsonrpc":"2.0","method":"notifications/initialized"}\n';
    assert.equal((await ana.succeed([command, ...args], { input: notice })).stdout, notice);
  });

  it('tries the kernel as root with no daemon, and leaves nothing behind', async () => {
    const leftovers = () => fs.readdirSync('/var/tmp').filter((name) => name.startsWith('papc-doctor-'));
    const before = leftovers();
    const { status, of, stdout } = await doctor([], sudo);
    assert.equal(status, 0, stdout);
    assert.match(of('engine')[0], /^ok: this host gets (lsm|portable): /);
    assert.match(of('refusal')[0], /^ok: /);
    assert.match(of('daemon')[0], /^warning: nothing is protected/);
    await eventually(() => leftovers().every((name) => before.includes(name))); // other tests run doctor too
  });

  it('finds the servers that are not held, and those in conversations apart', async () => {
    await daemon.start();
    const remote = { url: 'https://example.com/mcp' };
    ana.write('.claude.json', { ...ONE_SERVER, projects: { [ana.project]: { mcpServers: { remote } } } });
    ana.write('shop/.mcp.json', ONE_SERVER);
    const first = await doctor([]);
    assert.equal(first.status, 1);
    assert.match(first.of('launch')[0], /^ok: /);
    assert.match(first.of('server').join('\n'), /^fault: notes .*not wrapped\nwarning: remote .*NOT protected.*\nfault: notes .*\.mcp\.json/);

    await papc(['wrap', '--as', 'writer', '.mcp.json', '../.claude.json']);
    assert.equal((await doctor([])).status, 0);
    const { stderr } = await papc(['wrap', '--conversation', 'other', '../.claude.json']);
    assertHolds(stderr, 'different conversations');
    assert.match((await doctor([])).of('conversation')[0], /^fault: Claude Code would use servers in different/);
  });

  it('says that a daemon which only observes protects nothing', async () => {
    const answer = `${JSON.stringify({ enforcing: false, policy: daemon.policy })}\n{"exit":0}\n`;
    const server = net.createServer((client) => client.once('data', () => client.end(answer)));
    await once(server.listen({ path: daemon.socket, writableAll: true }), 'listening');
    const { status, of } = await doctor([]).finally(() => server.close());
    assert.equal(status, 1);
    assert.match(of('daemon')[0], /^fault: the daemon is NOT enforcing/);
  });

  it("finds labelled files in git's history, and runs nothing that the repository names", async () => {
    for (const name of ['.env', 'secrets/.gitkeep', 'staged.key', 'unseen.key']) ana.write(`shop/${name}`, 'KEY=1');
    const marker = world.path('data/shared/ran');
    const trap = ana.write('trap', `#!/bin/sh\ntouch ${marker}\n`);
    fs.chmodSync(trap, 0o755);
    const script = `git init -q && git add README.md secrets && git commit -qm Start
      git checkout -qb side && git add .env && git commit -qm Oops && git rm -q --cached .env && git commit -qm Mend
      git add staged.key
      for key in core.fsmonitor core.pager diff.external gpg.program core.sshCommand; do git config $key ${trap}; done
      git config log.showSignature true && git status`;
    await ana.succeed(['sh', '-ec', script]);
    fs.rmSync(marker); // the control: ordinary use of this repository springs the trap
    const { stdout, stderr } = await papc(['init']);
    assertHolds(stderr, '.env is labelled secrets, and git holds a copy');
    fs.writeFileSync(daemon.policy, stdout);
    ana.write('shop/api/.env.local', 'KEY=2');

    const { status, of } = await doctor(['--policy', daemon.policy], sudo);
    assert.equal(status, 1);
    const named = of('git-history').map((line) => line.match(/^fault: .*shop\/(\S+) is labelled secrets/)?.[1]);
    assert.deepEqual(named.sort(), ['.env', 'staged.key']);
    assert.deepEqual(of('secret'), [`warning: ${ana.project}/api/.env.local looks like a secret, and has no label`]);

    // A partial clone would fetch a missing tree with the command that it names.
    const damage = `git config core.repositoryFormatVersion 1 && git config extensions.partialClone origin
      git config remote.origin.url ${world.path('nowhere')} && git config remote.origin.uploadPack ${trap}
      git config protocol.file.allow always
      rm -f .git/objects/$(git rev-parse HEAD~^{tree} | sed 's|..|&/|')`;
    await ana.succeed(['sh', '-ec', damage]);
    assert.match((await doctor(['--policy', daemon.policy])).of('git-history')[0], /^warning: .* was not searched/);
    assert.ok(!fs.existsSync(marker));
  });
});
