// The file of `--suppressions`. Each line has a kind and a kernel, in which `*` stands for any text.
import { HipxError } from '../../base/error.js';
import { readTypedFile } from '../../base/files.js';
import { suggestion } from '../../base/suggest.js';
import { KINDS, type Occurrence } from './findings.js';

export interface Suppression {
  /** FILE:LINE */
  readonly place: string;
  readonly kind: string;
  readonly name: string;
}

export function parseSuppressions(text: string, path: string): Suppression[] {
  return text.split(/\r\n?|\n/).flatMap((whole, index) => {
    const line = whole.replace(/(^|\s)#.*/, '').trim();
    if (line === '') return [];
    const place = `${path}:${index + 1}`;
    const [, word = '', name = ''] = /^([^\s:]*)\s*:?\s*(.*)$/s.exec(line) ?? [];
    const kind = word.toLowerCase();
    if (kind !== '*' && !KINDS.some((each) => each === kind)) {
      const hint = suggestion(kind, KINDS) || `; the kinds are ${KINDS.join(', ')} and *`;
      throw new HipxError(`${place}: "${word}" is no kind of finding${hint}`);
    }
    if (name === '') throw new HipxError(`${place}: after the kind comes a kernel's name, or * for all`);
    return { place, kind, name };
  });
}

export function readSuppressions(path: string): Suppression[] {
  const bytes = readTypedFile(path);
  return parseSuppressions(new TextDecoder().decode(bytes), path);
}

/** Not by a regular expression, which many stars would make slow. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop();
  if (last === undefined) return name === first;
  let at = name.startsWith(first) ? first.length : Infinity;
  for (const part of parts)
    at = name.includes(part, at) ? Math.max(at, name.indexOf(part, at)) + part.length : Infinity;
  return name.endsWith(last) && at <= name.length - last.length;
}

/** "ns::make" for "T* ns::make<T>(int)". */
const plainNameOf = (name: string): string =>
  name
    .replaceAll('(anonymous namespace)::', '')
    .replace(/[<(].*/s, '')
    .replace(/.* /s, '');

/** A finding on the host goes by its HIP function, and by each function on its stack. */
export function suppresses({ kind, name }: Suppression, found: Occurrence): boolean {
  if (kind !== '*' && kind !== found.kind) return false;
  const { kernel, stack = found.block?.stack } = found;
  const callers = stack?.frames.flatMap(({ function: each = '' }) => [each, plainNameOf(each)]) ?? [];
  const names = kernel
    ? [kernel.name, kernel.plainName, kernel.mangledName]
    : [found.function ?? '', ...callers];
  return names.some((each) => matchesPattern(name, each));
}
