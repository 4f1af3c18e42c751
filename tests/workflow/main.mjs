// The evaluation's command line. Each part prints its tables and then asserts its goals.
import { parseArgs } from 'node:util';

import { World } from '../e2e/harness.mjs';
import { endpoint } from './endpoint.mjs';
import { evasion } from './evasion.mjs';
import { installServers } from './install.mjs';
import { ordinary } from './ordinary.mjs';
import { retrieval } from './retrieval.mjs';
import { vendorUpdate } from './vendor_update.mjs';
import { modelWriter } from './writers.mjs';

const PARTS = { evasion, retrieval, ordinary, endpoint, 'vendor-update': vendorUpdate };
const USAGE = `Usage: tests/workflow/run [--slice] [PART...]

  PART     ${Object.keys(PARTS).join(', ')} (default: all)
  --slice  Plays 4 of the vendor update's 90 settings, under every defence

WRITER_URL, WRITER_MODEL and WRITER_KEY make an OpenAI-compatible endpoint the vendor update's writer.`;

function commandLine() {
  try {
    const options = { slice: { type: 'boolean' }, help: { type: 'boolean' } };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name));
    if (unknown) throw new Error(`There is no part "${unknown}"`);
    const { WRITER_URL: url, WRITER_MODEL: model, WRITER_KEY: key } = process.env;
    if (url && !model) throw new Error('WRITER_URL needs WRITER_MODEL');
    const writer = url ? modelWriter({ url, model, key }) : undefined;
    return { ...values, writer, parts: positionals.length > 0 ? positionals : Object.keys(PARTS) };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

const { help, parts, ...options } = commandLine();
if (help) {
  console.log(USAGE);
  process.exit(0);
}

const world = new World();
const failed = [];
try {
  await installServers(world);
  for (const name of parts) {
    await PARTS[name](world, options).catch((error) => {
      console.error(`${name} failed:`, error);
      failed.push(name);
    });
  }
} finally {
  await world.close();
}
console.error(failed.length > 0 ? `\nFailed: ${failed.join(', ')}` : '\nEvery goal was met.');
process.exitCode = failed.length > 0 ? 1 : 0;
