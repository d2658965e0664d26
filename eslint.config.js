import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

// A folder may import only from those before it. See docs/architecture.md.
const PORTABLE = ['url', 'cdx', 'http', 'source', 'lookup', 'testing'];
const LAYERS = [
  ...PORTABLE,
  'threads',
  'archive',
  'retrieve',
  'output',
  'sort',
  'indexer',
  'collection',
  'server',
  'cluster',
  'cli',
];

const layerRules = LAYERS.flatMap((layer, position) => {
  const later = LAYERS.slice(position + 1);
  const direction = {
    regex: `^(\\.\\./)+(${[...later, 'index\\.js', 'node\\.js'].join('|')})(/|$)`,
    message: 'Imports point only up the list of layers.',
  };
  const portability = { regex: '^node:|/node/', message: 'This folder also runs in browsers.' };
  const restrict = (files, patterns) => ({
    files: [files],
    rules: { 'no-restricted-imports': ['error', { patterns }] },
  });
  return [
    restrict(`src/${layer}/**`, PORTABLE.includes(layer) ? [direction, portability] : [direction]),
    restrict(`src/${layer}/node/**`, [direction]),
  ];
});

export default defineConfig(
  { ignores: ['dist', '.cache'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { rules: { 'no-control-regex': 'off', 'no-undef': 'off', eqeqeq: 'error' } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked, tseslint.configs.stylistic],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      // An async function without await still turns a throw into a rejection.
      '@typescript-eslint/require-await': 'off',
      'no-console': 'error',
      'no-restricted-properties': ['error', { object: 'process', property: 'exit' }],
    },
  },
  { files: ['src/cli/**'], rules: { 'no-restricted-properties': 'off' } },
  { files: ['src/url/**'], rules: { 'no-restricted-globals': ['error', 'URL', 'URLSearchParams', 'Intl', 'Buffer'] } },
  layerRules,
);
