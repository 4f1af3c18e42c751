// The small program on the PATH, and the whole one behind it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { SUITE_PATIENCE, World, assertHolds } from './harness.mjs';

describe('the front', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, alone;
  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
    alone = world.copy(world.papc, 'alone/bin/papc');
  });
  after(() => world.close());

  const show = ['--', 'sh', '-c', 'printf "%s|" "$@" && exit 3', 'sh', '--as', '', '[a,b]', '--'];

  it('launches by itself as the whole program would', async () => {
    const spaced = [alone, 'exec', '--conversation', 'plain', '--socket', daemon.socket, '--as', 'writer'];
    const joined = [world.papc, 'exec', '--conversation=parsed', `--socket=${daemon.socket}`, '--as=writer'];
    for (const [conversation, command] of Object.entries({ plain: spaced, parsed: joined })) {
      const { status, stdout } = await world.complete([...command, ...show]);
      assert.deepEqual([status, stdout], [3, '--as||[a,b]|--|']);
      assert.equal((await daemon.audit(conversation))[0].principal, 'writer');
    }
  });

  it('leaves every mistake to the whole program', async () => {
    const mistakes = {
      '--server is required': ['run', '--as', 'writer', ...show],
      'not expected': ['exec', '--server', 'files', ...show],
      'At Most 1': ['exec', '--as', 'writer', '--as', 'analyst', ...show],
      'a command, after --': ['exec', '--as', 'writer', '--'],
    };
    for (const [cause, args] of Object.entries(mistakes)) {
      const { status, stderr } = await world.complete([world.papc, ...args]);
      assert.equal(status, 2);
      assertHolds(stderr, cause);
    }
  });

  it('says what is missing if it has been copied alone', async () => {
    const { status, stderr } = await world.complete([alone, 'status']);
    assert.equal(status, 125);
    assertHolds(stderr, world.path('alone/libexec/papc/papc'), 'Install papc again');
  });

  it('is what wrap names, unless the whole program stands alone', async () => {
    const whole = world.copy(world.path('libexec/papc/papc'), 'whole/papc');
    for (const program of [world.papc, whole]) {
      const file = world.path('home/.mcp.json');
      await world.complete(['sh', '-c', `echo '{"mcpServers":{"a":{"command":"cat"}}}' >${file}`]);
      const { status, stderr } = await world.complete([program, 'wrap', '--as', 'writer', '--socket', daemon.socket, file]);
      assert.equal(status, 0, stderr);
      assert.equal(JSON.parse(fs.readFileSync(file)).mcpServers.a.command, program);
    }
  });
});
