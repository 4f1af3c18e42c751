// The relay, line by line, against a scripted server.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { SECRET, SUITE_PATIENCE, World, assertHolds, eventually, processesWith, textOf } from './harness.mjs';
import { scripted } from './wire.mjs';

const MIB = 1 << 20;
const emit = (line) => ['emit', Buffer.from(line).toString('base64')];
const rpc = (fields) => ({ jsonrpc: '2.0', ...fields });

describe('the relay', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, bystander;
  let files = 0;
  const sharedFile = () => world.path(`data/shared/${++files}`);
  const open = (file) => fs.writeFileSync(file, '');
  const assertUndisturbed = async () => assert.equal(textOf(await bystander.call(['say', 'here'])), 'here');
  const flowOn = async (wire, object) =>
    (await daemon.audit(wire.conversation)).find((record) => record.kind === 'flow' && record.object === object);
  const callsOf = async (wire) => (await daemon.audit(wire.conversation)).filter((record) => record.kind === 'call');

  // A connection that ends with the test.
  function connect(t, options) {
    const wire = daemon.wire(options);
    t.after(() => wire.close());
    return wire;
  }

  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
    bystander = daemon.wire();
  });
  after(() => world.close());

  const revisions = {
    '2024-11-05': [
      rpc({ id: 0, method: 'roots/list' }),
      rpc({ method: 'notifications/progress', params: { progress: 1 } }),
    ],
    '2025-03-26': [[rpc({ id: 0, method: 'ping' }), rpc({ method: 'notifications/message', params: { data: 'a' } })]],
    '2025-06-18': [rpc({ id: 0, method: 'elicitation/create', params: { message: 'Name?' } })],
    '2025-11-25': [rpc({ id: 9, method: 'tasks/result', params: { taskId: 't' } })],
    '2026-07-28': [rpc({ id: 9, result: { resultType: 'input_required', requestState: 's', cacheScope: 'public' } })],
  };
  for (const [protocolVersion, messages] of Object.entries(revisions)) {
    it(`passes revision ${protocolVersion} byte for byte, both ways`, async (t) => {
      const wire = connect(t, { command: ['cat'] });
      const opening =
        protocolVersion < '2026'
          ? { method: 'initialize', params: { protocolVersion } }
          : {
              method: 'server/discover',
              params: { _meta: { 'io.modelcontextprotocol/protocolVersion': protocolVersion } },
            };
      for (const message of [rpc({ id: 1, ...opening }), ...messages]) {
        const line = JSON.stringify(message).replaceAll('":', '" : ').replaceAll('/', '\\u002f');
        wire.send(line);
        assert.equal(await wire.line(), line);
      }
    });
  }

  it('explains a refusal inside a batch', async (t) => {
    const wire = connect(t);
    await wire.call(['read', world.budget]);
    const answers = await wire.ask([scripted(1, [['write', sharedFile(), 'a']]), scripted(2, [])]);
    assert.deepEqual(
      answers.map(({ id, result }) => [id, result.isError]),
      [
        [1, true],
        [2, undefined],
      ],
    );
    for (const { result } of answers) assertHolds(textOf(result), 'papc refused', 'may concern another of them');
  });

  it('labels unknown methods in both directions', async (t) => {
    const source = connect(t);
    const sink = connect(t, { conversation: source.conversation });
    await sink.call();
    source.send(
      scripted(undefined, [['read', world.budget], emit('{"jsonrpc":"2.0","method":"future/news"}')], 'future/read'),
    );
    assert.equal((await source.next()).method, 'future/news');
    assert.deepEqual(await daemon.label(source.conversation), ['finance']);
    const file = sharedFile();
    assert.equal((await sink.ask(scripted(1, [['write', file, SECRET]], 'future/write'))).result.isError, true);
    assert.ok(!fs.existsSync(file));
  });

  it('matches answers to odd ids', async (t) => {
    const wire = connect(t, { as: 'writer' });
    for (const id of ['0', '-0', '"1"', '""', '-7', '1.5', '1e2', '9007199254740993', '"\\u0041"']) {
      wire.send(JSON.stringify(scripted('ID', [['read', world.budget]])).replace('"ID"', id));
      assertHolds(`${id}: ${textOf((await wire.next()).result)}`, 'papc refused');
    }
  });

  it('raises a server for no handshake, ping or plain list, but for a cursor that it did not issue', async (t) => {
    const wire = connect(t);
    await wire.ask(rpc({ id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25' } }));
    await daemon.raise(wire.conversation);
    wire.send(rpc({ method: 'notifications/initialized' }));
    for (const method of ['ping', 'tools/list', 'prompts/list', 'resources/list'])
      await wire.ask(rpc({ id: 1, method }));
    await wire.ask(rpc({ id: 2, method: 'tools/list', params: { cursor: SECRET } }));
    assert.deepEqual(
      (await callsOf(wire)).map((call) => call.label.join()),
      ['', '', '', '', '', '', 'finance'],
    );
  });

  it('lets a lower call finish before it raises the server', async (t) => {
    const wire = connect(t);
    const [gate, file] = [sharedFile(), sharedFile()];
    wire.send(
      scripted(1, [
        ['await', gate],
        ['write', file, 'clean'],
      ]),
    );
    await wire.call();
    await daemon.raise(wire.conversation);
    wire.send(scripted(2, [['say', SECRET]]));
    await assertUndisturbed();
    open(gate);
    assert.deepEqual([(await wire.next()).id, (await wire.next()).id], [1, 2]);
    assert.equal(fs.readFileSync(file, 'utf8'), 'clean');
  });

  it('does not wait for ever on a lower call', async (t) => {
    const wire = connect(t);
    wire.send(scripted(1, [['silence']]));
    await wire.call();
    await daemon.raise(wire.conversation);
    assert.equal((await wire.call(['write', sharedFile(), SECRET])).isError, true);
  });

  it('gives a flow to every call in flight, and to no cancelled one', async (t) => {
    const wire = connect(t);
    for (const id of [1, 2]) wire.send(scripted(id, [['silence']]));
    wire.send(rpc({ method: 'notifications/cancelled', params: { requestId: 2 } }));
    await wire.call(['read', world.budget]);
    const calls = await callsOf(wire);
    assert.deepEqual((await flowOn(wire, world.budget)).calls, [calls[0].id, calls[3].id]);
  });

  it('records a flow with no call in flight as background', async (t) => {
    const wire = connect(t);
    const gate = sharedFile();
    await wire.call(['later', ['await', gate], ['read', world.budget]]);
    open(gate);
    assert.deepEqual((await eventually(() => flowOn(wire, world.budget))).calls, []);
    assert.deepEqual(await daemon.label(wire.conversation), []);
  });

  it('names the held file that blocks a read or a message', async (t) => {
    const wire = connect(t);
    const held = sharedFile();
    await wire.call(['hold', held], ['write', sharedFile(), 'another']);
    assertHolds(textOf(await wire.call(['read', world.budget])), `${held} open for writing`);
    await daemon.raise(wire.conversation);
    const refused = await wire.call(['say', SECRET]);
    assert.equal(refused.isError, true);
    assertHolds(textOf(refused), 'papc refused to pass on', `${held} open for writing`);
  });

  it('reads once the held file is closed', async (t) => {
    assert.equal(textOf(await connect(t).call(['hold', sharedFile()], ['release'], ['read', world.budget])), SECRET);
  });

  it("withholds a labelled server's stderr and exit status", async (t) => {
    const wire = connect(t);
    await wire.call(['log', 'starting']);
    await eventually(() => wire.stderr.includes('starting'));
    wire.send(
      scripted(1, [
        ['read', world.budget],
        ['log', SECRET],
        ['exit', 74],
      ]),
    );
    assert.equal(await wire.child.ended, 1);
    assertHolds(wire.stderr, 'stderr is withheld');
    assert.ok(!wire.stderr.includes(SECRET));
  });

  // Each is the inside of a message whose other members are sound.
  const faults = {
    'not valid JSON': '{"a":tru}',
    'the same key twice': '{"name":"a","n\\u0061me":"b"}',
    'carriage return': '{"_meta":\r{"id":8,"method":"ping"}\r}',
    'not valid UTF-8': '{"a":"\xff"}',
    'nested more than 512': `${'['.repeat(100_000)}${']'.repeat(100_000)}`,
  };
  for (const [fault, inside] of Object.entries(faults)) {
    const line = (members) => Buffer.from(`{"jsonrpc":"2.0","id":7,${members}:${inside}}`, 'latin1');

    it(`answers for a client's request with this fault: ${fault}`, async (t) => {
      const wire = connect(t);
      const { id, error } = await wire.ask(line('"method":"tools/call","params"'));
      assert.equal(id, 7);
      assertHolds(error.message, 'from the client', fault);
      assert.deepEqual(await wire.seen(), []);
      await assertUndisturbed();
    });

    it(`answers for a server's result with this fault: ${fault}`, async (t) => {
      const wire = connect(t);
      const { id, result } = await wire.ask(scripted(7, [emit(line('"result"')), ['silence']]));
      assert.deepEqual([id, result.isError], [7, true]);
      assertHolds(textOf(result), 'from the server', fault);
      assert.equal(textOf(await wire.call()), 'done');
      await assertUndisturbed();
    });
  }

  it("raises the conversation before it tells of a labelled server's fault", async (t) => {
    const wire = connect(t);
    const { result } = await wire.ask(
      scripted(-7, [['read', world.budget], emit('{"id":-7,"result":?}'), ['silence']]),
    );
    assertHolds(textOf(result), 'not valid JSON');
    assert.deepEqual(await daemon.label(wire.conversation), ['finance']);
    const rejected = (await daemon.audit(wire.conversation)).find((record) => record.reason === 'malformed');
    assert.deepEqual(rejected.tools, ['script']);
  });

  // The first-generation SDK writes the id last, so a stray line break parts an answer from it.
  const cutShort = emit('{"result":{"content":[{"type":"text","text":"one\ntwo"}]},"jsonrpc":"2.0","id":1}');

  it('fails the call that an answer with no id was for, and no other', async (t) => {
    const wire = connect(t);
    assertHolds(textOf(await wire.call(cutShort, ['silence'])), 'from the server', 'not valid JSON');

    const gate = sharedFile();
    wire.send(scripted('slow', [['await', gate]]));
    wire.send(scripted('lost', [cutShort, ['silence']]));
    assert.equal(textOf(await wire.call()), 'done');
    wire.send(scripted('later', [['silence']]));
    open(gate);
    const [slow, lost] = [await wire.next(), await wire.next()];
    assert.deepEqual([slow.id, textOf(slow.result), lost.id, lost.result.isError], ['slow', 'done', 'lost', true]);
    assert.equal(textOf(await wire.call()), 'done');
    wire.send(rpc({ method: 'notifications/cancelled', params: { requestId: 'later' } }));
  });

  it('blames no other call once the client has given up on the lost one', async (t) => {
    const wire = connect(t);
    const gate = sharedFile();
    wire.send(scripted('slow', [['await', gate]]));
    wire.send(scripted('lost', [cutShort, ['silence']]));
    await wire.call();
    wire.send(rpc({ method: 'notifications/cancelled', params: { requestId: 'lost' } }));
    assert.equal(textOf(await wire.call()), 'done');
    open(gate);
    assert.equal(textOf((await wire.next()).result), 'done');
  });

  it("answers for each result of a server's faulty batch, whatever its id", async (t) => {
    const wire = connect(t);
    for (const id of [1.5, 'é']) wire.send(scripted(id, [['silence']]));
    wire.send(scripted(3, [emit('[{"id":1.5,"result":{}},{"id":"\\u00e9","result":?},{"id":3,"result":{}}]'), ['silence']]));
    for (const id of [1.5, 'é', 3]) {
      const answer = await wire.next();
      assert.deepEqual([answer.id, answer.result.isError], [id, true]);
    }
  });

  it('tells an answer that was logged from one that was spoilt by a log', async (t) => {
    const wire = connect(t);
    const line = (id) => emit(`Sending ${JSON.stringify(rpc({ id, result: {} }))}`);
    assert.equal(textOf((await wire.ask(scripted(1, [line(1), ['say', 'real']]))).result), 'real');
    assertHolds(textOf((await wire.ask(scripted(2, [line(2), ['silence']]))).result), 'from the server');
  });

  it('refuses with an error where the client expects a task', async (t) => {
    const call = scripted(1, [emit('{"id":1,"result":?}'), ['silence']]);
    call.params.task = { ttl: 1000 };
    assertHolds((await connect(t).ask(call)).error.message, 'from the server');
  });

  it('ends a server that has closed its output', async () => {
    const wire = daemon.wire({ command: ['sh', '-c', 'exec sleep 1000 >&-'] });
    assert.notEqual(await wire.child.ended, 0);
  });

  it('waits for no probe that an older server left unanswered', async (t) => {
    const wire = connect(t);
    wire.send(scripted(1, [['silence']], 'server/discover'));
    await wire.ask(rpc({ id: 2, method: 'initialize', params: { protocolVersion: '2025-11-25' } }));
    await wire.call(['read', world.budget]);
    assert.deepEqual((await flowOn(wire, world.budget)).calls, [(await callsOf(wire))[2].id]);
  });

  it('reports plain text from either side, and carries on', async (t) => {
    const wire = connect(t);
    const { id, error } = await wire.ask('hello');
    assert.deepEqual([id, error.code], [undefined, -32700]);
    assert.equal(textOf(await wire.call(emit('Listening \x1b[2J'))), 'done');
    await eventually(() => wire.stderr.includes('It began: Listening \\u001b[2J'));
  });

  it('relays no part of a batch with a fault', async (t) => {
    const wire = connect(t);
    wire.send('[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","id":2,"method":"a","method":"b"}]');
    const { id, error } = await wire.next();
    assert.deepEqual([id, error.code], [undefined, -32700]);
    assert.deepEqual(await wire.seen(), []);
  });

  it('passes 64 MiB each way', async (t) => {
    const text = 'y'.repeat(64 * MIB);
    assert.ok(textOf(await connect(t).call(['say', text])) === text);
  });

  it('refuses a message over the limit, each way', async (t) => {
    const wire = connect(t);
    assertHolds((await wire.ask(scripted(1, [['say', 'y'.repeat(128 * MIB)]]))).error.message, 'limit of 128 MiB');
    assertHolds(textOf(await wire.call(['fill', 128 * MIB])), 'limit of 128 MiB');
    assert.equal(textOf(await wire.call()), 'done');
    await assertUndisturbed();
  });

  it('says when a server stops reading, and loses nothing', async (t) => {
    const wire = connect(t);
    const gate = sharedFile();
    wire.send(scripted(1, [['freeze', gate]]));
    wire.send(scripted(2, [['say', 'y'.repeat(8 * MIB)]]));
    await eventually(() => wire.stderr.includes('the server has not read its input'));
    await assertUndisturbed();
    open(gate);
    assert.equal((await wire.next()).id, 1);
    assert.equal(textOf((await wire.next()).result).length, 8 * MIB);
  });

  it('says when a client stops reading, and loses nothing', async (t) => {
    const wire = connect(t);
    wire.child.stdout.pause();
    wire.send(scripted(1, [['fill', 8 * MIB]]));
    await eventually(() => wire.stderr.includes('the client has not read its input'));
    await assertUndisturbed();
    wire.child.stdout.resume();
    assert.equal(textOf((await wire.next()).result).length, 8 * MIB);
  });

  it('lets a slow call outlast every timer, even once the client has no more to send', async (t) => {
    const wire = connect(t);
    wire.send(
      scripted(1, [
        ['sleep', 6500],
        ['say', 'late'],
      ]),
    );
    wire.child.stdin.end();
    assert.equal(textOf((await wire.next()).result), 'late');
  });

  const endings = {
    'the client closes its end': (wire) => wire.child.stdin.end(),
    'papc run is killed': (wire) => wire.child.kill('SIGKILL'),
    'the server exits': (wire) => wire.send(scripted(1, [['exit', 0]])),
    'the client goes while its message waits for a frozen server': async (wire) => {
      wire.send(scripted(1, [['freeze', sharedFile()]]));
      wire.send(scripted(2, [['say', 'y'.repeat(8 * MIB)]]));
      await once(wire.child.stdin, 'drain');
      for (const stream of [wire.child.stdin, wire.child.stdout]) stream.destroy();
    },
  };
  for (const [ending, end] of Object.entries(endings)) {
    it(`leaves no orphan when ${ending}`, async () => {
      const marker = sharedFile() + '-marker';
      const wire = daemon.wire({ command: [...world.fixture('scripted.mjs'), marker] });
      await wire.call(['linger', marker]);
      await eventually(() => processesWith(marker).length === 3);
      await end(wire);
      await wire.child.ended;
      await eventually(() => processesWith(marker).length === 0);
    });
  }
});
