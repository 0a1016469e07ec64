// What to trace or show. runtime/trace/selection.cpp reads the same patterns.
import { HipxError } from '../../base/error.js';
import { LIBRARIES } from '../../api/libraries.js';
import { findFunctions } from '../../api/patterns.js';
import type { FunctionSchema } from '../../api/schema.js';
import { suggestion } from '../../base/suggest.js';

export const DEFAULT_SELECTION = '@hip,@marker,@gpu,@memory';

type Selectable = Pick<FunctionSchema, 'name' | 'hookName' | 'meaning'>;

const ALIASES = new Map([
  ...LIBRARIES.flatMap(({ groups }) => Object.entries(groups)),
  ['@gpu', '@gpu-kernel,@gpu-copy,@gpu-fill'],
]);
const MEANINGS = ['@launch', '@copy', '@fill', '@alloc', '@free'];
const RECORDS = ['@gpu-kernel', '@gpu-copy', '@gpu-fill', '@memory'];

function namesOf(pattern: string, functions: readonly Selectable[]): Iterable<string> {
  if (!pattern.startsWith('@'))
    return findFunctions(functions, [pattern]).flatMap((index) => functions[index]?.name ?? []);
  const alias = ALIASES.get(pattern);
  if (alias) return select(alias, functions);
  if (RECORDS.includes(pattern)) return [pattern];
  if (MEANINGS.includes(pattern))
    return functions.filter(({ meaning }) => meaning === pattern.slice(1)).map(({ name }) => name);
  const groups = [...ALIASES.keys(), ...MEANINGS, ...RECORDS];
  throw new HipxError(`there is no group ${JSON.stringify(pattern)}${suggestion(pattern, groups)}`);
}

/**
 * The names of the chosen functions, and those of `@gpu-kernel`, `@gpu-copy`, `@gpu-fill` and `@memory` that are
 * chosen. A pattern that starts with `!` takes away from those before it, or from `start` if it comes first.
 * Throws for a pattern that matches nothing.
 */
export function select(
  patterns: string,
  functions: readonly Selectable[],
  start = DEFAULT_SELECTION,
): Set<string> {
  const chosen = patterns.trimStart().startsWith('!') ? select(start, functions) : new Set<string>();
  for (const pattern of patterns.split(',').map((each) => each.trim())) {
    const excludes = pattern.startsWith('!');
    for (const name of namesOf(pattern.slice(Number(excludes)), functions)) {
      if (excludes) chosen.delete(name);
      else chosen.add(name);
    }
  }
  return chosen;
}
