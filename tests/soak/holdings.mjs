// What one daemon holds of the machine.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { listChildren } from '../e2e/process_tree.mjs';

function lines(file) {
  try {
    return fs.readFileSync(file, 'utf8').split('\n').filter(Boolean);
  } catch {
    return []; // a descriptor or cgroup that has just gone
  }
}

function cgroupsIn(folder) {
  try {
    const inner = fs.readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return [folder, ...inner.flatMap(({ name }) => cgroupsIn(path.join(folder, name)))];
  } catch {
    return [];
  }
}

export function serversOf(daemon) {
  const pids = cgroupsIn(daemon.cgroup()).flatMap((cgroup) => lines(`${cgroup}/cgroup.procs`));
  return pids.filter((pid) => lines(`/proc/${pid}/comm`)[0]?.startsWith('node')).map(Number);
}

// Those that it has open, and those on its cgroup: each as `prog ID`, `map ID` or `link ID`.
export function bpfObjectsOf(daemon) {
  const details = daemon.pids.flatMap((pid) => fs.readdirSync(`/proc/${pid}/fd`).flatMap((fd) => lines(`/proc/${pid}/fdinfo/${fd}`)));
  const open = details.map((line) => /^(prog|map|link)_id:\s*(\d+)/.exec(line)?.slice(1).join(' ')).filter(Boolean);
  const attached = JSON.parse(execFileSync('bpftool', ['--json', 'cgroup', 'show', daemon.cgroup()]));
  return new Set([...open, ...attached.map(({ id }) => `prog ${id}`)]);
}

export function survivors(bpfObjects) {
  const ids = (kind) => JSON.parse(spawnSync('bpftool', ['--json', kind, 'show']).stdout).map(({ id }) => `${kind} ${id}`);
  return ['prog', 'map', 'link'].flatMap(ids).filter((object) => bpfObjects.has(object));
}

export function listWorkers(daemon) {
  return listChildren(daemon.pids[0], 'papc-worker');
}

export function countsOf(daemon) {
  const sum = (count) => [...daemon.pids, ...listWorkers(daemon)].reduce((total, pid) => total + count(`/proc/${pid}`), 0);
  return {
    descriptors: sum((own) => fs.readdirSync(`${own}/fd`).length),
    threads: sum((own) => fs.readdirSync(`${own}/task`).length),
    children: sum((own) => lines(`${own}/task/${path.basename(own)}/children`).join('').split(' ').length - 1),
    cgroups: cgroupsIn(daemon.cgroup()).length,
    mounts: lines(`/proc/${daemon.pids[0]}/mountinfo`).length,
    'BPF objects': bpfObjectsOf(daemon).size,
  };
}

// Without mapped files, such as the audit's journal, which have a fixed size.
export function heapMegabytes(daemon) {
  const kibibytes = (pid) => Number(/RssAnon:\s*(\d+)/.exec(lines(`/proc/${pid}/status`).join())[1]);
  return [...daemon.pids, ...listWorkers(daemon)].reduce((sum, pid) => sum + (kibibytes(pid) * 1024) / 1e6, 0);
}
