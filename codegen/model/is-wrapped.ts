import { exporters, notWrapped, tableOnly } from '../data/notes.js';

export function isWrapped(name: string): boolean {
  const matches = ([pattern]: readonly [RegExp, unknown]): boolean => pattern.test(name);
  return exporters.some(matches) && !notWrapped.some(matches) && !tableOnly.test(name);
}
