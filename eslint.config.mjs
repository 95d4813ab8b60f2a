import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['.toolchain/', 'build/', 'build-*/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  // Scripts that run inside Koine also use the other languages' functions by their bare names.
  { files: ['examples/**', 'bench/scripts/**', 'tests/**/scripts/**'], rules: { 'no-undef': 'off', 'no-unused-vars': 'off' } },
];
