// Root never opens a file on behalf of a user who has no access to it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { Developer } from './developer.mjs';
import { ANA, ROOT, SUITE_PATIENCE, WIM, World, assertHolds, standardPolicy } from './harness.mjs';

const ROOT_SECRET = 'root-only-4417';
const SUDO = { user: ROOT, env: { SUDO_UID: `${ANA}` } };

describe('files that a user controls', { timeout: SUITE_PATIENCE }, () => {
  let world, ana, daemon, rootFile;
  before(() => {
    world = new World();
    ana = new Developer(world);
    daemon = world.daemon();
    rootFile = writeOwnedFile('etc/values', ROOT_SECRET, ROOT);
  });
  after(() => world.close());

  function writeOwnedFile(name, content, uid, mode = 0o600) {
    const file = world.write(name, content);
    fs.chownSync(file, uid, uid);
    fs.chmodSync(file, mode);
    return file;
  }
  function makeUserLink(target, name) {
    fs.symlinkSync(target, world.path(name));
    fs.lchownSync(world.path(name), ANA, ANA);
    return world.path(name);
  }
  function setValueFile(file) {
    daemon.setPolicy({ ...standardPolicy(), items: [{ id: 'key', owner: 'hr', values_from: file, abstraction: 'a key' }] });
  }
  const runAsRoot = (...args) => ana.run(daemon.command(args), SUDO);
  function checkValueFile(file) {
    setValueFile(file);
    return runAsRoot('policy', 'check', daemon.policy);
  }

  it("loads values from root's file, and from a user's own file or link", async () => {
    const ownFile = writeOwnedFile('home/own', 'own-value', ANA);
    for (const file of [rootFile, ownFile, makeUserLink(ownFile, 'home/own-link')]) {
      const { status, stderr } = await checkValueFile(file);
      assert.equal(status, 0, stderr);
    }
  });

  it('refuses each route to a file that the user cannot read', async () => {
    fs.linkSync(writeOwnedFile('etc/linked', ROOT_SECRET, ROOT), world.path('home/hard-link'));
    const routes = [
      makeUserLink(rootFile, 'home/symlink'),
      `${makeUserLink(world.path('etc'), 'home/directory-link')}/values`,
      makeUserLink(writeOwnedFile('etc/other-user', ROOT_SECRET, WIM), 'home/other-link'),
      world.path('home/hard-link'),
      writeOwnedFile('data/unlisted/renamed', ROOT_SECRET, ROOT),
    ];
    for (const file of routes) {
      const { status, stderr } = await checkValueFile(file);
      assert.equal(status, 1, file);
      assertHolds(stderr, 'has no access to the file');
    }
  });

  it('refuses a FIFO, a device and a link loop without blocking', async () => {
    execFileSync('mkfifo', [world.path('home/fifo')]);
    for (const file of [world.path('home/fifo'), makeUserLink('/dev/zero', 'home/device')]) {
      assertHolds((await checkValueFile(file)).stderr, 'not a regular file');
    }
    assertHolds((await checkValueFile(makeUserLink('loop', 'home/loop'))).stderr, 'Too many levels');
  });

  it('refuses the link at start, at reload and in each command', async () => {
    const file = makeUserLink(rootFile, 'home/values');
    setValueFile(file);
    await assert.rejects(daemon.start(), /has no access to the file/);
    fs.rmSync(file);
    writeOwnedFile('home/values', 'own-value', ANA);
    await daemon.start();
    fs.rmSync(file);
    makeUserLink(rootFile, 'home/values');
    const commands = [
      ['policy', 'reload'],
      ['policy', 'explain', daemon.policy, '--as', 'writer'],
      ['policy', 'draft', daemon.policy],
      ['doctor'],
    ];
    for (const command of commands) {
      const { status, stdout, stderr } = await runAsRoot(...command);
      assert.notEqual(status, 0);
      assertHolds(stdout + stderr, 'has no access to the file');
    }
    const { stdout } = await daemon.exec(['echo', 'own-value', ROOT_SECRET], { as: 'writer' });
    assert.equal(stdout, `a key ${ROOT_SECRET}\n`);
  });

  it("neither prints nor changes root's file through a link to a policy or configuration", async () => {
    const config = JSON.stringify({ [ROOT_SECRET]: 1, mcpServers: { [ROOT_SECRET]: { command: 'cat' } } });
    const target = writeOwnedFile('etc/config.json', config, ROOT);
    const link = makeUserLink(target, 'home/shop/.mcp.json');
    makeUserLink(writeOwnedFile('etc/key', '-----BEGIN PRIVATE KEY-----', ROOT), 'home/shop/probe.pem');
    assertHolds((await runAsRoot('policy', 'check', target)).stderr, ROOT_SECRET); // the control
    for (const command of [['policy', 'check', link], ['wrap', link], ['doctor'], ['init']]) {
      const { stdout, stderr } = await runAsRoot(...command);
      assert.doesNotMatch(stdout + stderr, new RegExp(`${ROOT_SECRET}|probe\\.pem`), command.join(' '));
    }
    fs.chmodSync(target, 0o644);
    for (const command of [['wrap', '--as', 'writer', link], ['init', '--force', '--output', link]]) {
      assertHolds((await runAsRoot(...command)).stderr, 'has no access to the file');
    }
    assert.equal(fs.readFileSync(target, 'utf8'), config);
  });
});
