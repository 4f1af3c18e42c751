// Long messages are scanned on another thread while they arrive, and must be judged as short ones are.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { ROOT, SUITE_PATIENCE, World, eventually, standardPolicy, textOf } from './harness.mjs';
import { scripted } from './wire.mjs';

const policyWith = (value) => ({
  ...standardPolicy(),
  items: [{ id: 'budget', owner: 'finance', values: [value], abstraction: 'a sum' }],
});
const filler = (size) => 'Пёс "ate" 한 page\n'.repeat(size / 16 + 1).slice(0, size);

describe('a long message', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  before(async () => {
    world = new World();
    daemon = await world.daemon(policyWith('742,000')).start();
  });
  after(() => world.close());

  it('loses an item wherever that lies, on several connections at once, and keeps its turn', async () => {
    const check = async (as, size) => {
      const wire = daemon.wire({ as });
      const texts = [0, 0.3, 0.7, 1].map((share) => `${filler(size * share)} 742,000 ${filler(size * (1 - share))}`);
      texts.push('short', filler(size));
      texts.forEach((text, id) => wire.send(scripted(id, [['read', world.write(`data/shared/${as}-${size}-${id}`, text)]])));
      for (const [id, text] of texts.entries()) {
        const answer = await wire.next();
        assert.equal(answer.id, id);
        assert.ok(answer.result.content[0].text === (as === 'writer' ? text.replace('742,000', 'a sum') : text));
      }
      assert.equal(await wire.close(), 0);
    };
    await Promise.all([40_000, 100_000, 1_500_000].flatMap((size) => [check('writer', size), check('analyst', size)]));
  });

  it('is delivered if it is the last thing that a client sends', async () => {
    const wire = daemon.wire();
    wire.child.stdin.end(JSON.stringify(scripted(1, [['say', filler(1e6)]])));
    assert.ok(textOf((await wire.next()).result) === filler(1e6));
    assert.equal(await wire.child.ended, 0);
  });

  it('leaves the daemon well if its client dies midway', async () => {
    const wire = daemon.wire();
    await new Promise((written) => wire.child.stdin.write(JSON.stringify(scripted(1, [['say', filler(4e6)]])), written));
    wire.child.kill('SIGKILL');
    await eventually(async () => (await daemon.json(['status']))[0].compartments === 0);
  });

  it('is held to the items of a policy that is loaded while it arrives', async () => {
    const wire = daemon.wire({ as: 'writer' });
    const line = JSON.stringify(scripted(1, [['say', `918,000 ${filler(2e6)}`]]));
    await new Promise((written) => wire.child.stdin.write(line.slice(0, -100), written));
    daemon.setPolicy(policyWith('918,000'));
    assert.equal((await daemon.papc(['policy', 'reload'], { user: ROOT })).status, 0);
    assert.ok(!JSON.stringify(await wire.ask(line.slice(-100))).includes('918,000'));
    const [call] = (await daemon.audit(wire.conversation)).filter(({ kind }) => kind === 'call');
    assert.deepEqual(call.items, ['budget']);
    await wire.close();
  });
});
