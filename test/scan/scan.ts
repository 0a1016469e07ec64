// Finds out what the virtual GPU would refuse in compiled code, without running it.
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { extractCodeObjects } from '../../sdk/ts/formats/code/extract.js';
import { compile, gpu, type Release, start, succeeded, vgpuLibrary } from '../support/index.js';

const TIME_LIMIT_MS = 3_600_000;
/** What is taken from a folder. A file that is named itself may have any name. */
const HOLDS_CODE = /\.(co|hsaco|hipfb|so[.\d]*)$/;

export interface ScanOptions {
  /** By default, the GPU under test. */
  gfx?: string;
  /** Whose comgr reads the code, and must know the GPU. By default, the release under test. */
  release?: Release;
  /** Also applies the strict checks, to the code from top to bottom and for a short way after each branch. */
  rules?: boolean;
  /** Takes one kernel in so many. */
  every?: number;
}

export interface ScannedKernel {
  name: string;
  /** Empty if nothing is refused. Those of a function count for each kernel of its code object. */
  refusals: string[];
}

function filesIn(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && HOLDS_CODE.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name));
}

/** `paths` are programs, libraries, bundles, code objects, or folders. Code for other GPUs is left out. */
export function* codeObjectsIn(paths: readonly string[], gfx: string): Generator<Uint8Array> {
  for (const file of paths.flatMap(filesIn)) {
    for (const { target = gfx, bytes } of extractCodeObjects(file))
      if (target.split(':')[0] === gfx) yield bytes;
  }
}

function kernelsOfObject(listing: string): ScannedKernel[] {
  const pieces = [...listing.matchAll(/^(kernel|function) (.*)\n((?:\t.*\n)*)/gm)].map(
    ([, kind, name = '', lines = '']) => ({ kind, name, refusals: lines.match(/[^\t\n]+/g) ?? [] }),
  );
  const shared = pieces.flatMap(({ kind, refusals }) => (kind === 'function' ? refusals : []));
  return pieces.flatMap(({ kind, name, refusals }) =>
    kind === 'kernel' ? { name, refusals: [...refusals, ...shared] } : [],
  );
}

export function scanKernels(paths: readonly string[], options: ScanOptions = {}): Promise<ScannedKernel[]> {
  return scanCodeObjects(codeObjectsIn(paths, options.gfx ?? gpu.gfx), options);
}

export async function scanCodeObjects(
  codeObjects: Iterable<Uint8Array>,
  { gfx = gpu.gfx, release, rules = false, every = 1 }: ScanOptions = {},
): Promise<ScannedKernel[]> {
  const scanner = await compile('vgpu/shader/scan_code.cpp', { libraries: ['dl'], release });
  const { child, finished } = start(scanner, [String(every), rules ? '1' : '0'], {
    env: { LD_PRELOAD: vgpuLibrary, HIPX_VGPU_GFX: gfx },
    timeout: TIME_LIMIT_MS,
  });
  try {
    for (const bytes of codeObjects) {
      child.stdin.write(Buffer.from(BigUint64Array.of(BigInt(bytes.length)).buffer));
      if (!child.stdin.write(bytes))
        await Promise.race([once(child.stdin, 'drain'), finished.then(succeeded)]);
    }
  } finally {
    child.stdin.end();
  }
  return succeeded(await finished)
    .stdout.split(/^object\n/m)
    .flatMap(kernelsOfObject);
}

/** From 0 to 1, and NaN of no kernels. */
export function acceptedShare(kernels: readonly ScannedKernel[]): number {
  return kernels.filter(({ refusals }) => refusals.length === 0).length / kernels.length;
}

/** The share of kernels that pass, and then each kind of refusal with an example, the commonest first. */
export function describeScan(kernels: readonly ScannedKernel[]): string {
  const kinds = new Map<string, { example: string; kernels: Set<ScannedKernel> }>();
  for (const kernel of kernels) {
    for (const refusal of kernel.refusals) {
      const kind = refusal.replace(/ at \+?\w+$/, '').replace(/`(\S+)[^`]*`/g, '$1');
      const entry = kinds.get(kind) ?? { example: `${refusal} in ${kernel.name}`, kernels: new Set() };
      kinds.set(kind, entry);
      entry.kernels.add(kernel);
    }
  }
  const accepted = kernels.filter(({ refusals }) => refusals.length === 0).length;
  const percent = Math.floor(acceptedShare(kernels) * 10_000) / 100;
  const lines = [...kinds.values()]
    .sort((a, b) => b.kernels.size - a.kernels.size)
    .map((kind) => `${String(kind.kernels.size).padStart(7)}  ${kind.example}`);
  return [`${accepted} of ${kernels.length} kernels pass (${percent}%)`, ...lines].join('\n');
}
