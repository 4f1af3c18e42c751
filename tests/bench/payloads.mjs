// What tools send, as the inside of a JSON string. Those that are not text end the string, add a member and start another.
// Real text is taken from tests/node_modules and from man-db's translated pages, and repeated if there is too little.
import { createCipheriv } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';

import { SECRET, TESTS } from '../e2e/harness.mjs';
import { seeded } from './common.mjs';

const MODULES = path.join(TESTS, 'node_modules');
const names = fs.readdirSync(MODULES, { recursive: true }).sort();
const escaped = (text) => JSON.stringify(text).slice(1, -1);

// Whole pieces, until the next would pass `bytes`.
function gather(bytes, piece) {
  const pieces = [];
  for (let left = bytes, next; (left -= Buffer.byteLength((next = piece(pieces.length)))) >= 0; ) pieces.push(next);
  return pieces.join('');
}

// A README's sample token would be an item, and only one payload is meant to hold any.
function repeated(lines) {
  const short = lines.filter((line) => line.length < 2000 && !/AKIA|ghp_/.test(line)).map((line) => escaped(`${line}\n`));
  return (bytes) => gather(bytes, (index) => short[index % short.length]);
}

// The first 200 lines of each file, so that even 1 MB has many authors.
function linesOf(pattern) {
  const files = names.filter((name) => pattern.test(name) && fs.statSync(path.join(MODULES, name)).isFile());
  return repeated(files.flatMap((name) => fs.readFileSync(path.join(MODULES, name), 'utf8').split('\n', 200)));
}

const manualIn = (language) => gunzipSync(fs.readFileSync(`/usr/share/man/${language}/man1/man.1.gz`)).toString().split('\n');
const translated = (bytes) => repeated(['ru', 'zh_CN', 'ja', 'ko'].flatMap(manualIn).filter((line) => !line.includes('\\')))(bytes);
const prose = linesOf(/\.md$/);
const below = seeded(2);
const measurement = () => `${1_700_000_000 + below(1e7)},${below(500)},${below(1e6) / 100},${below(1e5) / 1000}\\n`;
const row = (id) => `,${JSON.stringify({ id, name: `user${below(1e4)}`, open: below(2) === 0 })}`;
const noise = (bytes) => createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(bytes));

export const SMALL = 'A line of a file, or a short answer, which is what most calls of most tools carry. '.padEnd(100, '.');

export const PAYLOADS = {
  Markdown: prose,
  'Source code': linesOf(/\.[cm]?[jt]s$/),
  'Russian, Chinese, Japanese and Korean': translated,
  'CSV of numbers': (bytes) => gather(bytes, measurement),
  'Small JSON objects': (bytes) => `","rows":[{}${gather(bytes, row)}],"end":"`,
  'An image in base64': (bytes) => `","data":"${noise(bytes * 0.75).toString('base64')}`,
  'Markdown that holds an item': (bytes) => `${prose(bytes)} ${SECRET}`,
};
