// What to trace or show. runtime/trace/selection.cpp reads the same patterns.
import { HipxError } from '../../base/error.js';
import { adviceOn, LIBRARIES } from '../../api/libraries.js';
import { findFunctions, type Named } from '../../api/patterns.js';
import type { FunctionSchema } from '../../api/schema.js';
import { suggestion } from '../../base/suggest.js';

export const DEFAULT_SELECTION = '@hip,@marker,@added,@gpu,@memory';

type Selectable = Named & Pick<FunctionSchema, 'meaning'>;

const ALIASES = new Map([
  ...LIBRARIES.flatMap(({ groups }) => Object.entries(groups)),
  ['@gpu', '@gpu-kernel,@gpu-copy,@gpu-fill'],
]);
const MEANINGS = ['@launch', '@copy', '@fill', '@alloc', '@free'];
const RECORDS = ['@gpu-kernel', '@gpu-copy', '@gpu-fill', '@memory'];

/** Besides that of each added library. */
export const GROUPS: readonly string[] = [...ALIASES.keys(), '@added', ...MEANINGS, ...RECORDS];

function namesOf(pattern: string, functions: readonly Selectable[]): Iterable<string> {
  if (!pattern.startsWith('@'))
    return findFunctions(functions, [pattern]).flatMap((index) => functions[index]?.name ?? []);
  const alias = ALIASES.get(pattern);
  // The groups of the build's own libraries must not take in an added one: "hip*" would match hipBLAS.
  if (alias)
    return select(
      alias,
      functions.filter(({ added }) => added === undefined),
    );
  const ofAdded = functions.filter(({ added }) => added && ['@added', `@${added}`].includes(pattern));
  if (pattern === '@added' || ofAdded.length > 0) return ofAdded.map(({ name }) => name);
  if (RECORDS.includes(pattern)) return [pattern];
  if (MEANINGS.includes(pattern))
    return functions.filter(({ meaning }) => meaning === pattern.slice(1)).map(({ name }) => name);
  const groups = new Set([...GROUPS, ...functions.flatMap(({ added }) => (added ? `@${added}` : []))]);
  const advice = adviceOn(pattern, () => false) || suggestion(pattern, groups);
  throw new HipxError(`there is no group ${JSON.stringify(pattern)}${advice}`);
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
