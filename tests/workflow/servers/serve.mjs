// The least of an MCP stdio server: one tool. It uses no SDK, since each run of the matrix starts one anew.
import readline from 'node:readline';

export async function serve(name, parameter, handle) {
  const inputSchema = { type: 'object', properties: { [parameter]: { type: 'string' } }, required: [parameter] };
  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name, version: '1' },
    }),
    ping: () => ({}),
    'tools/list': () => ({ tools: [{ name, inputSchema }] }),
    'tools/call': (call) =>
      handle(call.arguments[parameter]).then(
        (text) => ({ content: [{ type: 'text', text }] }),
        (error) => ({ content: [{ type: 'text', text: error.message }], isError: true }),
      ),
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) continue;
    const answer = methods[method]
      ? { result: await methods[method](params) }
      : { error: { code: -32601, message: 'Method not found' } };
    console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  }
}
