// `npm run docs`, which also fails if a comment is malformed.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { beforeAll, expect, it } from 'vitest';

import * as core from '../../../sdk/ts/core.js';
import * as tools from '../../../sdk/ts/tools.js';
import { packageRoot, run, scratchDir, succeeded } from '../../support/index.js';

const folder = scratchDir();
const page = (path: string): string => readFileSync(join(folder, 'reference', path), 'utf8');

beforeAll(async () => {
  succeeded(await run('npm', ['run', 'docs', '--', folder], { cwd: packageRoot, timeout: 280_000 }));
});

it('has a page for each name that the TypeScript API exports', () => {
  const pages = ['functions', 'variables', 'classes'].flatMap((kind) =>
    readdirSync(join(folder, 'reference', kind)),
  );
  const names = [
    ...Object.keys(core).map((name) => `hipx_core.${name}.html`),
    ...Object.keys(tools).map((name) => `hipx_tools.${name}.html`),
  ];
  expect(pages).toEqual(expect.arrayContaining(names));
});

it('has the C++ SDK with its comments, and the C ABI', () => {
  const cpp = readdirSync(join(folder, 'reference/cpp')).filter((name) => name.endsWith('.html'));
  const text = cpp.flatMap((name) => (name.includes('_source') ? [] : page(`cpp/${name}`))).join('');
  for (const words of ['beneath all hooks', 'hipx_add_hook', 'Tracer', 'activeLanes'])
    expect(text).toContain(words);
});

it('has the help of each verb for users', () => {
  const verbs = readdirSync(join(packageRoot, 'cli/verbs')).map((file) => basename(file, '.ts'));
  for (const verb of [...verbs.filter((name) => name !== 'host'), 'api add'])
    expect(page('documents/Command_line.html')).toContain(`Usage: hipx ${verb} `);
});

it('leads to each part from its front page', () => {
  const links = page('index.html').match(/(?<=href=")(cpp|modules|documents)\/[^"#]+/g) ?? [];
  expect(new Set(links.map((link) => link.split('/')[0])).size).toBe(3);
  for (const link of links) expect(page(link)).toContain('<title>');
});
