// Turns a .ts or .js tool into one module that Node can import, and keeps it until its sources change.
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, extname, join } from 'node:path';
import { pathToFileURL } from 'node:url';

import type { BuildFailure, Plugin } from 'esbuild';

import { cachedPath, readCached, writeCached } from '../base/cache.js';
import { HipxError } from '../base/error.js';
import { currentBuild, packageRoot } from '../base/installation.js';

/** Changes whenever bundles are made differently. */
const RECIPE = 5;
const HEADER = '// hipx sources: ';

/** The file of 'hipx/core' or 'hipx/tools'. */
const entryFile = (name: string): string => join(packageRoot, 'dist', `${basename(name)}.js`);

function stampOf(paths: readonly string[]): string {
  const stamps = paths.map((path) => {
    const status = statSync(path, { throwIfNoEntry: false });
    return [path, `${status?.size} ${status?.mtimeMs} ${status?.ctimeMs}`];
  });
  return JSON.stringify(Object.fromEntries(stamps));
}

/** A bundle's last line says which files it was made from, and what state they were in. */
function isFresh(bundle: string): boolean {
  try {
    const stamp = bundle.slice(bundle.lastIndexOf(HEADER) + HEADER.length).trimEnd();
    return stamp === stampOf(Object.keys(JSON.parse(stamp) as object));
  } catch {
    return false;
  }
}

function dataUrl(module: string): string {
  return `data:text/javascript;base64,${Buffer.from(module).toString('base64')}`;
}

/** For a bundle that the cache cannot take. Memory comes last, as Node 20 applies source maps to files alone. */
function temporaryUrl(bundle: string): string {
  try {
    const dir = mkdtempSync(join(tmpdir(), 'hipx-'));
    process.once('exit', () => {
      rmSync(dir, { recursive: true, force: true });
    });
    writeFileSync(join(dir, 'tool.mjs'), bundle);
    return pathToFileURL(join(dir, 'tool.mjs')).href;
  } catch {
    return dataUrl(bundle);
  }
}

/** Keeps `hipx`, packages and `import.meta` what they would be if the tool ran where it lies. */
function inPlace(sdkUrl: string, transform: typeof import('esbuild').transform): Plugin {
  return {
    name: 'hipx',
    setup(build) {
      // `require` cannot load the SDK, so it gets a module of the bundle that imports it.
      build.onResolve({ filter: /^hipx(\/core|\/tools)?$/ }, ({ path, kind }) =>
        kind === 'require-call'
          ? { path, namespace: 'sdk' }
          : { path: path === 'hipx' ? sdkUrl : pathToFileURL(entryFile(path)).href, external: true },
      );
      build.onLoad({ filter: /./, namespace: 'sdk' }, ({ path }) => ({
        contents: `export * from '${path}';`,
      }));
      build.onResolve({ filter: /^[^./]/ }, async ({ path, pluginData, kind, resolveDir }) => {
        if (pluginData) return undefined;
        const found = await build.resolve(path, { kind, resolveDir, pluginData: 'resolving' });
        const isPackage = found.path.includes('/node_modules/') && kind !== 'require-call';
        return isPackage ? { path: pathToFileURL(found.path).href, external: true } : undefined;
      });
      build.onLoad({ filter: /\.[cm]?[jt]s$/ }, async ({ path }) => {
        const source = readFileSync(path, 'utf8');
        if (!source.includes('import.meta')) return undefined;
        const meta = { url: pathToFileURL(path).href, filename: path, dirname: dirname(path) };
        const define = Object.entries(meta).map(
          ([key, value]) => [`import.meta.${key}`, JSON.stringify(value)] as const,
        );
        const loader = extname(path).endsWith('ts') ? 'ts' : 'js';
        const options = {
          loader,
          sourcefile: path,
          sourcemap: 'inline',
          define: Object.fromEntries(define),
        } as const;
        return { contents: (await transform(source, options)).code };
      });
    },
  };
}

function explain(tool: string, failure: BuildFailure): HipxError {
  const lines = failure.errors.map(({ location, text }) =>
    location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : `${tool}: ${text}`,
  );
  return new HipxError(lines.join('\n'));
}

async function compile(tool: string): Promise<string> {
  const { build, transform } = await import('esbuild');
  // Each build has its own enums, and all share the SDK that is running. A script may run with no build.
  const enums = join(currentBuild().generatedDir, 'ts/api.js');
  const parts = [entryFile('hipx/core'), enums].filter((path) => existsSync(path));
  const sdkUrl = dataUrl(
    parts.map((path) => `export * from ${JSON.stringify(pathToFileURL(path))};`).join(''),
  );

  const { outputFiles, metafile } = await build({
    entryPoints: [tool],
    // Nothing is written. These make the paths in the source map absolute.
    outfile: '/tool.mjs',
    sourceRoot: 'file:///',
    bundle: true,
    format: 'esm',
    platform: 'node',
    mainFields: ['main'],
    target: `node${process.versions.node}`,
    banner: {
      js: `const require = process.getBuiltinModule('node:module').createRequire(${JSON.stringify(tool)});`,
    },
    sourcemap: 'inline',
    sourcesContent: false,
    metafile: true,
    write: false,
    logLevel: 'silent',
    plugins: [inPlace(sdkUrl, transform)],
  }).catch((failure: unknown) => {
    throw failure instanceof Error && 'errors' in failure ? explain(tool, failure as BuildFailure) : failure;
  });
  const sources = Object.keys(metafile.inputs).map((path) => join(process.cwd(), path));
  return `${outputFiles[0]?.text ?? ''}${HEADER}${stampOf([...sources, enums])}\n`;
}

/** FNV-1a, since loading node:crypto would slow every start. */
function hashOf(text: string): string {
  const step = (hash: bigint, byte: number): bigint =>
    BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return Buffer.from(text).reduce(step, 0xcbf29ce484222325n).toString(16);
}

/** `tool` is an absolute path. Gives the URL to import. */
export async function bundleTool(tool: string): Promise<string> {
  const identity = [RECIPE, tool, packageRoot, currentBuild().generatedDir, process.versions.node].join('\n');
  const name = `${hashOf(identity)}.mjs`;
  if (!isFresh(readCached('tools', name)?.toString() ?? '')) {
    const bundle = await compile(tool);
    if (!writeCached('tools', name, Buffer.from(bundle))) return temporaryUrl(bundle);
  }
  return pathToFileURL(cachedPath('tools', name)).href;
}
