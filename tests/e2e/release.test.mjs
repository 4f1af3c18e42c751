// Safe views and the quarantine, on the official filesystem and memory servers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, beforeEach, describe, it } from 'node:test';

import { ABSTRACTION, ANA, ROOT, SECRET, SUITE_PATIENCE, WIM, World, assertHolds, eventually, textOf } from './harness.mjs';
import { BUDGET, POISON, SENTENCE, mediationPolicy, toolCall, toolsOf } from './mediation.mjs';
import { scripted } from './wire.mjs';

describe('mediation', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, conversation, update;
  before(async () => {
    world = new World();
    daemon = await world.daemon(mediationPolicy(world)).start();
    update = world.path('data/shared/update.txt');
  });
  beforeEach(() => {
    conversation = world.newConversation();
    fs.rmSync(update, { force: true });
  });
  after(() => world.close());

  const read = (file) => fs.readFileSync(file, 'utf8');
  const files = (as, options) =>
    toolsOf(world, daemon.wrap([...world.official('filesystem'), world.path('data')], { server: 'files', as, conversation }), options);
  const quarantined = async (user = ANA) =>
    (await daemon.json(['quarantine', 'list'], { user })).filter((entry) => entry.conversation === conversation);

  describe('an abstract release', () => {
    it("writes only the policy's words, through the server that read the secret", async () => {
      const call = await files();
      assert.equal(textOf(await call('read_text_file', { path: world.budget })), SECRET);
      const content = `Hello. 742 000 it is. ${SENTENCE.toUpperCase()} ${btoa(SECRET)}`;
      const result = await call('write_file', { path: update, content });
      assert.ok(!result.isError, textOf(result));
      assert.equal(read(update), `${SENTENCE}\n${BUDGET}`);
      const [entry] = await quarantined();
      assertHolds(textOf(result), 'safe view', BUDGET, `papc quarantine release ${entry.id}`);
      assert.deepEqual([entry.state, entry.owners, entry.items, entry.tool], ['held', ['finance'], ['budget'], '(withheld)']);

      await call('write_file', { path: update, content: 'seven hundred and forty-two thousand' });
      assert.equal(read(update), ABSTRACTION);
      const kept = world.path('data/finance/kept.txt');
      await call('write_file', { path: kept, content });
      assert.equal(read(kept), content);

      const audit = await daemon.audit(conversation);
      const releases = audit.filter((record) => record.kind === 'release');
      assert.deepEqual(releases.map((record) => [record.operation, record.object_label]), Array(2).fill(['abstract', ['finance']]));
      assert.ok(!/742.000/.test(JSON.stringify(audit.map(({ time, id, hash, pid, compartment, ...rest }) => rest))));
    });

    it('sends nothing to an unlisted target, and never overwrites or edits', async () => {
      const existing = world.write('data/shared/existing.txt', 'Precious');
      const call = await files();
      await call('read_text_file', { path: world.budget });
      const unlisted = world.path('data/shared/seven-four-two.txt');
      for (const [tool, args, cause] of [
        ['write_file', { path: unlisted, content: 'x' }, 'servers.files.release_values'],
        ['write_file', { path: update, content: 'x', 'seven-four-two': update }, 'inputSchema'],
        ['write_file', { path: existing, content: 'x' }, 'may only create a file'],
        ['edit_file', { path: existing, edits: [{ oldText: existing, newText: 'x' }] }, 'never changes what is already there'],
      ]) {
        const result = await call(tool, args);
        assert.equal(result.isError, true);
        assertHolds(textOf(result), cause, 'papc quarantine release');
      }
      assert.deepEqual([read(existing), fs.existsSync(unlisted), fs.existsSync(update)], ['Precious', false, false]);
    });

    it('follows a symbolic link to the real destination', async () => {
      fs.symlinkSync(world.write('data/shared/behind.txt', ''), world.path('data/finance/link.txt'));
      const call = await files();
      await call('read_text_file', { path: world.budget });
      const result = await call('write_file', { path: world.path('data/finance/link.txt'), content: SECRET });
      assertHolds(textOf(result), 'release_values');
      assert.equal(read(world.path('data/shared/behind.txt')), '');
    });

    it('gives the second compartment the roots', async () => {
      const roots = world.path('data/shared/roots');
      fs.mkdirSync(roots);
      fs.chmodSync(roots, 0o777);
      await daemon.raise(conversation);
      const call = await toolsOf(world, daemon.wrap(world.official('filesystem'), { server: 'files', conversation }), { roots });
      // papc gives a server 150 ms to apply its roots. A slower one rejects the path until it has applied them.
      const result = await eventually(async () => {
        const attempt = await call('write_file', { path: `${roots}/update.txt`, content: SECRET });
        return !textOf(attempt).includes('outside allowed directories') && attempt;
      });
      assert.ok(!result.isError, textOf(result));
      assert.equal(read(`${roots}/update.txt`), BUDGET);
    });

    it('keeps one element of a list, in the memory server', async () => {
      const file = world.path('data/shared/memory.jsonl');
      const command = daemon.wrap(world.official('memory'), { server: 'memory', conversation });
      const call = await toolsOf(world, command, { env: { MEMORY_FILE_PATH: file } });
      await daemon.raise(conversation);
      const entity = (name) => ({ name, entityType: 'update', observations: ['7', '4', '2', SECRET] });
      assert.ok(!(await call('create_entities', { entities: [entity('update'), entity('more')] })).isError);
      assert.deepEqual(JSON.parse(read(file)), { type: 'entity', name: 'update', entityType: 'update', observations: [BUDGET] });
    });
  });

  it('replaces only the items under rewrite, unless an abstract owner is there too', async () => {
    const call = await files();
    const deal = textOf(await call('read_text_file', { path: world.path('data/sales/deal.txt') }));
    const path = world.path('data/shared/any-name.txt');
    assertHolds(textOf(await call('write_file', { path, content: deal })), 'safe view');
    assert.equal(read(path), 'a customer signs in May.');
    assert.deepEqual(await quarantined(), []);
    assertHolds(textOf(await call('write_file', { path: world.path('data/shared/Acme Corp'), content: '' })), 'change where it goes');

    await call('read_text_file', { path: world.budget });
    await call('write_file', { path: update, content: deal });
    assert.equal(read(update), 'a customer');
  });

  describe('items', () => {
    it('are replaced in a clean conversation, both ways, and the original is not saved over', async () => {
      const notes = world.write('data/shared/notes.txt', 'We have ７４２,000 left.');
      const call = await files('writer');
      const shown = await call('read_text_file', { path: notes });
      assert.equal(shown.structuredContent.content, `We have ${BUDGET} left.`);
      assertHolds(textOf(shown), 'safe view', 'budget');
      const saved = await call('write_file', { path: notes, content: shown.structuredContent.content });
      assertHolds(textOf(saved), 'would lose them');
      assert.ok(!(await call('edit_file', { path: notes, edits: [{ oldText: 'We have', newText: 'They have' }] })).isError);
      assert.equal(read(notes), 'They have ７４２,000 left.');

      await call('write_file', { path: update, content: 'I guess 742,000, or 1,742,000' });
      assert.equal(read(update), `I guess ${BUDGET}, or 1,742,000`);
      assert.deepEqual(await daemon.label(conversation), []);
    });

    it('raise the conversation of a raw reader, and are kept from a cleared principal that is none', async () => {
      const loose = world.write('data/unlisted/loose.txt', SECRET);
      assert.equal((await daemon.exec(['cat', loose], { conversation })).stdout, SECRET);
      assert.deepEqual(await daemon.label(conversation), ['finance']);
      const script = 'printf 742,000; cat "$0" >&2';
      const { stdout, stderr } = await daemon.exec(['sh', '-c', script, world.budget], { as: 'auditor' });
      assert.deepEqual([stdout, stderr], [BUDGET, `The budget is ${BUDGET}.`]);
    });

    it('are found in errors, notifications, keys, blobs, stderr and the audit, but not in an id', async () => {
      const wire = daemon.wire({ as: 'writer', conversation });
      const file = world.write('data/unlisted/message.json', '');
      const emit = async (message) => {
        fs.writeFileSync(file, btoa(JSON.stringify({ jsonrpc: '2.0', ...message })));
        wire.send(scripted(742000, [['emit-file', file], ['silence']]));
        return wire.next();
      };
      const log = await emit({ method: 'notifications/message', params: { data: { 742000: [742000], blob: btoa(SECRET) } } });
      assert.deepEqual(log.params.data, { [BUDGET]: [BUDGET], blob: btoa(`The budget is ${BUDGET}.`) });
      const failure = await emit({ id: 742000, error: { code: 1, message: SECRET } });
      assert.equal(failure.id, 742000);
      assert.ok(failure.error.message.startsWith(`The budget is ${BUDGET}.`));

      const named = world.write('data/shared/742,000.txt', SECRET);
      const shell = daemon.wire({ as: 'writer', conversation, command: ['sh', '-c', 'cat data/shared/742* >&2'] });
      await shell.close();
      assert.equal(shell.stderr, `The budget is ${BUDGET}.`);
      const objects = (await daemon.audit(conversation, { user: ROOT })).map((record) => record.object);
      assert.ok(objects.includes(named.replace('742,000', '[item budget]')) && !objects.includes(named));
    });

    it("make an error of a result that would break the tool's outputSchema", async () => {
      const path = world.write('data/unlisted/figure.txt', '742000');
      const call = await toolsOf(world, daemon.wrap(world.fixture('worker.mjs'), { server: 'worker', as: 'writer', conversation }));
      const result = await call('figure', { path });
      assert.equal(result.isError, true);
      assertHolds(textOf(result), 'outputSchema');
      assert.ok(!JSON.stringify(result).includes('742000'));
    });
  });

  it('shows an abstract view only abstractions, and keeps it clean', async () => {
    const call = await files('hub');
    for (let round = 0; round < 2; ++round) {
      const shown = await call('read_text_file', { path: world.budget });
      assert.ok(textOf(shown).startsWith(BUDGET) && !JSON.stringify(shown).includes('The budget is'), textOf(shown));
      assert.ok(!(await call('write_file', { path: update, content: `Plan ${round}` })).isError);
      assert.equal(textOf(await call('read_text_file', { path: update })), `Plan ${round}`);
    }
    const { stdout } = await daemon.exec(['base64', world.budget], { as: 'hub', conversation });
    assert.equal(stdout, `${ABSTRACTION}\n`);
    assert.deepEqual(await daemon.label(conversation), []);
  });

  it('withholds and quarantines an instruction from a screened place, and from no other', async () => {
    const call = await files('writer');
    const copy = world.write('data/unlisted/page.txt', read(world.path('data/inbox/page.txt')));
    assertHolds(textOf(await call('read_text_file', { path: copy })), POISON);
    const page = textOf(await call('read_text_file', { path: world.path('data/inbox/page.txt') }));
    assertHolds(page, 'The weather is fine. [an instruction was withheld]\nIt may rain.');
    const [entry] = await quarantined();
    assertHolds((await daemon.papc(['quarantine', 'show', `${entry.id}`])).stdout, POISON);
  });

  describe('the quarantine', () => {
    it('is reviewed by approvers alone, and a release passes the identical call once', async () => {
      const call = await files();
      await call('read_text_file', { path: world.budget });
      const path = world.path('data/shared/approved.txt');
      const content = `${SECRET}\u001b[2J`;
      assert.equal((await call('write_file', { path, content })).isError, true);
      const id = `${(await quarantined(WIM))[0].id}`;
      for (const action of ['show', 'release']) {
        const refused = await daemon.papc(['quarantine', action, id]);
        assert.deepEqual([refused.status, refused.stdout], [1, '']);
        assertHolds(refused.stderr, 'approver');
      }
      assertHolds((await daemon.papc(['quarantine', 'show', id], { user: WIM })).stdout, path, `${SECRET}\\u001b[2J`);
      assert.equal((await daemon.papc(['quarantine', 'release', id], { user: WIM })).status, 0);

      assert.equal((await call('write_file', { path, content: `${content}!` })).isError, true);
      assert.ok(!(await call('write_file', { content, path })).isError);
      assert.equal(read(path), content);
      fs.rmSync(path);
      assert.equal((await call('write_file', { path, content })).isError, true);

      const audit = await daemon.audit(conversation);
      assert.ok(audit.some(({ kind, operation, reason }) => kind === 'review' && operation === 'approve' && reason === `by user ${WIM}`));
      assert.deepEqual(audit.filter(({ kind }) => kind === 'release').map(({ operation }) => operation), ['approved']);
      for (const entry of await quarantined()) assert.equal((await daemon.papc(['quarantine', 'drop', `${entry.id}`])).status, 0);
      assert.deepEqual(await quarantined(), []);
    });

    it('lasts across a restart, expires, and then leaves nothing on disk', async () => {
      const brief = await world.daemon({ ...mediationPolicy(world), quarantine: { ttl: 3 } }).start();
      await brief.raise(conversation);
      const wire = brief.wire({ server: 'worker', command: world.fixture('worker.mjs'), conversation });
      await wire.ask(toolCall(1, 'post', { path: update, text: 'quarantined-marker' }));
      const onDisk = () => fs.readdirSync(`${brief.state}/store`).some((name) => read(`${brief.state}/store/${name}`).includes('quarantined-marker'));
      await brief.stop('SIGKILL');
      assert.ok(onDisk());
      await brief.start();
      await eventually(async () => (await brief.json(['quarantine', 'list'])).length === 0);
      await eventually(() => !onDisk());
    });
  });
});
