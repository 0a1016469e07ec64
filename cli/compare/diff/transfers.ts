// Compares two copies, or two fills, that correspond.
import { byteCount, type Copy, type Fill, isLeftOut } from '../recording/model.js';
import { patternText } from '../wording.js';
import type { Context } from './context.js';
import { resultSetting, setting, type TransferFinding } from './findings.js';

function sizeText({ extent }: Copy | Fill): string {
  return extent[1] * extent[2] === 1 ? String(extent[0]) : extent.join('x');
}

export function compareFills(a: Fill, b: Fill): TransferFinding {
  const settings = [
    ...setting('Size differs', sizeText(a), sizeText(b)),
    ...setting('Value differs', patternText(a), patternText(b)),
    ...resultSetting(a, b),
  ];
  return { kind: 'transfer', a, b, settings, leftOut: [] };
}

export function compareCopies(a: Copy, b: Copy, context: Context): TransferFinding {
  const settings = [...setting('Size differs', sizeText(a), sizeText(b)), ...resultSetting(a, b)];
  const finding = { kind: 'transfer', a, b, settings } as const;
  if (a.error ?? b.error) return { ...finding, leftOut: [] };
  const [left, right] = [a.data, b.data];
  if (isLeftOut(left) || isLeftOut(right)) {
    return {
      ...finding,
      leftOut: [...new Set([left, right].filter(isLeftOut).map(({ leftOut }) => leftOut))],
    };
  }
  if (left.hash === right.hash) return { ...finding, leftOut: [] };
  const data = context.spans.compare({
    a: { content: left, origin: 0, uncovered: context.a.coverage.inCopy(a) },
    b: { content: right, origin: 0, uncovered: context.b.coverage.inCopy(b) },
    start: 0,
    end: Math.min(byteCount(a.extent), byteCount(b.extent)),
    type: context.typing.ofCopy(a, context.a),
  });
  return { ...finding, data, leftOut: [] };
}
