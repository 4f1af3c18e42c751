// The audit's `hash` is keyed BLAKE2b for a payload of any size, compared here with Python's implementation.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, before, it } from 'node:test';

import { World } from './harness.mjs';
import { mediationPolicy, toolCall } from './mediation.mjs';

let world, daemon;
before(async () => {
  world = new World();
  daemon = await world.daemon(mediationPolicy(world)).start();
});
after(() => world.close());

function computeHash(payload) {
  const program = `import hashlib, sys
print(hashlib.blake2b(sys.stdin.buffer.read(), key=open(sys.argv[1], "rb").read(), digest_size=16).hexdigest(), end="")`;
  return execFileSync('python3', ['-c', program, `${daemon.state}/store/hash.key`], { input: JSON.stringify(payload), encoding: 'utf8' });
}

for (const [name, principal, tool, text] of [
  ['a short call with an item', 'analyst', 'post', '742,000'],
  ['a long call with an item', 'analyst', 'post', `742,000 ${'x '.repeat(150_000)}`],
  ['a long result with an item', 'analyst', 'read', `742,000 ${'x '.repeat(150_000)}`],
  ['a long result with no item, in an abstract view', 'hub', 'read', 'x '.repeat(150_000)],
]) {
  it(`hashes ${name}`, async () => {
    const wire = daemon.wire({ command: world.fixture('worker.mjs'), server: 'worker', as: principal });
    const isCall = tool === 'post';
    const args = isCall ? { path: world.path('data/shared/log.txt'), text } : { path: world.write('data/finance/long.txt', text) };
    await wire.ask(toolCall(1, tool, args));
    await wire.close();
    const record = (await daemon.audit(wire.conversation)).find(({ kind }) => kind === (isCall ? 'call' : 'result'));
    assert.equal(record.hash, computeHash(isCall ? args : { content: [{ type: 'text', text }] }));
  });
}
