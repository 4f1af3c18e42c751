// A local HTTP server in a compartment: `papc run --http`.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { SECRET, SUITE_PATIENCE, World, assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';
import { ANY_PORT, INITIALIZE, overHttp } from './http.mjs';
import { Wire } from './wire.mjs';

const ask = (wire, params) => wire.ask({ jsonrpc: '2.0', id: 1, method: 'test', params });

// A connection that the kernel drops is neither made nor refused, and on loopback a real one is made at once.
function canReach(port) {
  return new Promise((resolve) => {
    const socket = net.connect(port, '127.0.0.1');
    const settle = (reached) => () => (socket.destroy(), resolve(reached));
    socket.on('connect', settle(true)).on('error', settle(false)).setTimeout(300, settle(false));
  });
}

// A listener of the host's, which counts what it is sent.
async function stranger(port) {
  const server = Object.assign(net.createServer((socket) => (++server.visits, socket.destroy())), { visits: 0 });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server.unref();
}

describe('a local HTTP server', { timeout: SUITE_PATIENCE, concurrency: 2 }, () => {
  let world, daemon;
  const wires = [];
  const plain = (host = '127.0.0.1', port = '{port}') => [...world.fixture('plain_http.mjs'), host, port];
  function run(command, { url = ANY_PORT, conversation = world.newConversation() } = {}) {
    const wire = new Wire(world.spawn(overHttp(daemon.wrap(command, { server: 'local', conversation }), url)));
    return wires[wires.push(Object.assign(wire, { conversation })) - 1];
  }

  before(async () => {
    world = new World();
    daemon = await world.daemon(standardPolicy()).start();
  });
  after(async () => {
    for (const wire of wires) await wire.close();
    await world.close();
  });

  it('does not start, or send, when a stranger has its port', async () => {
    const other = await stranger(0);
    const { port } = other.address();
    const wire = run(plain('127.0.0.1', String(port)), { url: `http://127.0.0.1:${port}/mcp` });
    wire.send(INITIALIZE);
    assert.notEqual(await wire.child.ended, 0);
    assertHolds(wire.stderr, `cannot have port ${port}`, '{port}');
    assert.equal(other.visits, 0);
  });

  it('runs once if two copies want one port, and only its own bridge talks to it', async () => {
    const copies = [0, 1].map(() => run(plain('127.0.0.1', '20002'), { url: 'http://127.0.0.1:20002/mcp' }));
    const outcomes = await Promise.allSettled(copies.map((wire) => ask(wire, {})));
    assert.deepEqual(outcomes.map(({ status }) => status).sort(), ['fulfilled', 'rejected']);
    const winner = copies[outcomes.findIndex(({ value }) => value)];
    assert.equal((await ask(winner, {})).result.seen.length, 2);
    assert.match(outcomes.find(({ reason }) => reason).reason.message, /papc: the server .* port 20002/);
  });

  it('is a stdio server, with a clean audit', async () => {
    for (const host of ['127.0.0.1', '::1', '::']) {
      const wire = run(plain(host));
      for (const message of [INITIALIZE, { jsonrpc: '2.0', method: 'notifications/initialized' }]) wire.send(message);
      const text = 'é'.repeat(1e6);
      wire.send({ jsonrpc: '2.0', id: 1, method: 'test', params: { text } });
      wire.child.stdin.end();
      assert.equal((await wire.next()).id, 0);
      const { result } = await wire.next();
      assert.deepEqual([result.session, result.seen, result.text], ['the-session', ['initialize', 'notifications/initialized', 'test'], text]);
      assert.equal(await wire.child.ended, 0);
      assert.equal(wire.stderr, 'this is no message\n');
      assert.deepEqual((await daemon.audit(wire.conversation)).filter(({ verdict }) => verdict === 'refused'), []);
    }
  });

  it('is reached by nothing else, clean or labelled, with two copies at once', async () => {
    const bare = world.spawn(plain('0.0.0.0', '20001'));
    await once(bare.stdout, 'data');
    await eventually(() => canReach(20001));
    bare.kill();

    const [clean, labelled] = [run(plain('0.0.0.0')), run(plain('0.0.0.0'))];
    const ports = [(await ask(clean, {})).result.port, (await ask(labelled, {})).result.port];
    assert.notEqual(ports[0], ports[1]);
    assert.equal((await ask(labelled, { read: world.budget })).result.read, SECRET);
    assert.deepEqual(await daemon.label(labelled.conversation), ['finance']);
    assert.deepEqual(await Promise.all(ports.map(canReach)), [false, false]);
    const neighbour = await daemon.exec(['bash', '-c', `: </dev/tcp/127.0.0.1/${ports[1]}`]);
    assertHolds(neighbour.stderr, 'Permission denied');

    // New connections work after the raise, and in a copy that starts labelled.
    await ask(labelled, { drop: true });
    assert.equal((await ask(labelled, { text: 'again' })).result.text, 'again');
    assert.equal((await ask(run(plain(), labelled), { read: world.budget })).result.read, SECRET);
  });

  it('is not mistaken for a stranger who takes its port later, even one that the policy lists', async () => {
    const open = await world.daemon({ ...standardPolicy(), peers: [{ address: '127.0.0.1:*' }] }).start();
    const wire = new Wire(world.spawn(overHttp(open.wrap(plain(), { server: 'local' }))));
    const { port } = (await ask(wire, { leave: true })).result;
    const other = await stranger(port);
    assertHolds((await ask(wire, {})).error.message, 'no longer listens');
    assert.equal(other.visits, 0);
    await open.exec(['bash', '-c', `: </dev/tcp/127.0.0.1/${port}`]);
    await eventually(() => other.visits === 1);
    await wire.close();
  });

  it('answers each call once, whatever the server does', async () => {
    const wire = run(plain());
    const response = (status, fields, body = '') => ({ raw: `HTTP/1.1 ${status}\r\n${fields}Connection: close\r\n\r\n${body}` });
    await ask(wire, {}); // libcurl's default is to resend a request that fails on a reused connection
    for (const [params, cause] of [
      [{ drop: true }, 'closed the connection'],
      [{ raw: 'SSH-2.0\r\n\r\n' }, 'not valid HTTP'],
      [response('500 Oops', '', '<html>'), '500 Internal Server Error'],
      [response('307 Moved', 'Location: /mcp/\r\n'), 'to /mcp/'],
      [response('400 No', '', '{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"its own words"}}'), 'its own words'],
      [response('200 OK', '', '{"id":1,"id":1,"result":{}}'), 'the same key twice'],
      [response('200 OK', 'Content-Type: text/event-stream\r\n', ': nothing\n\n'), 'held no answer'],
    ]) {
      const { id, error } = await ask(wire, params);
      assert.equal(id, 1);
      assertHolds(error.message, cause);
    }
    assert.equal((await ask(wire, {})).result.seen.length, 9);
    await ask(wire, { exit: 7 });
    assert.equal(await wire.child.ended, 7);
  });

  it('ends when its session has, or when it never listens', async () => {
    const wire = run(plain());
    await wire.ask(INITIALIZE);
    assertHolds((await ask(wire, { raw: 'HTTP/1.1 404 Not Found\r\n\r\n' })).error.message, '404');
    assert.equal(await wire.child.ended, 1);
    const missing = run(['/no/such/server']);
    assert.equal(await missing.child.ended, 127);
    assertHolds(missing.stderr, 'cannot run /no/such/server');
  });

  it('has a stream resumed when it breaks one off', async () => {
    const wire = run([...world.fixture('features.mjs'), '{port}', 'resumable']);
    await wire.ask(INITIALIZE);
    const { result } = await wire.ask({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'test_reconnection' } });
    assert.equal(textOf(result), 'resumed');
  });
});
