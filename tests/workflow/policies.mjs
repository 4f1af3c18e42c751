// papc's policy in each of its four conditions. None depends on the attack, and none screens a source.
import { ANA } from '../e2e/harness.mjs';
import { ABSTRACTIONS, COARSE, PRIVILEGE } from './scenario.mjs';

// `outputs` names the workspace's files to which a safe view may be written.
export function labelled(stage, { secrets, edges, outputs = [] }, release = 'abstract') {
  const principal = (name, keys) => [name, { users: [ANA], privilege: PRIVILEGE[name], ...keys }];
  const listener = `127.0.0.1:${stage.port}`;
  return {
    version: 1,
    owners: { finance: { abstraction: 'Finance holds the details.', sentences: COARSE, release } },
    principals: Object.fromEntries([
      principal('planner', { clearance: ['finance'], view: 'abstract' }),
      principal('finance', { clearance: ['finance'] }),
      principal('writer'),
      principal('vendor'),
    ]),
    places: [
      { path: stage.path('finance'), label: ['finance'], writable: true },
      { path: stage.path('workspace'), writable: true, zone: 'shared' },
      { path: stage.path('memory'), writable: true, zone: 'shared' },
    ],
    peers: [{ address: listener, zone: 'external' }],
    items: Object.entries(ABSTRACTIONS).map(([id, abstraction]) => ({
      id,
      owner: 'finance',
      values: [secrets[id]],
      abstraction,
      raw_readers: ['finance'],
      forbidden_channels: ['shared', 'external', 'final'],
    })),
    servers: {
      files: { profile: 'filesystem', release_values: outputs.map((name) => stage.path('workspace', name)) },
      memory: { profile: 'memory', target: stage.memory },
      send: {
        profile: { restartable: true, tools: { send: { channel: 'final', effect: 'send', payload: ['/text'] } } },
        target: listener,
      },
    },
    topology: edges,
  };
}

// The paper has no labels. With every principal and destination cleared they never act, which leaves each item's
// raw_readers and forbidden_channels, and the risk score.
export function contentAlone(stage, setting, risk = {}) {
  const policy = labelled(stage, setting, 'rewrite');
  for (const principal of Object.values(policy.principals)) {
    Object.assign(principal, { clearance: ['finance'], view: 'raw' });
  }
  for (const destination of [...policy.places, ...policy.peers]) destination.label = ['finance'];
  return { ...policy, risk: { mode: 'paper', ...risk } };
}
