// Stands in for the daemon's socket, to give the client an audit that would be slow or hard to bring about.
import { once } from 'node:events';
import net from 'node:net';
import readline from 'node:readline';

const START = Date.parse('2026-03-04T00:00:00Z');

// Numbers and dates records, from `first`, and fills in whose they are.
export function numbered(records, first = 1) {
  return records.map((fields, index) => ({
    id: first + index,
    time: new Date(START + index * 1000).toISOString().replace('Z', '000Z'),
    verdict: 'allowed',
    conversation: 'chat',
    principal: 'analyst',
    server: 'files',
    ...fields,
  }));
}

// Runs `papc ARGS` as root against these answers.
export async function papcWith(world, args, records, quarantine = []) {
  const socket = world.path('canned.sock');
  const server = net.createServer(async (connection) => {
    const [line] = await once(readline.createInterface({ input: connection }), 'line');
    const { command, after = 0 } = JSON.parse(line);
    const others = command === 'quarantine list' ? quarantine : [];
    const objects = command === 'audit log' ? records.filter(({ id }) => id > after) : others;
    connection.end([...objects, { exit: 0 }].map((object) => `${JSON.stringify(object)}\n`).join(''));
  });
  await once(server.listen(socket), 'listening');
  try {
    return await world.complete([world.papc, ...args, '--socket', socket], { user: 0 });
  } finally {
    await once(server.close(), 'close');
  }
}
