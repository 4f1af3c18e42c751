// The existing name of a rename, link or exchange, in the audit and in each export.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { ROOT, SUITE_PATIENCE, WIM, World, assertHolds } from './harness.mjs';

const SCRIPT = `
import ctypes, os
open('first', 'w').close()
open('left', 'w').close()
open('right', 'w').close()
os.rename('first', 'second')
open('other', 'w').close()
os.rename('other', 'second')
os.link('second', 'linked')
AT_FDCWD, RENAME_EXCHANGE = -100, 2
assert ctypes.CDLL(None).renameat2(AT_FDCWD, b'left', AT_FDCWD, b'right', RENAME_EXCHANGE) == 0
`;

describe('renames and links in the audit', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  const getPath = (name) => world.path('data/shared', name);
  const isMove = ({ operation }) => operation === 'rename' || operation === 'link';

  async function exportAs(format, user = ROOT) {
    const { status, stdout, stderr } = await daemon.papc(['audit', 'export', '--format', format], { user });
    assert.equal(status, 0, stderr);
    return stdout;
  }

  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
    const cwd = getPath('');
    const moves = await daemon.exec(['python3', '-c', SCRIPT], { cwd, conversation: 'moves' });
    assert.equal(moves.status, 0, moves.stderr);
    const rename = 'import os, sys; os.rename(sys.argv[1], "taken")';
    const options = { cwd, conversation: 'refused', as: 'writer', user: WIM };
    assertHolds((await daemon.exec(['python3', '-c', rename, world.budget], options)).stderr, 'cross-device');
  });
  after(() => world.close());

  it('records both names, and keeps renames from different names apart', async () => {
    const records = (await daemon.audit('moves')).filter(isMove);
    assert.deepEqual(
      records.map(({ operation, source, object, count }) => [operation, source, object, count]),
      [
        ['rename', 'first', 'second'],
        ['rename', 'other', 'second'],
        ['link', 'second', 'linked'],
        ['rename', 'right', 'left'],
        ['rename', 'left', 'right'],
      ].map(([operation, source, object]) => [operation, getPath(source), getPath(object), 1]),
    );
  });

  it('finds and prints a rename by its old name and by the owner of that name', async () => {
    const { stdout } = await daemon.papc(['audit', 'log', '--path', getPath('first')]);
    assertHolds(stdout, `rename ${getPath('second')} []  from ${getPath('first')} []`);
    const [refusal] = await daemon.json(['audit', 'log', '--owner', 'finance'], { user: ROOT });
    assert.deepEqual(
      [refusal.reason, refusal.source, refusal.source_label],
      ['cross-label', world.budget, ['finance']],
    );
    assert.equal((await daemon.papc(['audit', 'verify'], { user: ROOT })).status, 0);
  });

  it('withholds an old name from a user who is not cleared for its place', async () => {
    const [refusal] = (await daemon.audit('refused', { user: WIM })).filter(isMove);
    assert.equal(refusal.source, '(withheld)');
    assert.deepEqual(await daemon.json(['audit', 'log', '--path', world.budget], { user: WIM }), []);
    for (const format of ['ocsf', 'prov', 'dot']) assert.doesNotMatch(await exportAs(format, WIM), /budget/);
  });

  it('gives OCSF the old name as file, and the new name of an allowed rename as file_result', async () => {
    const events = (await exportAs('ocsf')).match(/.+/g).map((line) => JSON.parse(line));
    const [rename, , link, , , refusal] = events.filter((event) => isMove(event.unmapped));
    assert.deepEqual([rename.file.path, rename.file_result.path], [getPath('first'), getPath('second')]);
    assert.deepEqual([link.file.path, link.unmapped.source], [getPath('linked'), getPath('second')]);
    assert.deepEqual([refusal.file.path, refusal.file_result], [world.budget, undefined]);
    assert.equal(refusal.message, `rename ${world.budget} to ${getPath('taken')}: refused (cross-label)`);
  });

  it("derives the new name's PROV version from the old name's", async () => {
    const { activity, entity, wasGeneratedBy, wasDerivedFrom } = JSON.parse(await exportAs('prov'));
    const describeVersion = (id) => {
      const generation = Object.values(wasGeneratedBy).find((relation) => relation['prov:entity'] === id);
      const operation = activity[generation['prov:activity']]['papc:operation'];
      return `${operation} ${entity[id]['prov:label'].replace(getPath('') + '/', '')}`;
    };
    assert.deepEqual(
      Object.values(wasDerivedFrom).map((relation) =>
        [relation['prov:usedEntity'], relation['prov:generatedEntity']].map(describeVersion).join(' > '),
      ),
      [
        'create first > rename second',
        'create other > rename second',
        'rename second > link linked',
        'create right > rename left',
        'rename left > rename right',
        'create left > rename right',
      ],
    );
  });

  it('draws the place of the old name in DOT', async () => {
    const text = await exportAs('dot');
    assertHolds(text, 'rename: first → second', `${world.path('data/finance')}\\n[finance]`);
    assert.match(text, /1 refused\\n\[finance\]\\nrename: budget.txt → taken/);
  });
});
