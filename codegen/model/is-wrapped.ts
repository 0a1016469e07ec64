import { LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { notWrapped, tableOnly } from '../data/notes.js';

const anyOf = (patterns: readonly RegExp[]): string => patterns.map(({ source }) => source).join('|');

const LEFT_ALONE = anyOf([...notWrapped.map(([pattern]) => pattern), tableOnly]);
export const WRAPPED_NAMES = new RegExp(
  `^(?!${LEFT_ALONE})(?:${anyOf(LIBRARIES.map(({ functions }) => functions))})`,
);

export function isWrapped(name: string): boolean {
  return WRAPPED_NAMES.test(name);
}
