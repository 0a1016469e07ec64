// Keeps compilers' output in the user's cache, by the content of all that went into it.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { digest } from '../../sdk/ts/setup/digest.js';
import { replaceFile } from '../../sdk/ts/base/files.js';
import { packageRoot, userCacheDir } from '../../sdk/ts/base/installation.js';
import { withLock } from '../../sdk/ts/base/lock.js';
import { findProgram } from '../../sdk/ts/setup/programs.js';
import { fileState } from '../../sdk/ts/setup/stamp.js';
import { runProcess } from './process.js';

export interface CompileJob {
  compiler: string;
  /** Without `-o`. */
  args: readonly string[];
  /** The output's file name. */
  name: string;
  /** The files that are known to be read. */
  inputs: readonly string[];
  /** Ask the compiler which headers it read. */
  readsHeaders: boolean;
}

const TIME_LIMIT_MS = 600_000;
const KEEP_UNUSED_MS = 7 * 24 * 3600 * 1000;

export function cacheDir(): string {
  return join(userCacheDir(), 'programs');
}

/** Compilers run in the checkout's root, so checkouts share the entries for which they have the same files. */
export function portablePath(path: string): string {
  const inCheckout = relative(packageRoot, resolve(packageRoot, path));
  return inCheckout.startsWith('..') && isAbsolute(path) ? path : inCheckout;
}

/** The prerequisites of the make rule that `-MD` writes. */
export function parseDependencies(rule: string): string[] {
  const words = rule.replaceAll('\\\n', ' ').match(/(?:\\[ #]|\S)+/g) ?? [];
  const paths = words.filter((word) => !word.endsWith(':'));
  return paths.map((word) => word.replace(/\\([ #])/g, '$1').replaceAll('$$', '$'));
}

function contents(files: readonly string[]): (string | Uint8Array)[] {
  return files
    .map((file) => resolve(packageRoot, file))
    .map((path) => (existsSync(path) ? readFileSync(path) : ''));
}

/** Returns the headers that were read. */
async function runCompiler(job: CompileJob, dir: string): Promise<string[]> {
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  const rule = join(dir, 'headers.d');
  const args = [...job.args, ...(job.readsHeaders ? ['-MD', '-MF', rule] : []), '-o', join(dir, job.name)];
  const options = { cwd: packageRoot, env: { HIP_PLATFORM: 'amd' }, timeout: TIME_LIMIT_MS };
  const { status, stdout, stderr } = await runProcess(job.compiler, args, options);
  if (status !== 0) throw new Error(`${job.compiler} ${args.join(' ')} failed:\n${stdout}${stderr}`);
  return job.readsHeaders ? parseDependencies(readFileSync(rule, 'utf8')).map(portablePath) : [];
}

/** The path of the job's output, which is made only if the cache does not have it. */
export async function compileCached(job: CompileJob): Promise<string> {
  const compilerState = fileState(findProgram(job.compiler) ?? job.compiler);
  // Debugging information names the checkout, so other checkouts cannot share it.
  const place = job.args.some((flag) => flag.startsWith('-g')) ? [packageRoot] : [];
  const entry = join(
    cacheDir(),
    digest([job.compiler, compilerState, job.name, ...place, ...job.args, ...contents(job.inputs)]),
  );
  const headerList = join(entry, 'headers.json');
  const outputFor = (headers: string[]): string => join(entry, digest(contents(headers)), job.name);
  const lookUp = (): string | undefined => {
    if (!existsSync(headerList)) return undefined;
    const output = outputFor(JSON.parse(readFileSync(headerList, 'utf8')) as string[]);
    return existsSync(output) ? output : undefined;
  };

  const make = async (): Promise<string> => {
    const unfinished = join(entry, 'unfinished');
    const headers = await runCompiler(job, unfinished);
    const output = outputFor(headers);
    if (!existsSync(output)) renameSync(unfinished, dirname(output));
    replaceFile(headerList, JSON.stringify(headers));
    return output;
  };

  const output = lookUp() ?? (await withLock(join(entry, 'lock'), async () => lookUp() ?? make()));
  utimesSync(entry, new Date(), new Date());
  return output;
}

export function pruneCompileCache(): void {
  if (!existsSync(cacheDir())) return;
  for (const entry of readdirSync(cacheDir()).map((name) => join(cacheDir(), name))) {
    const usedAt = statSync(entry, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - usedAt > KEEP_UNUSED_MS) rmSync(entry, { recursive: true, force: true });
  }
}
