// `papc serve`, at the level of HTTP.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { ROOT, SECRET, SUITE_PATIENCE, World, assertHolds, eventually, standardPolicy, textOf } from './harness.mjs';
import { Caller, INITIALIZE, exchangeBytes, serve, writeTokens } from './http.mjs';
import { scripted } from './wire.mjs';

const emit = (message) => ['emit', btoa(JSON.stringify({ jsonrpc: '2.0', ...message }))];
const say = (id, text) => scripted(id, [['say', text]]);

describe('papc serve', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, served, sink;
  const running = [];
  const start = async (options, command = world.fixture('scripted.mjs')) => running[running.push(await serve(daemon, command, options)) - 1];
  const call = async (caller, ...steps) => (await caller.ask(scripted('call', steps))).result;
  const seen = async (caller) => JSON.parse(textOf(await call(caller, ['seen'])));
  const servers = async ({ conversation }) => (await daemon.json(['conversation', 'list'])).find((entry) => entry.conversation === conversation)?.servers.length ?? 0;

  before(async () => {
    world = new World();
    sink = Object.assign(net.createServer((socket) => socket.on('data', (bytes) => (sink.heard += bytes))), { heard: '' });
    await once(sink.listen(0, '127.0.0.1'), 'listening');
    daemon = await world.daemon({ ...standardPolicy(), peers: [{ address: `127.0.0.1:${sink.address().port}` }] }).start();
    served = await start({ options: ['--allow-origin', 'http://localhost:6274', '--allow-host', 'Mcp.Example'] });
  });
  after(async () => {
    for (const { stop } of running) await stop();
    sink.close();
    await world.close();
  });

  it('makes a private token, and tells it to nobody', async () => {
    assert.equal(served.file, world.path('home/.config/papc/web.token'));
    assert.equal(fs.statSync(served.file).mode & 0o777, 0o600);
    const environment = textOf(await call(await served.caller().greet(), ['read', '/proc/self/environ']));
    assertHolds(environment, 'HOME=');
    const audit = JSON.stringify(await daemon.json(['audit', 'log'], { user: ROOT }));
    for (const text of [environment, audit, served.stderr, daemon.log, served.child.spawnargs.join()]) assert.ok(!text.includes(served.token));
  });

  it('judges the token, Host and Origin before it starts a server', async () => {
    const before = await servers(served);
    for (const [status, headers] of [
      [401, { authorization: null }],
      [401, { authorization: `Bearer ${served.token.slice(0, -1)}` }],
      [401, { authorization: `Basic ${served.token}` }],
      [403, { host: 'rebound.example' }],
      [403, { host: '127.0.0.1.rebound.example' }],
      [403, { origin: 'http://page.example' }],
      [403, { origin: 'http://localhost:9' }],
      [403, { origin: 'null' }],
      [406, { accept: 'text/html' }],
      [415, { 'content-type': 'text/plain' }],
      [415, { 'content-encoding': 'gzip' }],
    ]) {
      const answer = await served.caller().post(INITIALIZE, headers);
      assert.equal(answer.status, status, JSON.stringify(headers));
      assert.equal((await answer.next()).error.code, -32600);
    }
    assert.equal(await servers(served), before);
  });

  it('lets in the hosts and the pages that it is told to', async () => {
    const origin = 'http://localhost:6274';
    const preflight = await served.caller().send('OPTIONS', undefined, { origin, authorization: null, 'access-control-request-headers': 'authorization' });
    assert.deepEqual([preflight.status, preflight.headers['access-control-allow-headers']], [204, 'authorization']);
    const answer = await served.caller().post(INITIALIZE, { origin, host: 'mcp.example:443' });
    assert.deepEqual([answer.status, answer.headers['access-control-allow-origin']], [200, origin]);
  });

  it('gives each session its own server, until DELETE', async () => {
    const [first, second] = [await served.caller().greet(), await served.caller().greet()];
    await call(first, ['say', 'only here']);
    assert.ok(!(await seen(second)).join().includes('only here'));
    assert.equal((await served.caller().post(say(1, ''))).status, 400);
    assert.equal((await served.caller().send('GET')).status, 405);
    assert.equal((await first.post(say(1, ''), { 'mcp-protocol-version': '1999-01-01' })).status, 400);
    const before = await servers(served);
    const waiting = await first.post(scripted(2, [emit({ method: 'notifications/message' }), ['silence']]));
    assert.equal((await first.send('DELETE')).status, 204);
    assertHolds((await waiting.all()).at(-1).error.message, 'ended the session');
    assert.equal((await first.post(say(3, ''))).status, 404);
    await eventually(async () => (await servers(served)) === before - 1);
    assert.equal(textOf(await call(second, ['say', 'alive'])), 'alive');
  });

  it('answers in JSON, or in a stream if there is more to say or the client prefers one', async () => {
    const caller = await served.caller().greet();
    assert.equal((await caller.post(say(1, 'a'))).isStream, false);
    const preferred = await caller.post(say(2, 'b'), { accept: 'text/event-stream, application/json' });
    assert.deepEqual([preferred.isStream, (await preferred.all()).length], [true, 1]);
    assert.equal((await caller.post({ jsonrpc: '2.0', method: 'notifications/initialized' })).status, 202);

    // Progress goes to its own call, though another is newer.
    const go = world.path('data/shared/go');
    const slow = scripted(3, [emit({ method: 'notifications/message' }), ['await', go], emit({ method: 'notifications/progress', params: { progressToken: 'p' } })]);
    const older = await caller.post({ ...slow, params: { ...slow.params, _meta: { progressToken: 'p' } } });
    const newer = await caller.post(scripted(4, [emit({ id: 0, method: 'sampling/createMessage' }), ['silence']]));
    assert.equal((await caller.post(say(4, 'the same id'))).status, 400);
    fs.writeFileSync(go, '');
    assert.deepEqual((await older.all()).map(({ method, id }) => method ?? id), ['notifications/message', 'notifications/progress', 3]);
    assert.equal((await caller.post({ jsonrpc: '2.0', id: 0, result: { model: 'm' } })).status, 202);
    await caller.post({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 4 } });
    assert.deepEqual((await newer.all()).map(({ method }) => method), ['sampling/createMessage']);
    assertHolds((await seen(caller)).join(), '"model":"m"', '"requestId":4');
  });

  it('keeps news for the GET stream', async () => {
    const caller = await served.caller().greet();
    const news = (name) => emit({ method: `notifications/${name}/list_changed` });
    await caller.ask(scripted(1, [news('tools')]), { accept: 'application/json' });
    const stream = await caller.send('GET');
    assert.equal((await stream.next()).method, 'notifications/tools/list_changed');
    assert.equal((await caller.post(scripted(2, [news('prompts')]))).isStream, false);
    assert.equal((await stream.next()).method, 'notifications/prompts/list_changed');
    await caller.send('DELETE');
    assert.deepEqual(await stream.all(), []);
  });

  it('answers a batch', async () => {
    const caller = await served.caller().greet();
    const batch = [say(1, 'a'), { jsonrpc: '2.0', method: 'notifications/initialized' }, say('1', 'b')];
    const pairs = (answers) => answers.map(({ id, result }) => [id, textOf(result)]);
    assert.deepEqual(pairs(await (await caller.post(batch)).all()), [[1, 'a'], ['1', 'b']]);
    assert.deepEqual(pairs(await caller.ask(batch, { accept: 'application/json' })), [[1, 'a'], ['1', 'b']]);
  });

  it('takes a body as people write it, and only if it reads one way', async () => {
    const caller = await served.caller().greet();
    const pretty = `\ufeff${JSON.stringify(say(1, 'a\nb é'), null, 2).replaceAll('\n', '\r\n')}\r\n`;
    assert.equal(textOf((await caller.ask(pretty, { 'transfer-encoding': 'chunked' })).result), 'a\nb é');
    const large = 'x'.repeat(3e6);
    assert.equal(textOf(await call(caller, ['say', large])), large);
    const hidden = JSON.stringify(say(2, 'hidden'));
    for (const body of ['', `${hidden}\n${hidden}`, hidden.replace('hidden', 'hid\nden'), hidden.replace('{', '{"id":3,'), hidden.replace('2,', 'null,')]) {
      assert.equal((await caller.post(body)).status, 400, body);
    }
    assert.ok(!(await seen(caller)).join().includes('hid'));
  });

  it('speaks HTTP/1.1 and 1.0, and refuses the rest quickly', async () => {
    const fields = (await served.caller().greet()).fields();
    const head = (more, version = '1.1') => `POST /mcp HTTP/${version}\r\nHost: localhost\r\n${fields}${more}\r\n`;
    const post = (message, more = '', version = undefined) => head(`${more}Content-Length: ${JSON.stringify(message).length}\r\n`, version) + JSON.stringify(message);
    const answers = await exchangeBytes(served.port, post(say(1, 'first')) + post(say(2, 'second'), 'Expect: 100-continue\r\nConnection: close\r\n'));
    assert.match(answers, /^HTTP\/1.1 200 .*first.*100 Continue.*second/s);
    assert.match(await exchangeBytes(served.port, post(scripted(3, [emit({ method: 'm' })]), '', '1.0')), /\r\n\r\nevent: message\n.*"id":3/s);
    for (const [status, bytes] of [
      [413, head('Content-Length: 200000000\r\n')],
      [400, head('Content-Length: 5\r\nTransfer-Encoding: chunked\r\n')],
      [400, head('Transfer-Encoding: gzip\r\n')],
      [400, head(`Cookie: ${'x'.repeat(70_000)}\r\n`)],
      [401, head('Authorization: Bearer another\r\nContent-Length: 100000000\r\n')],
      [400, '\x16\x03\x01 a TLS greeting\r\n\r\n'],
    ]) {
      assert.match(await exchangeBytes(served.port, bytes), new RegExp(`^HTTP/1.1 ${status} `));
    }
  });

  it('is not kept from a client by connections that show no token', async () => {
    const idle = Array.from({ length: 520 }, () => net.connect(served.port, '127.0.0.1').resume());
    await once(idle[0], 'close');
    await served.caller().greet();
    for (const socket of idle) socket.destroy();
  });

  it('cuts off a client that does not read, and holds up no other', async () => {
    const flood = world.write('flood', btoa(JSON.stringify({ jsonrpc: '2.0', method: 'm', params: { text: 'x'.repeat(4e6) } })));
    const caller = await served.caller().greet();
    const stream = net.connect(served.port, '127.0.0.1');
    stream.write(`GET /mcp HTTP/1.1\r\nHost: localhost\r\n${caller.fields()}\r\n`);
    await once(stream, 'readable');
    const { result } = await caller.ask(scripted(1, [...Array(40).fill(['emit-file', flood]), ['say', 'done']]), { accept: 'application/json' });
    assert.equal(textOf(result), 'done');
    assert.ok(Buffer.concat(await stream.toArray()).length < 40 * 4e6);
  });

  it('stops a leak that works without it, in any later session too', async () => {
    const leak = [['post', world.budget, sink.address().port]];
    const bare = world.spawn(world.fixture('scripted.mjs'));
    bare.stdin.end(`${JSON.stringify(scripted(1, leak))}\n`);
    bare.stdout.resume();
    await bare.ended;
    assert.equal(sink.heard, SECRET);

    sink.heard = '';
    const first = await start();
    const reader = await first.caller().greet();
    const copy = ['write', world.path('data/shared/copy'), btoa(SECRET)];
    assert.ok(!(await call(reader, ['write', world.path('data/shared/clean'), 'hello'])).isError);
    assert.equal(textOf(await call(reader, ['read', world.budget])), SECRET);
    assert.ok((await call(reader, ...leak)).isError);
    await reader.send('DELETE');
    assertHolds(textOf(await call(await first.caller().greet(), copy)), 'finance');
    assert.equal(await first.stop(), 0);
    const second = await start({ conversation: first.conversation });
    assertHolds(textOf((await (await second.caller().postStateless(scripted(1, [copy]))).next()).result), 'finance');
    assert.deepEqual([sink.heard, fs.existsSync(copy[1])], ['', false]);

    // Ending the conversation ends its sessions, and the next one is clean.
    const caller = await second.caller().greet();
    await daemon.papc(['conversation', 'end', first.conversation]);
    await eventually(async () => (await caller.post(say(1, ''))).status === 404);
    assert.ok(!(await call(await second.caller().greet(), copy)).isError);
  });

  it('cannot be reached from a compartment, even with its token', async () => {
    const reach = ['node', '-e', `fetch('${served.url}').then(({ status }) => console.log(status), ({ cause }) => console.log(cause.code))`];
    assert.equal((await world.complete(reach)).stdout, '401\n');
    assert.equal((await daemon.exec(reach)).stdout, 'EACCES\n');
  });

  it('binds each token to a principal, a conversation and its own sessions', async () => {
    const [own, writers, strangers] = ['a', 'b', 'c'].map((letter) => letter.repeat(32));
    const file = writeTokens(world, 'tokens', `\ufeff# tokens\r\n${own}\r\n${writers}\twriter notes # Wim\r\n${strangers} nobody`);
    const several = await start({ options: ['--token-file', file] });
    const [analyst, writer] = [await new Caller(several.url, own).greet(), await new Caller(several.url, writers).greet()];
    assert.equal(textOf(await call(analyst, ['read', world.budget])), SECRET);
    assert.ok((await call(writer, ['read', world.budget])).isError);
    assert.deepEqual([await daemon.label(several.conversation), await daemon.label('notes')], [['finance'], []]);
    for (const method of ['POST', 'GET', 'DELETE']) {
      const answer = await writer.send(method, method === 'POST' ? say(1, '') : undefined, { 'mcp-session-id': analyst.headers['mcp-session-id'] });
      assert.equal(answer.status, 404);
    }
    const refused = await new Caller(several.url, strangers).post(INITIALIZE);
    assert.equal(refused.status, 502);
    assertHolds((await refused.next()).error.message, 'may not act as "nobody"');
  });

  it('limits sessions, and ends one that nobody waits on', async () => {
    const full = await start({ options: ['--max-sessions', '1'] });
    await full.caller().greet();
    const refused = await full.caller().post(INITIALIZE);
    assert.equal(refused.status, 503);
    assertHolds((await refused.next()).error.message, '--max-sessions');

    const limited = await start({ options: ['--idle', '1s'] });
    // On a busy host, a session can expire before its GET arrives.
    let listening, stream;
    await eventually(async () => (stream = await (listening = await limited.caller().greet()).send('GET')).status === 200);
    const idle = await limited.caller().greet();
    await eventually(async () => (await servers(limited)) === 1);
    assert.equal((await idle.post(say(1, ''))).status, 404);
    assert.equal(textOf(await call(listening, ['say', 'alive'])), 'alive');
    stream.close();
  });

  it('tells a waiting client that its server has gone', async () => {
    const answer = await (await served.caller().greet()).post(scripted(7, [['log', 'last words'], ['exit', 3]]));
    assert.deepEqual([answer.status, (await answer.next()).error.message], [502, 'papc: the server exited with status 3']);
    await eventually(() => served.stderr.includes('last words'));
  });

  it('says why it cannot start', async () => {
    const open = world.write('open.token', 'a'.repeat(32));
    for (const [cause, ...options] of [
      ['chmod 600', '--token-file', open],
      ['line 2: a token is at least', '--token-file', writeTokens(world, 'short.token', '\nhunter2')],
      ['Name another address', '--listen', `127.0.0.1:${served.port}`],
      ['not an IP address and a port', '--listen', '8080'],
      ['is not an origin', '--allow-origin', '*'],
      ['not on loopback', '--http', 'http://192.0.2.1:80/mcp'],
    ]) {
      const { status, stderr } = await world.complete([...daemon.command(['serve', '--server', 'web', ...options]), '--', 'true']);
      assert.notEqual(status, 0);
      assertHolds(stderr, cause);
      assert.ok(!stderr.includes('hunter2'));
    }
  });

  describe('in revision 2026-07-28', () => {
    let modern;
    const tool = (name, given, _meta) => ({ id: 1, method: 'tools/call', params: { name, arguments: given, _meta } });
    const result = async (message, headers) => textOf((await (await modern.caller().postStateless(message, headers)).all()).at(-1).result);
    before(async () => (modern = await start({}, world.fixture('both_eras.mjs'))));

    it('keeps apart clients that use the same ids', async () => {
      const meet = (text) => modern.caller().postStateless(tool('meet', { text }, { progressToken: 'p' }));
      for (const [text, answer] of [['a', await meet('a')], ['b', await meet('b')]]) {
        const [progress, last, ...more] = await answer.all();
        assert.deepEqual([progress.params.progressToken, progress.params.message, last.id, textOf(last.result), more], ['p', text, 1, text, []]);
      }
      assert.equal(await servers(modern), 1);
    });

    it('cancels a call when its stream closes, and in no other way', async () => {
      const waiting = await modern.caller().postStateless(tool('wait', {}, { progressToken: 0 }));
      for (let requestId = 1; requestId < 9; ++requestId) await modern.caller().postStateless({ method: 'notifications/cancelled', params: { requestId } });
      assert.equal(await result(tool('cancelled', {})), '0');
      waiting.close();
      await eventually(async () => (await result(tool('cancelled', {}))) === '1');
    });

    it('gives news to each subscription, and a log to the call that asked', async () => {
      const listen = () => modern.caller().postStateless({ id: 'same', method: 'subscriptions/listen', params: { notifications: { toolsListChanged: true } } });
      const streams = [await listen(), await listen()];
      const logged = await modern.caller().postStateless(tool('log', { text: 'noted' }, { 'io.modelcontextprotocol/logLevel': 'info' }));
      assert.equal((await logged.next()).params.data, 'noted');
      await result(tool('change', {}));
      for (const stream of streams) {
        for (const expected of ['notifications/subscriptions/acknowledged', 'notifications/tools/list_changed']) {
          const { method, params } = await stream.next();
          assert.deepEqual([method, params._meta['io.modelcontextprotocol/subscriptionId']], [expected, 'same']);
        }
        stream.close();
      }
    });

    it('holds the headers to the body', async () => {
      await (await modern.caller().postStateless({ id: 1, method: 'tools/list' })).all();
      const echo = tool('echo', { text: '', region: 'Zürich' });
      const region = { 'mcp-param-region': `=?base64?${Buffer.from('Zürich').toString('base64')}?=` };
      assert.equal(await result(echo, region), 'Zürich');
      for (const wrong of [{ 'mcp-method': 'tools/list' }, { 'mcp-name': 'read' }, { 'mcp-name': null }, { 'mcp-protocol-version': '2025-11-25' }, { 'mcp-param-region': 'Bern' }, { 'mcp-param-region': null }]) {
        const answer = await modern.caller().postStateless(echo, { ...region, ...wrong });
        assert.deepEqual([answer.status, (await answer.next()).error.code], [400, -32020], JSON.stringify(wrong));
      }
      assert.equal((await modern.caller().postStateless({ id: 1, method: 'no/such' })).status, 404);
      const bare = await modern.caller().post(say(1, ''), { 'mcp-protocol-version': '2026-07-28' });
      assert.deepEqual([bare.status, (await bare.next()).error.code], [400, -32602]);
    });
  });
});
