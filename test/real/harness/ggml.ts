// Starts the programs of llama.cpp and ggml.
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LLAMA } from '../../../scripts/lib/software.js';
import type { Release } from '../../support/index.js';
import { onRelease, releaseWithin, tensileDir } from './programs.js';
import { tinyModel } from './tiny-model.js';

export const ggmlRelease: Release = releaseWithin(LLAMA);

export const ggmlEnvironment: NodeJS.ProcessEnv = {
  ROCBLAS_TENSILE_LIBPATH: tensileDir(ggmlRelease),
  // The CPU back end's threads spin while they wait for each other, which is dear on a busy machine.
  OMP_THREAD_LIMIT: '1',
};

export function backendPath(name: string): string {
  return join(ggmlRelease.libDir, `ggml/backends0/libggml-${name}.so`);
}

/**
 * ggml looks for its back ends in the working directory, so they are linked into `dir`. That for the CPU is the
 * same on every machine, and needs what the virtual GPU needs.
 */
export function ggmlCommand(program: string, dir: string, device: 'cpu' | 'gpu'): [string, ...string[]] {
  for (const name of ['cpu-haswell', ...(device === 'gpu' ? ['hip'] : [])]) {
    symlinkSync(backendPath(name), join(dir, `libggml-${name}.so`));
  }
  return onRelease(ggmlRelease, join(ggmlRelease.root, program), ['llama']);
}

/** Writes the tiny model into `dir`, and gives its path. */
export function modelIn(dir: string, model = tinyModel()): string {
  const path = join(dir, 'model.gguf');
  writeFileSync(path, model);
  return path;
}

/** llama-simple on the GPU with the tiny model, to be run in `dir`. */
export function generateCommand(dir: string, tokens: number, prompt = 'The quick brown fox jumps'): string[] {
  return [...ggmlCommand('bin/llama-simple', dir, 'gpu'), '-m', modelIn(dir), '-n', String(tokens), prompt];
}
