// The registers in an instruction's text, which tells more of them than the decoder does.
import { AGPR, VCC, VGPR } from '../isa/targets.js';

const REGISTER = /\b(?:([vsa])(?:(\d+)\b|\[(\d+):(\d+)\])|vcc(_lo|_hi)?\b)/g;
const FILES: Record<string, number> = { s: 0, v: VGPR, a: AGPR };
const NO_RESULT = /^(s_(cmp|bitcmp|cbranch|set)|(?!v_)\w+_(store|write))/;

export function registersIn(text: string): number[] {
  return [...text.matchAll(REGISTER)].flatMap(([, file, only, from = only, to = only, half]) => {
    if (!file) return half ? [VCC + Number(half === '_hi')] : [VCC, VCC + 1];
    const first = (FILES[file] ?? 0) + Number(from);
    return Array.from({ length: Number(to) - Number(from) + 1 }, (_, index) => first + index);
  });
}

/** A second result, such as a carry, is among the sources. */
export function operandsIn(text: string): { results: number[]; sources: number[] } {
  // RDNA pairs two instructions with "::".
  const parts = text.split('::').map((part) => part.split(/,(.*)/));
  const results = NO_RESULT.test(text) ? [] : parts.flatMap(([first = '']) => registersIn(first));
  const sources = parts.flatMap(([, others = '']) => registersIn(others));
  return text.startsWith('v_swap')
    ? { results: [...results, ...sources], sources: [...results, ...sources] }
    : { results, sources };
}
