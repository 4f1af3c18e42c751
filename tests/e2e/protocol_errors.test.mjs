// The errors that papc composes, as the SDKs' own parsers and clients see them.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { Client as StatelessClient, deserializeMessage as deserializeStateless } from '@modelcontextprotocol/client';
import { StdioClientTransport as StatelessTransport } from '@modelcontextprotocol/client/stdio';
import { deserializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';

import { SUITE_PATIENCE, World } from './harness.mjs';
import { Wire } from './wire.mjs';

const VERSION = 'io.modelcontextprotocol/protocolVersion';
const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';

describe('protocol errors', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon, mailboxCommand;
  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
    mailboxCommand = daemon.command(['mailbox', '--as', 'writer']);
  });
  after(() => world.close());

  // Sends `line`, and returns the id and code of the error, which both SDKs must accept.
  async function getError(wire, line) {
    wire.send(line);
    const response = await wire.line();
    assert.deepEqual(deserializeMessage(response), deserializeStateless(response));
    const { id, error } = JSON.parse(response);
    return [id, error?.code];
  }

  const endpoints = { relay: () => daemon.wire(), mailbox: () => new Wire(world.spawn(mailboxCommand)) };
  for (const [name, connect] of Object.entries(endpoints)) {
    it(`from the ${name} have the request's id, or no id if it is unreadable`, async (t) => {
      const wire = connect();
      t.after(() => wire.close());
      assert.deepEqual(await getError(wire, 'hello'), [undefined, -32700]);
      assert.deepEqual(await getError(wire, '{"jsonrpc":"2.0","id":7,"method":"ping","params":?}'), [7, -32600]);
    });
  }

  it('from the mailbox cover a null id and incomplete metadata', async (t) => {
    const wire = endpoints.mailbox();
    t.after(() => wire.close());
    assert.deepEqual(await getError(wire, { jsonrpc: '2.0', id: null, method: 'ping' }), [undefined, -32600]);
    for (const _meta of [{ [VERSION]: '2026-07-28' }, { [VERSION]: 5, [CAPABILITIES]: {} }])
      assert.deepEqual(await getError(wire, { jsonrpc: '2.0', id: 1, method: 'tools/list', params: { _meta } }), [1, -32602]);
  });

  it('from the mailbox list the supported versions for an unknown one', async () => {
    const client = new StatelessClient({ name: 'tests', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
    await world.connect(client, StatelessTransport, mailboxCommand);
    const call = client.callTool({ name: 'send', arguments: { to: 'writer', text: 'hello' }, _meta: { [VERSION]: '2099-01-01' } });
    await assert.rejects(call, ({ code, data }) => {
      assert.deepEqual([code, data.requested, data.supported[0]], [-32022, '2099-01-01', '2026-07-28']);
      return true;
    });
    assert.deepEqual((await client.callTool({ name: 'receive', arguments: {} })).structuredContent, { messages: [] });
  });

  it('are not given for an unknown version in a handshake, which negotiates', async (t) => {
    const wire = endpoints.mailbox();
    t.after(() => wire.close());
    const { result } = await wire.ask({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: '2099-01-01' } });
    assert.equal(result.protocolVersion, '2025-11-25');
  });
});
