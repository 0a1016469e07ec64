// Compiles the TypeScript into dist/.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { HipxError } from './error.js';
import { filesUnder, replaceFile } from './files.js';
import { isWritable, packageRoot } from './installation.js';

const ENTRY_POINTS = {
  cli: 'cli/main.ts',
  index: 'sdk/ts/index.ts',
  core: 'sdk/ts/core.ts',
  generate: 'setup/generate-main.ts',
};

/** An installed package comes with dist/, and without the TypeScript that it was made from. */
export function isCheckout(): boolean {
  return existsSync(join(packageRoot, 'setup/bundle.ts')) && isWritable(packageRoot);
}

export async function bundle(): Promise<void> {
  const esbuild = await import('esbuild');
  const outdir = join(packageRoot, 'dist');
  const { outputFiles } = await esbuild
    .build({
      absWorkingDir: packageRoot,
      entryPoints: ENTRY_POINTS,
      outdir,
      bundle: true,
      splitting: true, // the command and `import 'hipx'` share each module, and `import()` stays lazy
      format: 'esm',
      platform: 'node',
      target: 'node20',
      packages: 'external',
      external: ['#generated'],
      sourcemap: true,
      write: false,
      logLevel: 'silent',
    })
    .catch((error: unknown) => {
      throw new HipxError(`compiling TypeScript failed: ${(error as Error).message}`);
    });

  for (const file of outputFiles) replaceFile(file.path, file.contents);
  const current = new Set(outputFiles.map((file) => file.path));
  for (const path of filesUnder(outdir).map((file) => join(outdir, file))) {
    if (/\.js(\.map)?$/.test(path) && !current.has(path)) rmSync(path, { force: true });
  }
}
