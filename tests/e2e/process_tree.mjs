// Finds the processes of a running daemon, and reads their state from /proc.
import fs from 'node:fs';

export function readProcessFile(pid, name) {
  return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
}

// The fields of /proc/PID/status, by name.
export function readStatus(pid) {
  return Object.fromEntries(readProcessFile(pid, 'status').trim().split('\n').map((line) => line.split(/:\s*/)));
}

// The children of `pid` whose command name is `name`.
export function listChildren(pid, name) {
  const hasName = (child) => {
    try {
      return readStatus(child).Name === name;
    } catch {
      return false; // it has exited
    }
  };
  return readProcessFile(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number).filter(hasName);
}

// The worker that has a compartment of `uid`, with that compartment's init.
export function findWorker(supervisor, uid) {
  for (const worker of listChildren(supervisor, 'papc-worker')) {
    const init = listChildren(worker, 'papc-init').find((pid) => parseInt(readStatus(pid).Uid) === uid);
    if (init) return { worker, init };
  }
  throw new Error(`no worker of process ${supervisor} has a compartment of uid ${uid}`);
}
