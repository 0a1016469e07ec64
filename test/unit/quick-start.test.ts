import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { build } from 'esbuild';
import { expect, it } from 'vitest';

import { packageRoot } from '../../sdk/ts/base/installation.js';

it('loads nothing of the rewriter along with the SDK', async () => {
  const options = {
    bundle: true,
    platform: 'node',
    packages: 'external',
    write: false,
    logLevel: 'silent',
  } as const;
  const { metafile } = await build({
    ...options,
    absWorkingDir: packageRoot,
    entryPoints: ['sdk/ts/core.ts'],
    external: ['#generated/*'],
    metafile: true,
  });
  const loaded = new Set(['sdk/ts/core.ts']);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind === 'import-statement') loaded.add(path);
  }
  const isRewriter = (file: string): boolean => /\/(instrument|isa|kernel|rewrite|dwarf)\//.test(file);
  expect(Object.keys(metafile.inputs).filter(isRewriter).length).toBeGreaterThan(20);
  expect([...loaded].filter(isRewriter)).toEqual(['sdk/ts/gpu/instrument/index.ts']);
});

// esbuild escapes strings, but not regular expressions.
it('has a bundle of plain ASCII, which Node loads faster', () => {
  const lines = readFileSync(join(packageRoot, 'dist/hipx.cjs'), 'utf8').split('\n');
  expect(lines.filter((line) => /\P{ASCII}/u.test(line))).toEqual([]);
});
