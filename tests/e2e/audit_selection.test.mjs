// Which operations the audit records, and what a reload does about the reads that were never reported.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, afterEach, before, describe, it } from 'node:test';

import { ROOT, SUITE_PATIENCE, World, assertHolds, eventually, standardPolicy } from './harness.mjs';

const FILE_COUNT = 600;

describe('the selection of flows', { timeout: SUITE_PATIENCE }, () => {
  let world;
  let daemon;
  const shells = [];
  const places = [
    { path: 'data/shared', writable: true },
    { path: 'data/finance/budget.txt', label: ['finance'] },
    { path: 'data/audited', audit_reads: true },
    { path: 'data/team', zone: 'shared' },
    { path: 'data/downloads', zone: 'external' },
    { path: 'data/inbox', screen: true },
  ];

  async function reload(...addedPlaces) {
    daemon.setPolicy({ ...standardPolicy(), places: [...places, ...addedPlaces] });
    return (await daemon.json(['policy', 'reload'], { user: ROOT }))[0];
  }

  async function listFlows(conversation) {
    return (await daemon.audit(conversation)).filter(({ kind }) => kind === 'flow');
  }

  // Returns a function that runs a command in one long-lived compartment, and resolves to its exit status.
  function startShell(options) {
    const wire = daemon.wire({ command: ['bash'], server: null, as: 'writer', ...options });
    shells.push(wire);
    return (command) => wire.ask(`{ ${command}; } >/dev/null 2>&1; echo $?`);
  }

  before(async () => {
    world = new World();
    for (const name of ['audited', 'team', 'downloads', 'inbox', 'unlisted']) world.write(`data/${name}/file`, 'text');
    for (let index = 0; index < FILE_COUNT; ++index) world.write(`data/shared/tree/${index % 30}/${index}`, 'text');
    daemon = await world.daemon({ ...standardPolicy(), places }).start();
  });
  afterEach(async () => {
    await Promise.all(shells.splice(0).map(({ child }) => (child.stdin.end(), child.ended)));
    await reload();
  });
  after(() => world.close());

  it('records no clean read, and every other read, also after many', async () => {
    const recorded = ['audited/file', 'team/file', 'inbox/file', 'finance/budget.txt', 'downloads/file'];
    const script = `cd data; grep -r x shared unlisted; for n in 1 2; do for file in ${recorded.join(' ')}; do cat $file; done; done`;
    for (const conversation of ['first', 'second']) {
      await daemon.exec(['sh', '-c', script], { conversation });
      const objects = new Set((await listFlows(conversation)).map(({ object }) => object));
      assert.deepEqual([...objects], recorded.map((name) => world.path('data', name)));
    }
  });

  it('records every change with its process, and with its call', async () => {
    const script = `
import json, os, sys
request = json.loads(sys.stdin.readline())
os.chdir('data/shared')
for index in range(50):
    os.mkdir(f'd{index}')
    file = os.open(f'd{index}/a', os.O_WRONLY | os.O_CREAT)
    os.fchmod(file, 0o600)
    os.close(file)
    os.close(os.open(f'd{index}/a', os.O_WRONLY))
    os.rename(f'd{index}/a', f'd{index}/b')
    os.unlink(f'd{index}/b')
print(json.dumps({'jsonrpc': '2.0', 'id': request['id'], 'result': {'content': []}}), flush=True)
sys.stdin.read()`;
    const wire = daemon.wire({ command: ['/usr/bin/python3', '-c', script] });
    shells.push(wire);
    await wire.ask(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'work' } }));
    const records = await daemon.audit(wire.conversation);
    const flows = records.filter(({ kind }) => kind === 'flow');
    const describeFlow = ({ object, source }) => [source, object].filter(Boolean).join(' ').replaceAll(world.path('data/shared/'), '');
    const expected = Array.from({ length: 50 }, (_, index) => ['#', '#/a', '#/a', '#/a', '#/a #/b', '#/b'].map((text) => text.replaceAll('#', `d${index}`)));
    assert.deepEqual(flows.map(describeFlow), expected.flat());
    for (const [index, flow] of flows.entries()) {
      assert.equal(flow.operation, flows[index % 6].operation);
      assert.deepEqual([flow.calls, flow.process], [[records.find(({ kind }) => kind === 'call').id], 'python3']);
      assert.equal(fs.readFileSync(`/proc/${flow.pid}/comm`, 'utf8'), 'python3\n');
    }
  });

  it('ends a compartment that may have read a relabelled file, and refuses the file to the next', async () => {
    const run = startShell();
    const file = 'data/shared/tree/0/0';
    assert.equal(await run('grep -r text data/shared/tree && grep -r text data/shared/tree'), 0);
    const { ended } = await reload({ path: file, label: ['hr'] });
    assert.equal(ended.length, 1);
    assertHolds(ended[0].reason, world.path(file), 'which has gained a label');
    assert.notEqual(await startShell()(`cat ${file}`), 0);
  });

  it('applies a new place to a compartment whose changes and reads are on the fast paths', async () => {
    const conversation = world.newConversation();
    const run = startShell({ conversation });
    assert.equal(await run('for n in {1..20}; do : >data/shared/warm; done; grep -r text data/shared/tree'), 0);
    const added = [{ path: 'data/shared/later' }, { path: 'data/shared/tree/1', audit_reads: true, writable: true }];
    assert.deepEqual((await reload(...added)).ended, []);
    assert.notEqual(await run(': >data/shared/later'), 0);
    assert.equal(await run('cat data/shared/tree/1/1'), 0);
    await eventually(async () => (await listFlows(conversation)).some(({ object }) => object.endsWith('/tree/1/1')));
  });

  it('ends a compartment whose links are unchecked when a place gains private names', async () => {
    fs.symlinkSync('SECRET-742000', world.path('data/hr/link'));
    assert.equal(await startShell()('readlink data/hr/link'), 0);
    const { ended } = await reload({ path: 'data/hr', label: ['hr'] });
    assert.equal(ended.length, 1);
    assert.notEqual(await startShell()('readlink data/hr/link'), 0);
  });

  it('keeps the links of a labelled cache from a clean compartment of root', async () => {
    await daemon.exec(['true']);
    assert.equal(fs.statSync(`${daemon.state}/cache`).mode & 0o777, 0);
  });
});
