// All that a benchmark needs: the tests' `compile`, `run` and `hipx`, and ways to measure.
import { join } from 'node:path';
import { packageRoot } from '../../../sdk/ts/base/installation.js';

export * from '../../support/index.js';
export * from './instructions.js';
export * from './memory.js';
export type { Aim, Benchmark, Row } from './table.js';
export * from './timing.js';

/** The path of a file in test/bench/programs/, for `compile`. */
export function benchProgram(name: string): string {
  return join(packageRoot, 'test/bench/programs', name);
}
