// A file that was shown with an item withheld is not overwritten, however the call names it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe, it } from 'node:test';

import { SECRET, SUITE_PATIENCE, World, assertHolds, textOf } from './harness.mjs';
import { BUDGET, mediationPolicy, toolCall, toolsOf } from './mediation.mjs';

const REDACTED = `The budget is ${BUDGET}.`;
const NAME = 'café notes.txt';

describe('a redacted file', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, call, callBare, sharedDirectory;
  let fileCount = 0;
  const conversation = 'redacted';
  const getServerCommand = () => [...world.official('filesystem'), sharedDirectory];
  const connect = (options, wrap = true) => {
    const command = wrap ? daemon.wrap(getServerCommand(), { server: 'files', as: 'writer', conversation, ...options }) : getServerCommand();
    return toolsOf(world, command, { env: { HOME: sharedDirectory } });
  };
  before(async () => {
    world = new World();
    sharedDirectory = world.path('data/shared');
    daemon = await world.daemon(mediationPolicy(world)).start();
    [call, callBare] = await Promise.all([connect(), connect({}, false)]);
  });
  after(() => world.close());

  const readFile = (file) => fs.readFileSync(file, 'utf8');
  const makeRelative = (file) => path.relative(sharedDirectory, file);

  function createOriginal() {
    const file = world.write(`data/shared/${++fileCount}/${NAME}`, SECRET);
    fs.chmodSync(path.dirname(file), 0o777);
    return file;
  }

  async function readRedacted(spell = (file) => file, callTool = call) {
    const file = createOriginal();
    assert.equal((await callTool('read_text_file', { path: spell(file) })).structuredContent.content, REDACTED);
    return file;
  }

  function createLink(link, file, name) {
    link(file, path.join(path.dirname(file), name));
    return path.join(path.dirname(file), name);
  }

  const spellings = {
    'a relative path': makeRelative,
    'a path under ~': (file) => `~/${makeRelative(file)}`,
    'a trailing slash': (file) => `${file}/`,
    '.. after a symbolic link': (file) => {
      fs.symlinkSync(sharedDirectory, `${file}.up`);
      return `${file}.up/../${NAME}`;
    },
    'a symbolic link': (file) => createLink(fs.symlinkSync, file, 'symbolic'),
    'a hard link': (file) => createLink(fs.linkSync, file, 'hard'),
    'decomposed Unicode': (file) => file.normalize('NFD'),
    'another kind of space': (file) => file.replace(' notes', '\u202fnotes'),
    'the decomposed name of a hard link': (file) => createLink(fs.linkSync, file, 'é').normalize('NFD'),
  };
  for (const [description, spell] of Object.entries(spellings)) {
    it(`is not overwritten through ${description}`, async () => {
      const file = await readRedacted();
      const write = { path: spell(file), content: 'The budget is withheld.' };
      assertHolds(textOf(await call('write_file', write)), 'papc refused', 'parts withheld');
      assert.equal(readFile(file), SECRET);
      await callBare('write_file', write);
      assert.equal(readFile(file), write.content, 'the control must reach the file');
    });
  }

  it('is protected when it was read by a relative path or through a hard link', async () => {
    for (const spell of [makeRelative, spellings['a hard link']]) {
      const file = await readRedacted(spell);
      await call('write_file', { path: file, content: 'The budget is withheld.' });
      assert.equal(readFile(file), SECRET);
    }
  });

  it('is protected when it was read as a resource, and from a file URI', async (t) => {
    const file = createOriginal();
    const wire = daemon.wire({ server: 'files', as: 'writer', command: getServerCommand() });
    t.after(() => wire.close());
    const clientInfo = { name: 'tests', version: '1' };
    await wire.ask({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo } });
    const uri = encodeURI(`file://${file}`);
    assertHolds(JSON.stringify(await wire.ask({ jsonrpc: '2.0', id: 1, method: 'resources/read', params: { uri } })), REDACTED);
    for (const target of [file, uri])
      assertHolds(textOf((await wire.ask(toolCall(2, 'write_file', { path: target, content: REDACTED }))).result), 'papc refused');
  });

  it('stays protected when it or its directory is moved, and may be moved back', async () => {
    const file = await readRedacted();
    const [renamed, movedDirectory] = [`${file}.old`, `${path.dirname(file)}-moved`];
    await call('move_file', { source: file, destination: renamed });
    await call('write_file', { path: renamed, content: REDACTED });
    await call('move_file', { source: renamed, destination: file });
    await call('move_file', { source: path.dirname(file), destination: movedDirectory });
    await call('write_file', { path: path.join(movedDirectory, NAME), content: 'other text' });
    assert.equal(readFile(path.join(movedDirectory, NAME)), SECRET);
  });

  it('is not replaced by a copy or a move of the redacted text', async () => {
    const file = await readRedacted();
    const draft = `${file}.draft`;
    await call('write_file', { path: draft, content: REDACTED });
    for (const tool of ['copy_file', 'move_file'])
      assertHolds(textOf(await call(tool, { source: draft, destination: file })), 'papc refused', 'would lose them');
  });

  for (const server of ['worker', 'unprofiled']) {
    it(`is protected from an unlisted tool of the server "${server}"`, async () => {
      const file = await readRedacted();
      const callOther = await connect({ server });
      assertHolds(textOf(await callOther('write_file', { path: makeRelative(file), content: REDACTED })), 'papc refused');
      assert.equal(readFile(file), SECRET);
    });
  }

  it('is protected when it is one of more files than papc tracks', async () => {
    const callFresh = await connect({ conversation: world.newConversation() });
    const paths = Array.from({ length: 300 }, (_, index) => makeRelative(world.write(`data/shared/many/${index}`, SECRET)));
    await callFresh('read_multiple_files', { paths });
    for (const relative of paths.slice(-45)) {
      await callFresh('write_file', { path: path.join(sharedDirectory, relative), content: REDACTED });
      assert.equal(readFile(path.join(sharedDirectory, relative)), SECRET);
    }
  });

  it('is protected when a command has printed it', async () => {
    const [file, options] = [createOriginal(), { as: 'writer', conversation: world.newConversation() }];
    const { stdout } = await daemon.exec(['cat', file], options);
    assert.equal(stdout, REDACTED);
    await (await connect(options))('write_file', { path: file, content: stdout });
    assert.equal(readFile(file), SECRET);
  });

  it('leaves other files, edits and other conversations alone', async () => {
    const file = await readRedacted();
    const other = path.join(path.dirname(file), 'résumé of notes.txt');
    for (const content of [REDACTED, 'second version']) {
      await call('write_file', { path: other, content });
      assert.equal(readFile(other), content);
    }
    await call('edit_file', { path: makeRelative(file), edits: [{ oldText: 'The', newText: 'Our' }] });
    assert.equal(readFile(file), SECRET.replace('The', 'Our'));
    await (await connect({ conversation: world.newConversation() }))('write_file', { path: makeRelative(file), content: 'new' });
    assert.equal(readFile(file), 'new');
  });
});
