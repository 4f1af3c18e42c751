// Run from the repository root, as scripts/lint does. eslint-exempt.txt lists the files that predate ESLint.
import fs from 'node:fs';

import js from '@eslint/js';
import globals from 'globals';

const exemptFiles = fs.readFileSync(new URL('eslint-exempt.txt', import.meta.url), 'utf8').trim().split('\n');

export default [
  { ignores: ['build*/', ...exemptFiles] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  // Browser tests pass functions to the page, so tests use both sets of globals.
  { files: ['tests/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  // The page's files are concatenated into one script. tsc checks the names that they share.
  {
    files: ['userspace/report/page/*.js'],
    languageOptions: { sourceType: 'script' },
    rules: { 'no-undef': 'off', 'no-unused-vars': ['error', { vars: 'local' }] },
  },
];
