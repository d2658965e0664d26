import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

// A folder may import only from those before it. See docs/architecture.md.
const PORTABLE = [
  'core',
  'compression',
  'url',
  'http',
  'source',
  'archive',
  'cdx',
  'indexer',
  'lookup',
  'retrieve',
  'html',
  'testing',
  'web',
];
const LAYERS = [...PORTABLE, 'node', 'sort', 'formats', 'collection', 'jobs', 'server', 'cluster', 'cli'];

const layerRules = LAYERS.map((layer, position) => {
  const later = [...LAYERS.slice(position + 1), 'index\\.js', 'node\\.js'];
  const direction = {
    regex: `^(\\.\\./)+(${later.join('|')})(/|$)`,
    message: 'Imports point only up the list of layers.',
  };
  const portability = { regex: '^node:', message: 'This folder also runs in browsers.' };
  const patterns = PORTABLE.includes(layer) ? [direction, portability] : [direction];
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

const plainCode = {
  complexity: ['error', 15],
  'max-depth': ['error', 4],
  'no-nested-ternary': 'error',
  'no-restricted-syntax': [
    'error',
    { selector: 'SequenceExpression', message: 'Write a statement for each step.' },
    {
      selector: 'AssignmentExpression:not(ExpressionStatement > *, ForStatement > .update, ForStatement > .init)',
      message: 'Assign in a statement of its own.',
    },
    {
      selector: 'AssignmentExpression[left.type="ArrayPattern"][right.type="ArrayExpression"]',
      message: 'Assign one by one.',
    },
    {
      selector: 'VariableDeclarator[id.type="ArrayPattern"][init.type="ArrayExpression"]',
      message: 'Declare one by one.',
    },
  ],
};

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
      ...plainCode,
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      // An async function without await still turns a throw into a rejection.
      '@typescript-eslint/require-await': 'off',
      // An import of only types would otherwise stay as a bare import, of which bundlers warn.
      '@typescript-eslint/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
      '@typescript-eslint/no-import-type-side-effects': 'error',
      'no-console': 'error',
      'no-restricted-properties': ['error', { object: 'process', property: 'exit' }],
    },
  },
  { files: ['src/cli/**'], rules: { 'no-restricted-properties': 'off' } },
  { files: ['src/url/**'], rules: { 'no-restricted-globals': ['error', 'URL', 'URLSearchParams', 'Intl', 'Buffer'] } },
  layerRules,
);
