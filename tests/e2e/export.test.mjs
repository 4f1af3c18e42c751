// papc audit export: its formats on a real audit, and its cursor.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { numbered, papcWith } from './canned_daemon.mjs';
import { ANA, ROOT, SUITE_PATIENCE, WIM, World, assertHolds } from './harness.mjs';
import { HOSTILE_FILE, HOSTILE_FOLDER, HOSTILE_TOOL, actWithHostileNames, shown } from './hostile_names.mjs';

const parseLines = (text) => (text.match(/.+/g) ?? []).map((line) => JSON.parse(line));

describe('audit export', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
    await actWithHostileNames(world, daemon);
    await daemon.exec(['cat', world.budget], { as: 'writer', user: WIM });
  });
  after(() => world.close());

  async function exported(args, options) {
    const { status, stdout, stderr } = await daemon.papc(['audit', 'export', ...args], options);
    assert.deepEqual([status, stderr], [0, '']);
    return stdout;
  }

  async function assertFails(command, status, message, options) {
    const result = await world.complete(command, options);
    assert.deepEqual([result.status, result.stdout], [status, '']);
    assertHolds(result.stderr, message);
  }

  const withCursor = (cursor, from = daemon) => from.command(['audit', 'export', '--cursor', cursor]);

  it('gives each caller what the log gives them', async () => {
    for (const user of [ANA, WIM, ROOT])
      assert.deepEqual(parseLines(await exported([], { user })), await daemon.json(['audit', 'log'], { user }));
    for (const format of ['ocsf', 'prov', 'dot']) {
      const text = await exported(['--format', format], { user: WIM });
      assertHolds(text, '(withheld)');
      assert.doesNotMatch(text, /budget|hostile/);
    }
  });

  it('makes one OCSF event of each record, and loses no field', async () => {
    const records = await daemon.json(['audit', 'log']);
    const events = parseLines(await exported(['--format', 'ocsf']));
    const setFields = (record) => Object.entries(record).filter(([, value]) => value && value.length !== 0);
    assert.deepEqual(
      events.map((event) => event.unmapped),
      records.map((record) => Object.fromEntries(setFields(record))),
    );
    const denied = events.find((event) => event.action === 'Denied');
    assert.deepEqual([denied.class_uid, denied.file.name], [1001, shown(HOSTILE_FILE)]);
    assert.equal(denied.time, Date.parse(denied.unmapped.time));
  });

  it('makes a PROV document that declares all that it refers to', async () => {
    const { prefix, activity, agent, entity, ...relations } = JSON.parse(await exported(['--format', 'prov']));
    const declared = { ...activity, ...agent, ...entity };
    assert.equal(Object.keys(activity).length, (await daemon.json(['audit', 'log'])).length);
    for (const id of Object.keys(declared)) assert.match(id, /^audit:[\w/%.-]+$/);
    assert.deepEqual(Object.keys(prefix), ['papc', 'audit']);
    for (const relation of Object.values(relations).flatMap(Object.values))
      for (const end of Object.values(relation)) assert.ok(end in declared, end);
    assert.ok(Object.values(relations.used).some((use) => entity[use['prov:entity']]['prov:label'] === world.budget));
  });

  it('makes a graph in which Graphviz draws hostile names as text', async () => {
    const { objects, edges } = JSON.parse(
      execFileSync('dot', ['-Tjson'], { input: await exported(['--format', 'dot']) }),
    );
    const drawn = (part) => part._ldraw_.filter(({ op }) => op === 'T').map(({ text }) => text);
    for (const node of objects) assert.match(node.name, /^n\d+$/);
    const refusal = edges.find((edge) => edge.class === 'refused');
    assert.deepEqual(drawn(refusal), ['1 refused', '[finance]', `${HOSTILE_TOOL}: ${shown(HOSTILE_FILE)}`]);
    assert.deepEqual(drawn(objects[refusal.head]), [world.path('data/shared', HOSTILE_FOLDER)]);
  });

  it('starts after a given id', async () => {
    const [first, ...rest] = await daemon.json(['audit', 'log']);
    assert.deepEqual(parseLines(await exported(['--after', `${first.id}`])), rest);
  });

  it('misses and repeats nothing across exports and a restart', async () => {
    const args = ['--cursor', world.path('home/shipper')];
    let shipped = await exported(args);
    assert.equal(await exported(args), '');
    await daemon.raise(world.newConversation());
    await daemon.stop();
    await daemon.start();
    await daemon.raise(world.newConversation());
    shipped += await exported(args);
    assert.deepEqual(parseLines(shipped), await daemon.json(['audit', 'log']));
  });

  it('says which records retention took, and goes on through several batches', async () => {
    const args = ['audit', 'export', '--cursor', world.path('home/late')];
    const records = numbered(Array(3000).fill({ kind: 'flow', operation: 'read', object: '/x'.repeat(500) }));
    await papcWith(world, args, records.slice(0, 10));
    const left = [...records.slice(19, 1000), ...records.slice(1100)];
    const { stdout, stderr } = await papcWith(world, args, left);
    assertHolds(stderr, 'records 11 to 19 were removed by retention', 'records 1001 to 1100 were');
    assert.deepEqual(parseLines(stdout), left);
    assert.equal((await papcWith(world, args, records)).stdout, '');
  });

  it('leaves the cursor alone when the output is lost', async () => {
    const cursor = world.path('home/lost');
    await assertFails(['sh', '-c', '"$@" >/dev/full', 'sh', ...withCursor(cursor)], 1, 'No space left');
    await world.complete(['sh', '-c', '"$@" | sleep 0.2', 'sh', ...withCursor(cursor)]);
    assert.ok(!fs.existsSync(cursor));
  });

  it('refuses a cursor that is in use, damaged, out of reach or given with an id', async () => {
    const cursor = world.path('home/busy');
    await assertFails(['flock', `${cursor}.lock`, ...withCursor(cursor)], 1, 'another export is using');
    await assertFails(withCursor(world.write('home/notes', '12 apples\n')), 1, 'is not a cursor');
    await assertFails(withCursor(world.path('cursor')), 1, 'Permission denied');
    await assertFails([...withCursor(cursor), '--after', '1'], 2, '--after');
  });

  it("notices another audit's cursor", async () => {
    const cursor = world.path('home/moved');
    const other = await world.daemon().start();
    await other.exec(['true']);
    assert.equal((await world.complete(withCursor(cursor, other))).status, 0);
    await assertFails(withCursor(cursor), 1, 'from another audit');

    fs.rmSync(cursor);
    await exported(['--cursor', cursor]);
    await assertFails(withCursor(cursor, other), 0, 'is no longer in the audit');
  });
});
