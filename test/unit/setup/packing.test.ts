import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { filesUnder } from '../../../sdk/ts/base/files.js';
import { packageRoot } from '../../../sdk/ts/base/installation.js';
import { runProcess, succeeded } from '../../support/process.js';
import { scratchDir } from '../../support/scratch.js';

/** Made by the build or by `npm run codegen`, or looked for only to tell a checkout from an install. */
const NOT_PACKED =
  /^(build\/|generated$|dist|package\.json$|sdk\/ts\/(setup\/bundle|api\/abi-enums)\.ts$|codegen$)/;

const textOf = (path: string): string => readFileSync(join(packageRoot, path), 'utf8');
const filesOf = (path: string): string[] =>
  statSync(join(packageRoot, path)).isDirectory()
    ? filesUnder(join(packageRoot, path)).map((file) => join(path, file))
    : [path];

it('the package holds each file that hipx reads from its own folder', async () => {
  const read = ['cli', 'codegen', 'sdk/ts']
    .flatMap(filesOf)
    .flatMap((source) => textOf(source).match(/(?<=join\(packageRoot, ')[^']+/g) ?? [])
    .filter((path) => !NOT_PACKED.test(path))
    .flatMap(filesOf);
  expect(read).toContain('sdk/ts/api/values.ts');

  // In a copy with empty files, since packing the checkout would run its scripts.
  const { name, version, files } = JSON.parse(textOf('package.json')) as Record<string, unknown>;
  const cwd = scratchDir({
    ...Object.fromEntries(read.map((path) => [path, ''])),
    'package.json': JSON.stringify({ name, version, files }),
  });
  const { stdout } = succeeded(await runProcess('npm', ['pack', '--dry-run', '--json'], { cwd }));
  const [packed] = JSON.parse(stdout) as [{ files: { path: string }[] }];
  expect(read.filter((path) => !packed.files.some((file) => file.path === path))).toEqual([]);
});
