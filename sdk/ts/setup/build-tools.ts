// The programs that a build runs.
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { HipxError } from '../base/error.js';
import { findProgram } from './programs.js';

/** By Debian package: programs and paths, any one of which meets the need. */
export type Needs = Record<string, readonly string[]>;

export function buildTools(): Needs {
  return {
    'g++': [process.env.CXX?.split(' ')[0] || 'c++', 'g++', 'clang++'],
    cmake: ['cmake'],
    'ninja-build': ['ninja', 'make'],
  };
}

export function unmet(needs: Needs): string[] {
  const exists = (name: string): boolean => (name.includes('/') ? existsSync(name) : !!findProgram(name));
  return Object.entries(needs).flatMap(([debianPackage, signs]) => (signs.some(exists) ? [] : debianPackage));
}

export function requireBuildTools(): void {
  const missing = unmet(buildTools());
  if (missing.length === 0) return;
  throw new HipxError(
    `cannot build without ${missing.join(', ')} (on Debian: apt install ${missing.join(' ')})`,
  );
}

/** `HIPX_CLANG`, else the ROCm tree's own clang, else the newest on PATH. */
export function findClang(includeDir: string): string {
  const chosen = process.env.HIPX_CLANG;
  if (chosen) return chosen;
  const bundled = ['../llvm/bin/clang', '../lib/llvm/bin/clang'].map((path) => join(includeDir, path));
  const found = bundled.find((path) => existsSync(path)) ?? newestClangOnPath();
  if (found) return found;
  throw new HipxError("clang was not found, and it reads ROCm's headers. Install it, or set HIPX_CLANG.");
}

/** PATH may name what is missing, is no folder, or cannot be read. */
function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function newestClangOnPath(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const candidates = folders.flatMap((folder) =>
    namesIn(folder).flatMap((name) => {
      const match = /^clang(?:-(\d+))?$/.exec(name);
      return match ? [{ path: join(folder, name), version: Number(match[1] ?? 0) }] : [];
    }),
  );
  return candidates.sort((a, b) => b.version - a.version)[0]?.path;
}
