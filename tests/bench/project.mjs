// A developer's project for the benchmark of real work: a git repository with JavaScript, C, Rust and npm packages.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { TESTS } from '../e2e/harness.mjs';

const MODULES = path.join(TESTS, 'node_modules');
const range = (count) => Array.from({ length: Math.ceil(count) }, (_, index) => index);

function writeFile(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
}

// Real source files, twenty to a directory, repeated as often as needed. Returns their paths.
function writeSources(root, count) {
  const directory = path.join(MODULES, '@modelcontextprotocol');
  const sources = fs
    .readdirSync(directory, { recursive: true })
    .filter((name) => /\.(js|ts|md)$/.test(name))
    .map((name) => fs.readFileSync(path.join(directory, name)))
    .filter((bytes) => bytes.length < 65536);
  return range(count).map((index) => {
    const file = `${root}/part${Math.floor(index / 1000)}/directory${Math.floor(index / 20)}/file${index}.js`;
    writeFile(file, sources[index % sources.length]);
    return file;
  });
}

// Each unit includes ten headers of the project, and three of the system.
function writeCProgram(root, unitCount) {
  for (const index of range(40)) writeFile(`${root}/include/module${index}.h`, `int module${index}(const char* text);\n`);
  for (const unit of range(unitCount)) {
    const headers = [...['stdio', 'stdlib', 'string'].map((name) => `<${name}.h>`), ...range(10).map((index) => `"module${(unit + index) % 40}.h"`)];
    const functions = range(10).map((index) => `int f${unit}_${index}(const char* s) { return printf("%zu", strlen(s) + atoi(s)); }`);
    writeFile(`${root}/unit${unit}.c`, [...headers.map((header) => `#include ${header}`), ...functions, ''].join('\n'));
  }
  writeFile(`${root}/Makefile`, 'CFLAGS = -Iinclude -MMD\nlibrary.a: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(AR) rcs $@ $^\n');
}

function writeRustWorkspace(root, crateCount) {
  writeFile(`${root}/Cargo.toml`, '[workspace]\nresolver = "2"\nmembers = ["crates/*"]\n');
  for (const crate of range(crateCount)) {
    writeFile(`${root}/crates/c${crate}/Cargo.toml`, `[package]\nname = "c${crate}"\nversion = "0.1.0"\nedition = "2021"\n`);
    writeFile(`${root}/crates/c${crate}/src/main.rs`, 'fn main() { let set: std::collections::BTreeSet<_> = std::env::args().collect(); println!("{:?}", set); }\n');
  }
}

// The tests' own lock file, with each installed package as a local tarball, less its files of over 1 MB.
function writeNpmProject(root, fraction) {
  const lock = JSON.parse(fs.readFileSync(path.join(TESTS, 'package-lock.json'), 'utf8'));
  const installed = Object.keys(lock.packages).filter((key) => key.lastIndexOf('node_modules/') === 0 && fs.existsSync(path.join(TESTS, key)));
  const dependencies = {};
  const packages = { '': { dependencies } };
  fs.mkdirSync(`${root}/tarballs`, { recursive: true });
  for (const [index, key] of installed.slice(0, Math.ceil(installed.length * fraction)).entries()) {
    const script = `find . -name node_modules -prune -o -type f -size -1024k -print | tar -czf "$0" --transform 's,^\\.,package,' -T -`;
    execFileSync('sh', ['-c', script, `${root}/tarballs/${index}.tgz`], { cwd: path.join(TESTS, key) });
    packages[key] = { version: lock.packages[key].version, resolved: `file:tarballs/${index}.tgz` };
    dependencies[key.slice('node_modules/'.length)] = packages[key].resolved;
  }
  writeFile(`${root}/package.json`, JSON.stringify({ dependencies }));
  writeFile(`${root}/package-lock.json`, JSON.stringify({ lockfileVersion: 3, packages }));
}

// The branches `main` and `other` differ in a fifteenth of the `fileCount` source files. sources.tar has a sixth of them.
export function writeProject(root, fileCount) {
  const scale = fileCount / 30000;
  const git = (...words) => execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', '-c', 'gc.auto=0', ...words], { cwd: root });
  const sources = writeSources(`${root}/src`, fileCount);
  writeFile(`${root}/.env`, 'API_TOKEN=0123456789abcdef\n');
  writeFile(`${root}/.gitignore`, '.env\n/work\n');
  git('init', '-qb', 'main');
  git('add', '.');
  git('commit', '-qm', 'Add the sources');
  git('checkout', '-qb', 'other');
  for (const file of sources.filter((_, index) => index % 15 === 0)) fs.appendFileSync(file, '// changed\n');
  git('commit', '-qam', 'Change some');
  writeCProgram(`${root}/work/c`, 120 * scale);
  writeRustWorkspace(`${root}/work/rust`, 8 * scale);
  writeNpmProject(`${root}/work/npm`, Math.min(scale, 1));
  const archived = sources.slice(0, fileCount / 6).map((file) => path.relative(root, path.dirname(file)));
  execFileSync('tar', ['-cf', 'work/sources.tar', ...new Set(archived)], { cwd: root });
}
