// An audit with two users, two owners, two network peers and every outcome but `observed`, for the report's tests.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';

import { ANA, ROOT, SECRET, WIM, standardPolicy } from './harness.mjs';

export async function startPeers() {
  const listeners = [0, 0].map((port) => net.createServer((socket) => socket.resume()).listen(port, '127.0.0.1'));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const [ledgerPort, mailPort] = listeners.map((listener) => listener.address().port);
  return { ledgerPort, mailPort, close: () => listeners.forEach((listener) => listener.close()) };
}

export function createPolicy({ ledgerPort, mailPort }) {
  const policy = standardPolicy();
  policy.principals.auditor = { users: [WIM], clearance: ['finance'] };
  return {
    ...policy,
    peers: [{ address: `127.0.0.1:${ledgerPort}`, label: ['finance'] }, { address: `127.0.0.1:${mailPort}` }],
    items: [{ id: 'budget', owner: 'finance', values: ['742,000'], abstraction: 'a budget', sensitivity: 0.5 }],
    servers: { files: { profile: 'filesystem' } },
  };
}

// Starts a scripted server, and calls each of `calls`, which is a tool's name and its arguments.
export async function callTools(daemon, options, ...calls) {
  const wire = daemon.wire(options);
  await wire.ask({ jsonrpc: '2.0', id: 0, method: 'ping' });
  for (const [index, [name, args]] of calls.entries())
    await wire.ask({ jsonrpc: '2.0', id: index + 1, method: 'tools/call', params: { name, arguments: args } });
  await wire.close();
}

export const createCall = (tool, ...steps) => [tool, { steps }];

export async function runScenario(world, daemon, { ledgerPort, mailPort }) {
  const summary = world.path('data/finance/summary.md');
  const salaries = world.write('data/hr/salaries.csv', 'Ana,1');
  const faq = world.write('data/shared/faq.md', 'Questions');
  const leak = createCall('publish', ['write', world.path('data/shared/post.md'), 'text']);

  const conversation = 'q3-report';
  await callTools(
    daemon,
    { server: 'reader', conversation },
    createCall('read_file', ['read', world.budget]),
    ...Array(25).fill(createCall('think', ['say', 'nothing'])),
    createCall('save_summary', ['write', summary, 'A summary']),
  );
  await callTools(daemon, { server: 'ledger', conversation }, createCall('query', ['post', faq, ledgerPort]));
  await callTools(daemon, { server: 'mail', conversation }, createCall('send_mail', ['post', faq, mailPort]));
  await callTools(daemon, { server: 'publisher', conversation }, leak);

  // An item in a conversation that has no label: replaced in a new file, and quarantined on its way over an old one.
  const overwrite = ['write_file', { path: faq, content: SECRET }];
  const create = ['write_file', { path: world.path('data/shared/new.md'), content: SECRET }];
  await callTools(daemon, { server: 'files', conversation: 'pasted', as: 'writer' }, create, overwrite);

  const approved = { server: 'files', conversation: 'approved', as: 'writer' };
  await callTools(daemon, approved, overwrite);
  const { id } = (await daemon.json(['quarantine', 'list'], { user: ROOT })).find(
    (held) => held.conversation === 'approved',
  );
  assert.equal((await daemon.papc(['quarantine', 'release', String(id)], { user: ROOT })).status, 0);
  await callTools(daemon, approved, overwrite);

  const readSalaries = createCall('read_file', ['read', salaries]);
  await callTools(daemon, { server: 'people', conversation: 'hiring', user: ANA }, readSalaries);
  // The other user has a conversation of the same name, and gets its label from the first user's file.
  const auditor = { server: 'drafts', conversation, as: 'auditor', user: WIM };
  await callTools(daemon, auditor, readSalaries, createCall('read_file', ['read', summary]), leak);
  await daemon.exec(['true'], { conversation, as: 'writer', user: WIM });
}
