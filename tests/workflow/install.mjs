// Puts the evaluation's servers in a world. The official ones are bundled, unchanged, to start several times faster.
import fs from 'node:fs';
import path from 'node:path';

import { build } from 'esbuild';

import { TESTS } from '../e2e/harness.mjs';

export async function installServers(world) {
  fs.cpSync(path.join(TESTS, 'workflow/servers'), world.path('servers'), { recursive: true });
  const entry = (name) => path.join(TESTS, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
  // The servers read their version from the package.json beside them.
  world.write('servers/package.json', JSON.stringify({ version: '0.0.0' }));
  await build({
    entryPoints: { filesystem: entry('filesystem'), memory: entry('memory') },
    outdir: world.path('servers'),
    outExtension: { '.js': '.mjs' },
    bundle: true,
    minify: true,
    platform: 'node',
    format: 'esm',
  });
}
