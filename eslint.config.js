import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

// What cli/ may import from sdk/ts/ besides the public SDK. None of it registers a hook or reaches the bridge.
const INTERNALS_FOR_CLI = [
  // Messages and text
  'messages',
  'suggest',
  'api/storage',
  // What the build knows, and ELF files
  'api/patterns',
  'api/schema',
  'build-schema',
  'code/(elf|region)',
  'counters/table',
  // The trace container, and reading it fast
  'trace/container/(directory|index|layout|ranks|reader)',
  'trace/(activity|decode|events|follow|merge|selection|source|summary|trace|value-text)',
  // Starting a program, and ending as it did
  'session/(attachments|host-program|inheritance|launch|launch-error|program-end|standard-streams)',
];

const OUT_OF_BOUNDS_FOR_CLI = [
  {
    regex: `/sdk/ts/(?!(core|index|${INTERNALS_FOR_CLI.join('|')})\\.js$)`,
    message: 'Import it from sdk/ts/core.js, the public SDK.',
  },
  { regex: '/codegen/|^#generated', message: 'Imports run one way: cli, sdk, generated.' },
];

export default defineConfig(
  { ignores: ['build', 'dist', 'generated', 'test/fixtures'] },
  js.configs.recommended,
  {
    files: ['**/*.{js,mjs}'],
    languageOptions: { globals: { console: 'readonly', process: 'readonly' } },
  },
  {
    files: ['**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      eqeqeq: ['error', 'smart'],
    },
  },
  {
    files: ['cli/**/*.ts'],
    rules: { 'no-restricted-imports': ['error', { patterns: OUT_OF_BOUNDS_FOR_CLI }] },
  },
  // Tools that tests run may be wrong on purpose, or meant for another release than the installed one.
  { files: ['test/programs/**/*.ts'], extends: [ts.configs.disableTypeChecked] },
);
