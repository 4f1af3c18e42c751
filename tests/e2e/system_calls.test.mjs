// The calls that init performs behave as the kernel's own do: each scenario gives one result, bare and confined.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { SUITE_PATIENCE, World } from './harness.mjs';

const EXPECTED_RESULTS = {
  count_interruptions: 0,
  interrupt_fifo_open: 'interrupted',
  restart_fifo_open: true,
  interrupt_connect: 'interrupted',
  kill_fifo_writer: 'interrupted',
  read_peer_pid: true,
  transfer_files: [(3 << 20) - 10, true, 5, true, 7, true, 'EPIPE'],
  limit_file_size: ['EFBIG', null, 100, 'EFBIG', 'SIGXFSZ'],
  attach_debugger: 0,
  stop_and_continue: [true, true, 3],
};

describe('trapped system calls', { timeout: SUITE_PATIENCE }, () => {
  let world;
  let daemon;

  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
  });
  after(() => world.close());

  for (const [scenario, expected] of Object.entries(EXPECTED_RESULTS)) {
    it(scenario, async () => {
      const command = ['/usr/bin/python3', world.path('fixtures/system_calls.py'), scenario];
      for (const [route, words] of Object.entries({ bare: command, confined: daemon.wrap(command) })) {
        const cwd = fs.mkdtempSync(world.path('data/shared/scenario-'));
        fs.chmodSync(cwd, 0o777);
        const { status, stdout, stderr } = await world.complete(words, { cwd });
        assert.equal(status, 0, `${route}: ${stderr}`);
        assert.deepEqual(JSON.parse(stdout), expected, route);
      }
    });
  }
});
