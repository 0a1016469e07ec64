// All that a benchmark needs: the tests' `compile`, `run` and `hipx`, and ways to measure.
import { join } from 'node:path';
import { packageRoot } from '../../setup/installation.js';

export * from '../../test/support/index.js';
export * from './instructions.js';
export * from './memory.js';
export type { Aim, Benchmark, Row } from './table.js';
export * from './timing.js';

/** The path of a file in bench/programs/, for `compile`. */
export function benchProgram(name: string): string {
  return join(packageRoot, 'bench/programs', name);
}
