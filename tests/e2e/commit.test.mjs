// What is forwarded equals what the audit records, and a refusal consumes no approval and loses no payload.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { after, before, describe, it } from 'node:test';

import { ROOT, SECRET, SUITE_PATIENCE, World, assertHolds, textOf } from './harness.mjs';
import { POISON, mediationPolicy, toolCall, toolsOf } from './mediation.mjs';
import { scripted } from './wire.mjs';

describe('committing a message', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  before(async () => {
    world = new World();
    const policy = mediationPolicy(world);
    const tools = { script: { channel: 'workspace', effect: 'append', target: ['/path'] } };
    policy.servers.scripted = { profile: { tools } };
    daemon = await world.daemon({ ...policy, risk: { mode: 'paper' }, lease: { remove: [], tools: ['revoked'] } }).start();
  });
  after(() => world.close());

  const listQuarantine = async (conversation) =>
    (await daemon.json(['quarantine', 'list'], { user: ROOT })).filter((entry) => entry.conversation === conversation);
  const releaseEntry = ({ id }) => daemon.json(['quarantine', 'release', `${id}`], { user: ROOT });
  const listCalls = async (conversation) =>
    (await daemon.audit(conversation, { user: ROOT })).filter(({ kind }) => kind === 'call');
  const makeSharedWrite = (id, text) =>
    toolCall(id, 'script', { path: world.path('data/shared/board.txt'), steps: [['say', text]] });

  // Returns the responses in id order, whether or not the batch was split.
  async function sendBatch(wire, requests) {
    wire.send(requests);
    const responses = [];
    while (responses.length < requests.length) responses.push(...[await wire.next()].flat());
    return responses.sort((left, right) => left.id - right.id);
  }

  it('forwards a released call once, however often a batch repeats it', async (t) => {
    const wire = daemon.wire({ as: 'writer' });
    t.after(() => wire.close());
    assert.equal((await wire.ask(makeSharedWrite(0, POISON))).result.isError, true);
    await releaseEntry((await listQuarantine(wire.conversation))[0]);

    const responses = await sendBatch(wire, [1, 2, 3].map((id) => makeSharedWrite(id, POISON)));
    const calls = (await listCalls(wire.conversation)).slice(1);
    assert.deepEqual(responses.map(({ result }) => textOf(result).includes('papc refused')), [false, true, true]);
    assert.deepEqual(calls.map(({ verdict }) => verdict), ['allowed', 'refused', 'refused']);
    assert.deepEqual((await wire.seen()).flatMap((line) => JSON.parse(line)).map(({ id }) => id), [1]);
  });

  it('applies a narrowing to the later calls of the same batch', async (t) => {
    const wire = daemon.wire();
    t.after(() => wire.close());
    const [first, second] = await sendBatch(wire, [makeSharedWrite(1, 'hello'), toolCall(2, 'revoked', {})]);
    assert.equal(textOf(first.result), 'hello');
    assertHolds(textOf(second.result), 'has lost this tool');
  });

  it('keeps a batch of ordinary calls whole', async (t) => {
    const wire = daemon.wire({ server: 'unlisted' });
    t.after(() => wire.close());
    assert.deepEqual((await wire.ask([scripted(1, []), scripted(2, [])])).map(({ id }) => id), [1, 2]);
  });

  it('keeps an approval when no server can take the call', async (t) => {
    const connect = (conversation) => daemon.wire({ server: 'single', command: world.fixture('worker.mjs'), conversation });
    const path = world.write('data/shared/approved.txt', '');
    const post = toolCall(1, 'post', { path, text: SECRET });
    const conversation = world.newConversation();
    const [clean, labelled] = [connect(conversation), connect(conversation)];
    t.after(() => Promise.all([clean.close(), labelled.close()]));
    await clean.ask({ jsonrpc: '2.0', id: 0, method: 'ping' });
    await labelled.ask(toolCall(0, 'read', { path: world.budget }));
    await labelled.ask(post);
    await releaseEntry((await listQuarantine(conversation))[0]);

    assertHolds(textOf((await labelled.ask(post)).result), 'is not restartable');
    await clean.ask(post);
    assert.equal(fs.readFileSync(path, 'utf8'), `${SECRET}\n`);
    assert.deepEqual(await listQuarantine(conversation), []);
  });

  it("records the requests that it repeats to a server's copy", async (t) => {
    const wire = daemon.wire({ server: 'worker', as: 'hub', command: world.fixture('worker.mjs') });
    t.after(() => wire.close());
    await wire.ask({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25' } });
    await wire.ask({ jsonrpc: '2.0', id: 1, method: 'resources/subscribe', params: { uri: 'test://page' } });
    await wire.ask(toolCall(2, 'read', { path: world.budget }));
    await wire.next();
    const received = JSON.parse(textOf((await wire.ask(toolCall(3, 'seen', {}))).result));
    const calls = await listCalls(wire.conversation);
    assert.deepEqual(
      calls.filter(({ compartment }) => compartment === calls.at(-1).compartment).map(({ operation }) => operation),
      received.map((line) => JSON.parse(line)).filter(({ id }) => id !== undefined).map(({ method }) => method),
    );
  });

  it('refuses an unknown review action, and keeps the payload', async (t) => {
    const wire = daemon.wire({ as: 'writer' });
    t.after(() => wire.close());
    await wire.ask(makeSharedWrite(0, POISON));
    const [entry] = await listQuarantine(wire.conversation);
    // The CLI accepts only known actions, and Node cannot pass the namespace descriptor that a request needs.
    const script = `
import json, os, socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
socket.send_fds(connection, [sys.argv[2].encode() + b"\\n"], [os.open("/proc/self/ns/mnt", os.O_RDONLY)])
print(connection.makefile().readline())`;
    const request = JSON.stringify({ command: 'quarantine review', action: 'approve', id: entry.id });
    const reply = JSON.parse(execFileSync('python3', ['-c', script, daemon.socket, request]));
    assert.match(reply.error ?? '', /unknown review action "approve".*show, release or drop/);
    assert.deepEqual(await listQuarantine(wire.conversation), [entry]);
    assert.ok(!(await daemon.audit(wire.conversation)).some(({ kind }) => kind === 'review'));
  });
});

// Sending 10,000 letters is slow, so they are inserted into a stored state that has no checksums yet. That state has one
// letter each for the writer and the auditor.
describe('a mailbox', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  before(async () => {
    world = new World();
    execFileSync('tar', ['-xzf', world.path('fixtures/state-0.2.0.tar.gz'), '-C', world.root, 'state']);
    const database = new DatabaseSync(world.path('state/store/vault.db'));
    database.exec(`
      WITH RECURSIVE sequence(n) AS (VALUES (2) UNION ALL SELECT n + 1 FROM sequence WHERE n < 9999)
        INSERT INTO letters SELECT NULL, 'writer', 'analyst', '', 1, 'filler' FROM sequence;
      INSERT INTO letters VALUES (NULL, 'auditor', 'analyst', 'removed-owner', 1, 'undeliverable')`);
    database.close();
    daemon = await Object.assign(world.daemon(mediationPolicy(world)), { state: world.path('state') }).start();
  });
  after(() => world.close());

  const openMailbox = (as, conversation = world.newConversation()) =>
    toolsOf(world, daemon.command(['mailbox', '--as', as, '--conversation', conversation]));

  it('refuses a letter when it is full, and keeps the approval', async () => {
    const conversation = world.newConversation();
    const [callSender, callRecipient] = await Promise.all([openMailbox('analyst', conversation), openMailbox('writer')]);
    const letter = { to: 'writer', text: SECRET };
    await daemon.raise(conversation);
    const [, id] = textOf(await callSender('send', letter)).match(/^Sent\..*quarantine release (\d+)/s);
    await daemon.json(['quarantine', 'release', id], { user: ROOT });

    const recordCount = (await daemon.audit(conversation)).length;
    assertHolds(textOf(await callSender('send', letter)), 'mailbox is full');
    const records = (await daemon.audit(conversation)).slice(recordCount);
    assert.deepEqual(records.map(({ kind, verdict, reason }) => [kind, verdict, reason]), [['call', 'refused', 'no-room']]);
    await callRecipient('receive');
    assert.equal(textOf(await callSender('send', letter)), 'Sent.');
  });

  it('delivers the letters before one that cannot be delivered', async () => {
    const call = await openMailbox('auditor');
    assertHolds(textOf(await call('receive')), 'For the auditor.');
    assertHolds(textOf(await call('receive')), 'removed-owner');
  });
});
