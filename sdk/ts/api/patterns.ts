import { HipxError } from '../base/error.js';
import { suggestion } from '../base/suggest.js';
import { adviceOn } from './libraries.js';
import type { FunctionSchema } from './schema.js';

export interface Named extends Pick<FunctionSchema, 'name' | 'hookName'> {
  /** The name of its library, if `hipx api add` has added that. */
  readonly added?: string;
}

/** Whether a name matches a glob, in which `*` is any run of characters and `?` is any one. */
export function matchesGlob(glob: string, name: string): boolean {
  // Going back only to the latest star keeps this quadratic, where a regular expression can be exponential.
  let [inGlob, inName, star, nameAtStar] = [0, 0, -1, 0];
  while (inName < name.length) {
    if (glob[inGlob] === '*') [star, nameAtStar] = [inGlob++, inName];
    else if (glob[inGlob] === '?' || glob[inGlob] === name[inName])
      [inGlob, inName] = [inGlob + 1, inName + 1];
    else if (star >= 0) [inGlob, inName] = [star + 1, ++nameAtStar];
    else return false;
  }
  return /^\**$/.test(glob.slice(inGlob));
}

/** The positions of the functions that any of the names or globs match. Throws for one that matches none. */
export function findFunctions(functions: readonly Named[], patterns: readonly string[]): number[] {
  if (patterns.length === 0) throw new HipxError('the list of functions is empty');
  const found = patterns.flatMap((pattern) => {
    const matches = /[*?]/.test(pattern)
      ? (name: string): boolean => matchesGlob(pattern, name)
      : (name: string): boolean => name === pattern;
    const positions = functions.flatMap(({ name, hookName }, index) =>
      matches(hookName) || matches(name) ? [index] : [],
    );
    if (positions.length > 0) return positions;
    const names = functions.map(({ hookName }) => hookName);
    if (pattern.startsWith('hsa_') && !names.some((name) => name.startsWith('hsa_')))
      throw new HipxError(`${JSON.stringify(pattern)} needs AMD's HSA runtime, which chipStar does not have`);
    const advice = adviceOn(pattern, (library) => functions.some(({ added }) => added === library));
    throw new HipxError(
      `no function matches ${JSON.stringify(pattern)}${advice || suggestion(pattern, names)}`,
    );
  });
  return [...new Set(found)].sort((a, b) => a - b);
}
