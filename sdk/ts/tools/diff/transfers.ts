// Compares two copies, or two fills, that correspond.
import {
  byteCount,
  type Copy,
  type Fill,
  gapsIn,
  isLeftOut,
  type Place,
} from '../../formats/recording/model.js';
import { patternText } from './wording.js';
import type { Context } from './context.js';
import { resultSetting, type Setting, setting, type TransferFinding } from './findings.js';

function sizeText({ extent }: Copy | Fill): string {
  return extent[1] * extent[2] === 1 ? String(extent[0]) : extent.join('x');
}

function placeSetting(what: string, a: Place | undefined, b: Place | undefined): Setting[] {
  const text = ({ offset, pitch, slicePitch }: Place): string =>
    [`offset ${offset}`, pitch && `pitch ${pitch}`, slicePitch && `slice pitch ${slicePitch}`]
      .filter(Boolean)
      .join(', ');
  return a && b ? setting(`${what} differs`, text(a), text(b)) : [];
}

/** The data of a graph's copy may not be recorded, so its offsets and pitches are compared too. */
function commonSettings(a: Copy | Fill, b: Copy | Fill, context: Context): Setting[] {
  const sourceOf = (work: Copy | Fill): Place | undefined => (work.kind === 'copy' ? work.source : undefined);
  const places = [
    ...placeSetting('Source', sourceOf(a), sourceOf(b)),
    ...placeSetting('Destination', a.destination, b.destination),
  ];
  return [
    ...setting('Size differs', sizeText(a), sizeText(b)),
    ...(a.inGraph || b.inGraph ? places : []),
    ...resultSetting(a, b, context),
  ];
}

export function compareTransfers(a: Copy | Fill, b: Copy | Fill, context: Context): TransferFinding {
  const unknown = a.leftOut ?? b.leftOut;
  if (unknown !== undefined) return { kind: 'transfer', a, b, settings: [], leftOut: [unknown] };
  const finding =
    a.kind === 'copy' ? compareCopies(a, b as Copy, context) : compareFills(a, b as Fill, context);
  return { ...finding, endsOtherwise: resultSetting(a, b, context).length > 0 };
}

function compareFills(a: Fill, b: Fill, context: Context): TransferFinding {
  const settings = [
    ...commonSettings(a, b, context),
    ...setting('Value differs', patternText(a), patternText(b)),
  ];
  return { kind: 'transfer', a, b, settings, leftOut: [] };
}

function compareCopies(a: Copy, b: Copy, context: Context): TransferFinding {
  const finding = { kind: 'transfer', a, b, settings: commonSettings(a, b, context) } as const;
  if (a.error ?? b.error) return { ...finding, leftOut: [] };
  const [left, right] = [a.data, b.data];
  if (isLeftOut(left) || isLeftOut(right)) return { ...finding, leftOut: gapsIn([left, right]) };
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
