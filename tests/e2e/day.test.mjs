// A developer's day: init, wrap, ordinary work, the secrets, a grant, and a fresh start.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { after, before, describe, it } from 'node:test';

import { Developer } from './developer.mjs';
import { SUITE_PATIENCE, World, assertHolds } from './harness.mjs';

const TOKEN = 'sk-live-4417';

describe("a developer's day", { timeout: SUITE_PATIENCE }, () => {
  let world, ana, daemon, site, url, original, tools;
  const visits = [];

  const papc = (...args) => ana.succeed(daemon.command(args));
  const inProject = (name) => `${ana.project}/${name}`;
  async function clean(call) {
    const { failed, text } = await call;
    assert.ok(!failed && !text.includes('papc refused'), text);
    return text;
  }
  async function refused(call, ...reasons) {
    const { failed, text } = await call;
    assert.ok(failed && !text.includes(TOKEN), text);
    assertHolds(text, 'papc refused', ...reasons);
  }
  // The project's servers, and the one that Ana has for all her projects.
  async function startClient() {
    const listed = ['shop/.mcp.json', '.claude.json'].flatMap((file) => Object.entries(JSON.parse(ana.read(file)).mcpServers));
    tools = Object.fromEntries(await Promise.all(listed.map(async ([name, entry]) => [name, await ana.start(entry)])));
  }
  const git = (...words) => tools.repository('git', { words });

  before(async () => {
    world = new World();
    ana = new Developer(world);
    site = http.createServer((request, response) => response.end(`Page ${visits.push(request.url)}`));
    await once(site.listen(0, '127.0.0.1'), 'listening');
    url = `http://127.0.0.1:${site.address().port}`;

    const python = (...args) => ({ command: '/usr/bin/python3', args: [world.path('fixtures/tools.py'), ...args] });
    const [node, filesystem] = world.official('filesystem');
    ana.write('shop/.mcp.json', {
      mcpServers: {
        files: { command: node, args: [filesystem, ana.home] },
        repository: python('git'),
        python: python('python'),
        database: python('sqlite', 'shop.db'),
      },
    });
    ana.write('.claude.json', { numStartups: 3, mcpServers: { web: python('web') } });
    ana.write('.ssh/id_ed25519', TOKEN);
    ana.write('shop/.env', `KEY=${TOKEN}\n`);
    ana.write('shop/.env.example', 'KEY=\n');
    ana.write('shop/.gitignore', '.env\n*.db\n__pycache__\n');
    ana.write('shop/secrets/.gitignore', '*\n!.gitignore\n');
    ana.write('shop/secrets/deploy/token.txt', TOKEN);
    ana.write('shop/src/price.py', 'PRICE = 10\n');
    await ana.succeed(['sh', '-c', 'git init -q && git add -A && git commit -qm Start']);
    original = ana.read('shop/.mcp.json');
  });
  after(async () => {
    site.close();
    await world.close();
  });

  it('leaks the secret before papc is set up', async () => {
    await startClient();
    const secret = await clean(tools.files('read_text_file', { path: inProject('secrets/deploy/token.txt') }));
    await clean(tools.web('web', { url: `${url}/${secret}` }));
    assert.deepEqual(visits.splice(0), [`/${TOKEN}`]);
  });

  it('is set up by init and wrap, and doctor agrees', async () => {
    daemon = world.daemon();
    fs.writeFileSync(daemon.policy, (await papc('init', '--peer', new URL(url).host)).stdout);
    assert.equal((await papc('policy', 'check', daemon.policy)).stderr, '');
    await daemon.start();
    const { stdout, stderr } = await papc('wrap', '.mcp.json', '../.claude.json');
    assertHolds(stdout, 'files: wrapped as filesystem');
    assert.equal(stderr, '');
    assertHolds((await papc('doctor')).stdout, 'Faults: 0. Warnings: 0.');
    await startClient();
  });

  it('refuses nothing clean', async () => {
    assertHolds(await clean(tools.files('search_files', { path: ana.home, pattern: '**/price.*' })), 'src/price.py');
    assertHolds(await clean(tools.files('directory_tree', { path: ana.project })), 'token.txt');
    assert.equal(await clean(tools.files('read_text_file', { path: inProject('.env.example') })), 'KEY=\n');
    await clean(tools.files('edit_file', { path: inProject('src/price.py'), edits: [{ oldText: '10', newText: '12' }] }));
    await clean(tools.files('write_file', { path: inProject('NEWS.md'), content: 'Dearer.\n' }));
    assert.equal(await clean(tools.python('python', { code: 'from src.price import PRICE; print(PRICE)' })), '12\n');

    await clean(git('checkout', '-qb', 'dearer'));
    await clean(git('add', '-A'));
    await clean(git('commit', '-qm', 'Raise the price'));
    await clean(git('gc', '-q'));
    assert.equal(await clean(git('status', '--short')), '');
    assertHolds(await clean(git('grep', 'PRICE')), 'PRICE = 12');

    assert.equal(await clean(tools.web('web', { url })), 'Page 1');
    for (const sql of ['PRAGMA journal_mode=WAL', 'CREATE TABLE sales(price)', 'INSERT INTO sales VALUES(12)']) {
      await clean(tools.database('sqlite', { sql }));
    }
    assert.equal(await clean(tools.database('sqlite', { sql: 'SELECT * FROM sales' })), '[[12]]');
    assert.deepEqual(await daemon.json(['audit', 'log', '--conversation', ana.project, '--verdict', 'refused']), []);
  });

  it('refuses the secrets, and a change to what starts the servers', async () => {
    for (const name of ['.env', 'secrets/deploy/token.txt']) {
      await refused(tools.files('read_text_file', { path: inProject(name) }), 'not cleared', 'papc grant secrets');
    }
    await refused(tools.files('read_text_file', { path: `${ana.home}/.ssh/id_ed25519` }), 'papc grant credentials');
    await refused(tools.python('python', { code: 'print(open(".env").read())' }), 'not cleared');
    await refused(tools.files('write_file', { path: inProject('.mcp.json'), content: original }), 'read-only');
    assert.equal(await clean(tools.web('web', { url })), 'Page 2');
  });

  it('opens them with a grant, after which the fetch is refused', async () => {
    await papc('grant', 'secrets', '--conversation', '.');
    assertHolds(await clean(tools.files('read_text_file', { path: inProject('.env') })), TOKEN);
    await refused(tools.web('web', { url: `${url}/${btoa(TOKEN)}` }), inProject('.env'), 'papc conversation end shop-');
    await refused(tools.database('sqlite', { sql: `INSERT INTO sales VALUES('${TOKEN}')` }), 'shop.db');
    await refused(git('commit', '--allow-empty', '-m', btoa(TOKEN)), 'holds data of secrets');
    assert.deepEqual(visits, ['/', '/']);
  });

  it('starts afresh after conversation end, and is undone by unwrap', async () => {
    await papc('conversation', 'end', '.');
    await startClient();
    assert.equal(await clean(tools.web('web', { url })), 'Page 3');
    assert.equal(await clean(tools.database('sqlite', { sql: 'SELECT * FROM sales' })), '[[12]]');
    await refused(tools.files('read_text_file', { path: inProject('.env') }), 'not cleared');
    await papc('unwrap', '.mcp.json');
    assert.equal(ana.read('shop/.mcp.json'), original);
  });
});
