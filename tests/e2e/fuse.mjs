// A real FUSE filesystem, mounted as fusermount would mount it for a user.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';

export class FuseMount {
  #server;

  // Shows `source` read-only at `point`. `owner` is the uid that the kernel records as the mount's.
  constructor(source, point, { owner, allowOther }) {
    this.point = point;
    fs.mkdirSync(point, { recursive: true });
    const device = fs.openSync('/dev/fuse', 'r+');
    const stdio = ['ignore', 'ignore', 'ignore', device];
    const options = `fd=3,rootmode=40000,user_id=${owner},group_id=${owner}${allowOther ? ',allow_other' : ''}`;
    execFileSync('mount', ['-i', '--no-canonicalize', '-t', 'fuse.test', '-o', options, 'test', point], { stdio });
    this.#server = spawn('fuse-overlayfs', ['-f', '-o', `lowerdir=${source},timeout=0`, '/dev/fd/3'], { stdio });
    fs.closeSync(device);
  }

  pause() {
    this.#server.kill('SIGSTOP');
  }

  resume() {
    this.#server.kill('SIGCONT');
  }

  async unmount() {
    this.#server.kill('SIGKILL');
    await once(this.#server, 'exit');
    execFileSync('umount', ['-i', '--no-canonicalize', '--lazy', this.point]);
  }
}
