// What a release's runtime exports, and what hipx's build for it knows.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Schema } from '../../../sdk/ts/api/schema.js';
import { type Release, run, succeeded } from '../../support/index.js';

export function schemaOf({ build }: Release): Schema {
  return JSON.parse(readFileSync(join(build.generatedDir, 'schema.json'), 'utf8')) as Schema;
}

/** The functions that a library defines, without their symbol versions. */
export async function exportedFunctions({ libDir }: Release, library: 'hip' | 'hsa'): Promise<Set<string>> {
  const path = join(libDir, library === 'hip' ? 'libamdhip64.so' : 'libhsa-runtime64.so');
  const { stdout } = succeeded(await run('nm', ['-D', '--defined-only', path]));
  return new Set([...stdout.matchAll(/ [TWi] (\w+)/g)].map(([, symbol = '']) => symbol));
}
