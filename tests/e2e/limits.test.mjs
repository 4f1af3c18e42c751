// Limits on a compartment's memory and processes and on a user's compartments, and the spares that `exec` starts from.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe, it } from 'node:test';

import { SECRET, SUITE_PATIENCE, WIM, World, assertHolds, eventually, standardPolicy } from './harness.mjs';

const HOLD_96_MB = ['dd', 'if=/dev/zero', 'of=/dev/null', 'bs=96M', 'count=1'];
const FORK_12 = ['sh', '-c', 'for n in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep 60 & done'];

describe('limits', { timeout: SUITE_PATIENCE }, () => {
  let world, free, limited;
  const limitedTo = (limits) => ({ ...standardPolicy(), limits });
  before(async () => {
    world = new World();
    free = await world.daemon().start();
    limited = await world.daemon(limitedTo({ memory: '48MB', processes: 8, compartments: 2 })).start();
  });
  after(() => world.close());

  // A shell that has started, and waits for a line before it runs `command`.
  async function waiting(daemon, command = ['true'], { as, ...options } = {}) {
    const child = world.spawn(daemon.wrap(['sh', '-c', 'echo; read _; exec "$@"', 'sh', ...command], { as }), options);
    await once(child.stdout, 'data');
    child.go = () => (child.stdin.end('\n'), child.ended);
    return child;
  }

  for (const [what, command, words] of [
    ['memory', HOLD_96_MB, 'limit of 48 MB of memory. "limits.memory"'],
    ['processes', FORK_12, 'limit of 8 processes and threads. "limits.processes"'],
  ]) {
    it(`hold a compartment's ${what}, and say so`, async () => {
      assert.equal((await free.exec(command)).status, 0);
      const { status, stderr } = await limited.exec(command);
      assert.notEqual(status, 0);
      assertHolds(stderr, words);
      assert.equal((await limited.exec(['sh', '-c', 'true | true'])).status, 0);
    });
  }

  it("count each user's compartments apart", async () => {
    const held = [await waiting(limited), await waiting(limited)];
    const third = await limited.exec(['true']);
    assert.equal(third.status, 125);
    assertHolds(third.stderr, 'already has 2 compartments', 'limits.compartments');
    assert.equal((await limited.exec(['true'], { as: 'writer', user: WIM })).status, 0);
    assert.equal(await held[0].go(), 0);
    assert.equal((await limited.exec(['true'])).status, 0);
    await held[1].go();
  });

  it('show in the status', async () => {
    const [{ limits }] = await limited.json(['status']);
    assert.equal(limits, '48 MB of memory and 8 processes and threads for a compartment; 2 compartments for a user');
  });

  it('reach running compartments at a reload', async (t) => {
    const daemon = free;
    t.after(() => {
      daemon.setPolicy(standardPolicy());
      return daemon.json(['policy', 'reload'], { user: 0 });
    });
    const running = await waiting(daemon, HOLD_96_MB);
    daemon.setPolicy(limitedTo({ memory: '48 mb' }));
    assert.equal((await daemon.papc(['policy', 'reload'], { user: 0 })).status, 0);
    assert.equal(await running.go(), 137);
  });

  it('refuse an amount with no unit', async () => {
    const file = world.write('bad.json', JSON.stringify(limitedTo({ memory: '512' })));
    assertHolds((await free.papc(['policy', 'check', file])).stderr, '"512" is not an amount of memory', '"4GB"');
  });

  describe('a spare compartment', () => {
    let daemon;
    const cgroups = () => fs.readdirSync(daemon.cgroup()).filter((name) => /^\d+-\d+$/.test(name));
    const ownCgroup = async (options) => path.basename((await daemon.exec(['grep', '^0::', '/proc/self/cgroup'], options)).stdout.trim());
    // Runs a command twice, and returns the name of the spare that this leaves.
    async function warm(options) {
      await ownCgroup(options);
      const [worker, used] = (await ownCgroup(options)).split('-');
      return eventually(() => cgroups().find((name) => name.startsWith(`${worker}-`) && Number(name.split('-')[1]) > used));
    }
    before(() => (daemon = free));

    it('serves the next like launch, and holds nothing of the last', async () => {
      const spare = await warm();
      assert.equal(await ownCgroup(), spare);
      await daemon.exec(['sh', '-c', `cp ${world.budget} /tmp/left`]);
      assert.equal((await daemon.exec(['ls', '/tmp'])).stdout, '');
    });

    it("is not another user's, or of another label", async () => {
      const spare = await warm();
      assert.notEqual(await ownCgroup({ as: 'writer', user: WIM }), spare);
      await daemon.raise('labelled');
      const copy = ['cp', world.budget, world.path('data/shared/copy')];
      assert.notEqual((await daemon.exec(copy, { conversation: 'labelled' })).status, 0);
      assert.ok(!fs.existsSync(copy[2]));
      assert.equal((await world.complete(copy)).status, 0, 'the control leaks');
      assert.equal((await daemon.exec(['touch', world.path('data/shared/clean')])).status, 0);
    });

    it("takes the new caller's clearance", async () => {
      const spare = await warm();
      const { stdout } = await daemon.exec(['sh', '-c', `grep ^0:: /proc/self/cgroup; cat ${world.budget}`], { as: 'writer' });
      assert.equal(path.basename(stdout), `${spare}\n`);
      assert.equal((await world.complete(['cat', world.budget])).stdout, SECRET, 'the control leaks');
    });

    it('is passed over once the host has linked a labelled file', async () => {
      await warm();
      fs.linkSync(world.budget, world.path('data/shared/link'));
      const read = ['cat', world.path('data/shared/link')];
      const { stdout, stderr } = await daemon.exec(read, { as: 'writer' });
      assert.equal((await world.complete(read)).stdout, SECRET, 'the control leaks');
      fs.rmSync(world.path('data/shared/link'));
      assert.equal(stdout, '');
      assertHolds(stderr, 'papc refused to read');
    });

    it('is passed over once it has been killed', async () => {
      const spare = path.join(daemon.cgroup(), await warm());
      const isPopulated = () => {
        try {
          return fs.readFileSync(`${spare}/cgroup.events`, 'utf8').includes('populated 1');
        } catch {
          return false; // the daemon has removed the cgroup
        }
      };
      await eventually(isPopulated);
      fs.writeFileSync(`${spare}/cgroup.kill`, '1');
      await eventually(() => !isPopulated());
      assert.equal((await daemon.exec(['echo', 'ran'])).stdout, 'ran\n');
    });
  });
});
