// `papc policy explain`, checked against what a daemon with the same policy does.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { ANA, SUITE_PATIENCE, World, assertHolds } from './harness.mjs';

describe('policy explain', { timeout: SUITE_PATIENCE }, () => {
  let world;
  let daemon;
  let lines;
  let listeners;
  let ports;

  before(async () => {
    world = new World();
    listeners = [0, 0, 0, 0].map((port) => net.createServer((socket) => socket.resume()).listen(port, '127.0.0.1'));
    await Promise.all(listeners.map((listener) => once(listener, 'listening')));
    ports = listeners.map((listener) => listener.address().port);
    for (const file of ['hr/pay', 'shared/note', 'shared/.env', 'unlisted/x', 'finance/linked']) world.write(`data/${file}`, 'x');
    fs.symlinkSync('../finance/budget.txt', world.path('data/shared/alias'));
    fs.linkSync(world.path('data/finance/linked'), world.path('data/shared/linked'));
    lines = `{
      "version": 1,
      "owners": {
        "finance": { "abstraction": "Finance holds the details." },
        "hr": { "release": "rewrite" }
      },
      "principals": {
        "analyst": { "users": [${ANA}], "clearance": ["finance", "hr"] },
        "auditor": { "users": [${ANA}], "clearance": ["finance"] },
        "hub": { "users": [${ANA}], "clearance": ["finance"], "view": "abstract" },
        "writer": { "users": [${ANA}] }
      },
      "places": [
        { "path": "data/finance", "label": ["finance"], "writable": true },
        { "path": "data/hr", "label": ["hr"], "writable": true },
        { "path": "data/shared", "writable": true, "zone": "shared" },
        { "path": "data/shared/.env", "label": ["hr"] }
      ],
      "peers": [
        { "address": "127.0.0.1:${ports[0]}" },
        { "address": "127.0.0.1:${ports[1]}", "label": ["finance"] },
        { "address": "127.0.0.1:${ports[2]}", "accepts": ["hr"] }, // NAMED
        { "address": "10.0.0.0/8", "label": ["hr"] }
      ],
      "items": [
        { "id": "card", "owner": "finance", "pattern": "CARD-[0-9]{4}", "abstraction": "a card", "raw_readers": ["analyst"], "forbidden_channels": ["memory"] }
      ],
      "topology": { "analyst": ["auditor", "analyst", "writer"] }
    }`;
    daemon = world.daemon();
    fs.writeFileSync(daemon.policy, lines);
    await daemon.start();
    // Only this copy has a name to resolve, and no daemon reads it.
    lines = lines.replace('// NAMED', '{ "address": "ledger.example:443", "label": ["finance"] },').split('\n');
    world.write('offline.jsonc', `\ufeff${lines.join('\r\n')}`);
  });
  after(() => {
    for (const listener of listeners) listener.close();
    return world.close();
  });

  const explain = (...args) => world.complete([world.papc, 'policy', 'explain', 'offline.jsonc', ...args]);

  async function answer(as, from, to, ...more) {
    const { status, stdout, stderr } = await explain('--json', '--as', as, '--from', from, ...(to ? ['--to', to] : []), ...more);
    assert.ok(stdout, stderr);
    const judgement = JSON.parse(stdout);
    assert.equal(status, judgement.allowed ? 0 : 1);
    return { ...judgement, refusal: judgement.steps.find(({ allowed }) => !allowed) };
  }

  it('agrees with the kernel', async () => {
    const peers = ports.map((port) => `127.0.0.1:${port}`);
    const files = ['finance/budget.txt', 'shared/note', 'shared/.env', 'shared/alias', 'shared/linked'].map((file) => `data/${file}`);
    const targets = ['data/finance/new', 'data/hr/pay', 'data/shared/new', 'data/shared/.env', 'data/shared/linked', 'data/unlisted/x', daemon.policy, ...peers];
    const cases = [...files, peers[1]].flatMap((from, row) =>
      targets.filter((to, column) => (row + column) % 2 === 0).map((to) => ['analyst', from, to]),
    );
    cases.push(...[...files, peers[1]].map((from) => ['writer', from, 'data/shared/new']));
    const open = (end) => (end.includes(':') ? `/dev/tcp/${end.replace(':', '/')}` : end);
    const reasons = new Set();
    for (const [as, from, to] of cases) {
      const conversation = world.newConversation();
      const [{ allowed, refusal }, { status }] = await Promise.all([
        answer(as, from, to === daemon.policy ? './offline.jsonc' : to),
        daemon.exec(['bash', '-ec', `: <${open(from)}; : >>${open(to)}`], { as, conversation, user: ANA }),
      ]);
      assert.equal(allowed, status === 0, `${as}: ${from} to ${to}`);
      if (allowed || to === daemon.policy) continue;
      const refused = (await daemon.audit(conversation)).findLast(({ verdict }) => verdict === 'refused');
      assert.equal(refusal.reason, refused.reason, `${as}: ${from} to ${to}`);
      reasons.add(refusal.reason);
    }
    assert.deepEqual([...reasons].sort(), ['above-ceiling', 'hard-link', 'host-service', 'read-only', 'unlisted', 'write-down']);
  });

  it('names the lines that decide', async () => {
    const line = (text) => `offline.jsonc:${lines.findIndex((each) => each.includes(text)) + 1}: `;
    const { status, stdout } = await explain('--as', 'analyst', '--from', 'data/shared/alias', '--to', 'data/shared');
    assert.equal(status, 1);
    assertHolds(stdout, 'no, as analyst\n', `${line('"data/finance"')}the place`, `${line('"data/shared"')}the place`);
    assertHolds(stdout, `${line('"finance": {')}the owner`, 'only "Finance holds the details." goes on');
    assertHolds((await explain('--as', 'analyst', '--from', 'hr', '--to', '10.1.2.3:22')).stdout, 'yes', line('10.0.0.0/8'));
    assertHolds((await explain('--as', 'analyst', '--from', 'finance', '--to', 'https://ledger.example/x')).stdout, 'yes', line('ledger.example'));
  });

  it('judges owners, items and principals as the decision engine does', async () => {
    const cases = [
      ['analyst', 'finance', 'auditor', undefined],
      ['analyst', 'hr', 'auditor', 'rewrite'],
      ['analyst', 'owner:finance', 'principal:writer', 'abstract'],
      ['auditor', 'finance', 'analyst', 'topology'],
      ['writer', 'finance', undefined, 'above-ceiling'],
      ['hub', 'data/finance', undefined, 'abstract'],
      ['analyst', 'finance', 'http://ledger.example/', 'write-down'],
      ['analyst', 'card', undefined, undefined],
      ['analyst', 'item:card', 'auditor', 'item'],
      ['analyst', 'card', 'data/shared', 'item'],
      ['analyst', 'card', 'data/finance', undefined],
      ['analyst', 'card', 'data/finance', 'item', '--channel', 'memory'],
      ['analyst', 'finance', 'data/finance', 'write-down', '--from', 'hr'],
    ];
    for (const [as, from, to, reason, ...more] of cases)
      assert.equal((await answer(as, from, to, ...more)).refusal?.reason, reason, `${as}: ${from} to ${to}`);
  });

  it('exits with 2, and no answer, if it cannot read the question', async () => {
    const cases = [
      [['--from', 'finance'], 'Name one with --as'],
      [['--as', 'analist'], '"analyst"'],
      [['--as', 'analyst', '--from', 'finanse'], 'neither a file here nor a name'],
      [['--as', 'analyst', '--from', 'item:cart'], '"card"'],
      [['--as', 'analyst', '--to', 'owner:hr'], 'no destination'],
    ];
    for (const [args, cause] of cases) {
      const { status, stdout, stderr } = await explain(...args);
      assert.deepEqual([status, stdout], [2, '']);
      assertHolds(stderr, cause);
    }
  });
});
