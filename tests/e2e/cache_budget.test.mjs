// "limits.cache", and the collection of unused caches.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe, it } from 'node:test';

import { ANA, SUITE_PATIENCE, WIM, World, assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';

const MEGABYTE = 1 << 20;

describe('the cache budget', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, disk;
  before(async () => {
    world = new World();
    daemon = world.daemon({ ...standardPolicy(), limits: { cache: '16MB' } });
    // On a filesystem of its own, no other process changes the free space.
    disk = `${world.root}-disk`;
    fs.mkdirSync(disk);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=128m', 'tmpfs', disk]);
    daemon.state = path.join(disk, 'state');
    await daemon.start();
  });
  after(async () => {
    await world.close();
    execFileSync('umount', [disk]);
    fs.rmdirSync(disk);
  });

  const getServerDirectory = (server, uid = ANA) => path.join(daemon.state, 'cache', String(uid), server);
  const hasCache = (server, uid) =>
    fs.readdirSync(getServerDirectory(server, uid)).some((name) => name === '@' || name.startsWith('@retired'));

  // Starts a server that runs `script` in its cache.
  const startServer = (server, script, options) =>
    daemon.wire({ server, command: ['sh', '-c', `cd "$XDG_CACHE_HOME" && ${script} && exec cat`], ...options });
  const makeFillScript = (megabytes, file = 'data') => `head -c ${megabytes * MEGABYTE} /dev/zero > ${file}`;
  async function runServer(server, script, options) {
    const wire = startServer(server, script, options);
    await wire.ask({ jsonrpc: '2.0', method: 'notifications/initialized' }); // cat echoes it once `script` has run
    return wire;
  }

  it('deletes the least recently used idle cache first', async () => {
    const outside = world.write('data/shared/outside', 'kept');
    const readOnlyTree = `mkdir -p a/b && ln -s ${world.path('data/shared')} a/link && chmod 500 a && chmod 0 a/b`;
    await (await runServer('older', `${makeFillScript(6)} && ${readOnlyTree}`)).close();
    await (await runServer('newer', makeFillScript(6))).close();
    const running = await runServer('running', makeFillScript(6));
    await eventually(() => !hasCache('older'));
    assert.ok(hasCache('newer') && hasCache('running'));
    assert.equal(fs.readFileSync(outside, 'utf8'), 'kept');
    assert.equal(await running.close(), 0);
  });

  it('ends the server that exceeds it, deletes its cache, and affects no other user', async () => {
    const neighbour = daemon.wire({ as: 'writer', user: WIM });
    await neighbour.call(['write', '/dev/papc/cache/file', 'kept']);
    const writer = startServer('writer', `mkdir hidden && ${makeFillScript(40, 'hidden/data')} && chmod 0 hidden`);
    assert.notEqual(await writer.child.ended, 0);
    assertHolds(writer.stderr, 'exceed 16 MB', '"limits.cache"');
    await eventually(() => !hasCache('writer'));
    assert.equal(textOf(await neighbour.call(['read', '/dev/papc/cache/file'])), 'kept');
    await neighbour.close();
    assert.equal(await (await runServer('writer', 'test ! -e hidden')).close(), 0);
  });

  it('collects a cache that has been unused for 30 days, at any depth', async () => {
    const ages = { stale: 31, recent: 29, unmarked: 31 };
    for (const server of Object.keys(ages)) await (await runServer(server, `mkdir -p ${'d/'.repeat(200)}`)).close();
    await daemon.stop();
    const deepDirectory = path.join(getServerDirectory('stale'), '@', 'e/'.repeat(600));
    fs.mkdirSync(deepDirectory, { recursive: true });
    execFileSync('chown', ['-R', `${ANA}:${ANA}`, path.join(getServerDirectory('stale'), '@')]);
    for (const [server, days] of Object.entries(ages)) {
      const time = Date.now() / 1000 - days * 86_400;
      for (const name of ['@', '@used', '.']) fs.utimesSync(path.join(getServerDirectory(server), name), time, time);
    }
    fs.rmSync(path.join(getServerDirectory('unmarked'), '@used')); // as 0.2.0 left it
    await daemon.start();
    await eventually(() => !hasCache('stale'));
    assert.ok(hasCache('recent') && hasCache('unmarked'));
  });
});
