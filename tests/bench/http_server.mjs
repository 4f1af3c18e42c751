// The stdio server behind each gateway. It parses as little as it can, so that the gateway is what is measured.
// A call of the tool "file-N" is answered with the Nth file on the command line, which is the inside of a JSON string.
import fs from 'node:fs';

const texts = process.argv.slice(2).map((file) => fs.readFileSync(file));
const buffer = Buffer.alloc(16 << 20);

function answer(id, ...result) {
  const pieces = [`{"jsonrpc":"2.0","id":${id},"result":`, ...result, '}\n'];
  const whole = result.some(({ length }) => length > 4096) ? pieces : [pieces.join('')];
  for (const piece of whole) fs.writeFileSync(1, piece);
}

function take(line) {
  const ends = line.length > 600 ? line.latin1Slice(0, 200) + line.latin1Slice(line.length - 100) : line.latin1Slice();
  const id = /[{,]"id":([^,}]+)/.exec(ends)?.[1];
  const file = /"name":"file-(\d+)"/.exec(ends)?.[1];
  if (file) return answer(id, '{"content":[{"type":"text","text":"', texts[file], '"}]}');
  const info = { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 'files', version: '1' } };
  return id && answer(id, JSON.stringify(info));
}

for (let size = 0, got; (got = fs.readSync(0, buffer, size, buffer.length - size)) > 0; ) {
  let start = 0;
  const filled = buffer.subarray(0, size + got);
  for (let end = size; (end = filled.indexOf(10, end)) >= 0; start = ++end) take(filled.subarray(start, end));
  size = start > 0 ? filled.copy(buffer, 0, start) : filled.length;
}
