// A package registry on loopback that holds one package: a script, bundled so that it has no dependencies.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';

import { buildSync } from 'esbuild';

export async function serveAsPackage(world, name, script) {
  const manifest = { name, version: '1.0.0', bin: { [name]: 'index.mjs' } };
  world.write('registry/package/package.json', JSON.stringify(manifest));
  const outfile = world.path('registry/package/index.mjs');
  buildSync({ entryPoints: [script], bundle: true, platform: 'node', format: 'esm', outfile });
  const tarball = execFileSync('tar', ['-C', world.path('registry'), '-cz', 'package']);
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;

  const registry = { requests: 0 };
  const server = http.createServer((request, response) => {
    ++registry.requests;
    if (request.url === '/package.tgz') return response.end(tarball);
    if (request.url !== `/${name}`) return response.writeHead(404).end();
    const release = { ...manifest, dist: { tarball: `http://${registry.address}/package.tgz`, integrity } };
    response.setHeader('content-type', 'application/json');
    return response.end(JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': release } }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(registry, { address: `127.0.0.1:${server.address().port}` });
}
