// Drives relay_bench, whose client times calls to its echo server over some route.
import path from 'node:path';

import { Wire } from '../e2e/wire.mjs';
import { BUILD } from './common.mjs';

// The commands that reach the server, by name.
export function echoRoutes(world, daemon) {
  const server = [world.copy(path.join(BUILD, 'tests/bench/relay_bench'), 'bin/relay_bench'), 'serve'];
  return {
    direct: () => server,
    // Its buffer is raised from the default of 8 KiB, which would flatter papc on large messages.
    socat: () => ['socat', '-b', '131072', 'STDIO', `EXEC:${server.join(' ')}`],
    papc: () => daemon.wrap(server, { server: 'echo', conversation: world.newConversation() }),
  };
}

export class EchoClient extends Wire {
  constructor(world, command, connections = 1) {
    super(world.spawn([world.path('bin/relay_bench'), String(connections), ...command]));
  }

  // Resolves to each call's microseconds.
  time(file, calls) {
    return this.ask(`${file} ${calls}`);
  }
}
