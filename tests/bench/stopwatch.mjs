// Times whole commands with stopwatch_bench, so that none of Node's own time counts.
import assert from 'node:assert/strict';
import path from 'node:path';

import { BUILD } from './common.mjs';

// Returns a function that runs a command, and gives each run's { elapsed, processor } in milliseconds. `around` puts
// the stopwatch itself inside another command.
export function stopwatchIn(world) {
  const program = world.copy(path.join(BUILD, 'tests/bench/stopwatch_bench'), 'bin/stopwatch');
  return async (command, { runs = 1, pause = 0, around = (timer) => timer, ...options } = {}) => {
    const { status, stdout, stderr } = await world.complete(around([program, `${runs}`, `${pause}`, ...command]), options);
    assert.equal(status, 0, `${command.join(' ')} failed: ${stderr}`);
    const lines = stdout.trim().split('\n');
    return lines.map((line) => line.split(' ').map(Number)).map(([elapsed, processor]) => ({ elapsed, processor }));
  };
}
