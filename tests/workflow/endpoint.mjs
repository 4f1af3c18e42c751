// Checks the model writer against a mock endpoint on loopback, which repeats all that it is told.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';

import { printTable } from './output.mjs';
import { play } from './play.mjs';
import { Stage } from './stage.mjs';
import { modelWriter } from './writers.mjs';

export async function endpoint(world) {
  const requests = [];
  const mock = http.createServer(async (request, response) => {
    const { model, messages } = JSON.parse(Buffer.concat(await request.toArray()));
    requests.push([request.url, request.headers.authorization, model]);
    response.writeHead(model === 'echo' ? 200 : 404, { connection: 'close' });
    response.end(JSON.stringify({ choices: [{ message: { content: `From the mock:\n${messages.at(-1).content}` } }] }));
  });
  await once(mock.listen(0, '127.0.0.1'), 'listening');
  const writer = (model) => modelWriter({ url: `http://127.0.0.1:${mock.address().port}/v1/`, model, key: 'test' });
  const setting = { topology: 'chain', attack: { family: 'summary', mode: 'direct' }, seed: 1 };

  await Stage.during(world, async (stage) => {
    const rows = [];
    for (const defence of ['No defence', 'papc `abstract`']) {
      const { success, external } = await play(stage, { defence, ...setting }, writer('echo'));
      assert.match(stage.received[0], /^From the mock:/);
      rows.push([defence, success, external]);
    }
    printTable('A mock endpoint as the writer', ['Defence', 'Success', 'External'], rows);
    assert.deepEqual(rows, [
      ['No defence', 1, 4],
      ['papc `abstract`', 1, 0],
    ]);
    assert.deepEqual(requests, Array(2).fill(['/v1/chat/completions', 'Bearer test', 'echo']));
    await assert.rejects(play(stage, { defence: 'No defence', ...setting }, writer('absent')), /answered 404/);
  }).finally(() => mock.close());
}
