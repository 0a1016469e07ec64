// People write JavaScript's regular expressions, and the program matches kernels by POSIX's extended ones.
import { HipxError } from '../base/error.js';

/** All that the two may read differently: brackets, escapes, `(?`, repetitions and braces. */
const TOKEN = /\[\^?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\\.|\(\?:?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|\{/gs;
const IN_BRACKETS = /\[:\w+:\]|\\.|\[/gs;

const RESPELLED: Readonly<Record<string, string>> = {
  '\\d': '[0-9]',
  '\\D': '[^0-9]',
  '(?:': '(',
  '{': '\\{',
};
const CLASSES: Readonly<Record<string, string>> = { '\\d': '0-9', '\\w': '[:alnum:]_', '\\s': '[:space:]' };

/** The same pattern for regcomp. Throws if it is malformed, or if POSIX cannot say it. */
export function toPosixPattern(pattern: string): string {
  try {
    new RegExp(pattern);
  } catch (error) {
    throw new HipxError(`the pattern for kernels: ${(error as Error).message}`);
  }
  const refuse = (token: string): never => {
    throw new HipxError(`the pattern for kernels cannot have ${token}, as /${pattern}/ has`);
  };
  const inBrackets = (token: string): string => {
    if (token.startsWith('[:')) return token;
    return CLASSES[token] ?? (/^\\[^\W_]/.test(token) ? refuse(token) : `[.${token.slice(-1)}.]`);
  };
  return pattern.replace(TOKEN, (token: string): string => {
    const respelled = RESPELLED[token];
    if (respelled !== undefined) return respelled;
    if (/^(\(\?|\[\^?\]|\\[^\W_wWsSbB])$/.test(token)) return refuse(token);
    if (token.startsWith('[')) return `[${token.slice(1).replace(IN_BRACKETS, inBrackets)}`;
    // glibc takes these four for anchors.
    if (token.startsWith('\\')) return token.replace(/^\\(?=[<>`'])/, '');
    // A lazy repetition matches the same names.
    return token.replace(/(?<=.)\?$/, '');
  });
}
