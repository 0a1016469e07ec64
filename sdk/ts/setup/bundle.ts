// Compiles the TypeScript into dist/. Every run of a program waits for that to load, so it is one CommonJS file,
// in which each module and each package is loaded on first use.
import { existsSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { BuildOptions, OutputFile, Plugin } from 'esbuild';
import { HipxError } from '../base/error.js';
import { filesUnder, replaceFile } from '../base/files.js';
import { isWritable, packageRoot } from '../base/installation.js';

const outdir = join(packageRoot, 'dist');

const COMMON_JS: BuildOptions = {
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: `'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;` },
};

/** esbuild copies a module's own properties but keeps its prototype, so this loads nothing until it is used. */
function lazyModule(name: string): string {
  return `let real;
    const get = (_, key) => (key === '__esModule' ? undefined : (real ??= process.getBuiltinModule('${name}'))[key]);
    module.exports = Object.create(new Proxy({}, { get }));`;
}

const quickStart: Plugin = {
  name: 'quick-start',
  setup(build) {
    build.onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: 'lazy' }));
    build.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({ contents: lazyModule(path) }));
    // The packages that every start needs.
    build.onResolve({ filter: /^(commander|fastest-levenshtein)$/ }, ({ path }) => ({
      path: createRequire(import.meta.url).resolve(path),
    }));
    build.onResolve({ filter: /\/import-module\.js$/ }, () => ({
      path: './import-module.cjs',
      external: true,
    }));
  },
};

/** An installed package comes with dist/, and without the TypeScript that it was made from. */
export function isCheckout(): boolean {
  return existsSync(join(packageRoot, 'sdk/ts/setup/bundle.ts')) && isWritable(packageRoot);
}

async function compile(options: BuildOptions): Promise<{ files: OutputFile[]; exports: string[] }> {
  const esbuild = await import('esbuild');
  const { outputFiles, metafile } = await esbuild
    .build({
      absWorkingDir: packageRoot,
      outdir,
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
      packages: 'external',
      external: ['#generated/*'],
      sourcemap: true,
      logLevel: 'silent',
      ...options,
      metafile: true,
      write: false,
    })
    .catch((error: unknown) => {
      throw new HipxError(`compiling TypeScript failed: ${(error as Error).message}`);
    });
  return { files: outputFiles, exports: Object.values(metafile.outputs).flatMap(({ exports }) => exports) };
}

/** The command and the package's entries share the one bundle. */
function entryFiles(coreExports: readonly string[], toolsExports: readonly string[]): Record<string, string> {
  const load = "process.getBuiltinModule('node:module').createRequire(import.meta.url)('./loader.cjs')";
  return {
    'cli.cjs': "require('./loader.cjs').runCommand();\n",
    'core.js': `export const { ${coreExports.join(', ')} } = ${load}.loadCore();\n`,
    'tools.js': `export const { ${toolsExports.join(', ')} } = ${load}.loadTools();\n`,
    'index.js': "export * from '#generated/api';\nexport * from './core.js';\n",
  };
}

export async function bundle(): Promise<void> {
  const helpers = { loader: 'cli/bundle/loader.ts', 'import-module': 'sdk/ts/session/import-module.ts' };
  const [core, tools, ...compiled] = await Promise.all([
    compile({ entryPoints: ['sdk/ts/core.ts'] }),
    compile({ entryPoints: ['sdk/ts/tools.ts'] }),
    compile({ entryPoints: { generate: 'codegen/generate-main.ts' } }),
    compile({ ...COMMON_JS, entryPoints: helpers, plugins: [quickStart] }),
    compile({
      ...COMMON_JS,
      entryPoints: { hipx: 'cli/bundle/entry.cts' },
      plugins: [quickStart],
      supported: { 'dynamic-import': false },
    }),
  ]);
  const contents = new Map<string, string | Uint8Array>([
    ...compiled.flatMap(({ files }) => files).map((file) => [file.path, file.contents] as const),
    ...Object.entries(entryFiles(core.exports, tools.exports)).map(
      ([name, text]) => [join(outdir, name), text] as const,
    ),
  ]);
  for (const [path, content] of contents) replaceFile(path, content);
  for (const path of filesUnder(outdir).map((file) => join(outdir, file))) {
    if (/\.c?js(\.map)?$/.test(path) && !contents.has(path)) rmSync(path, { force: true });
  }
}
