// How the error grows from one output to the next.
import { counted } from '../../base/counted.js';
import type { Mismatch } from '../../formats/recording/memory/mismatch.js';
import type { Output } from './findings.js';
import { labelOf, titleOf } from './wording.js';

const MAX_ROWS = 8;
const MAX_NAME_LENGTH = 60;

/** The largest error, as a share of the largest of the values that differ. */
export function relativeError({ errors }: Mismatch): number | undefined {
  return errors && errors.scale > 0 ? errors.largest / errors.scale : undefined;
}

/** The first and the last, the first that is not finite, and those where the worst error so far rises most. */
function milestones(outputs: readonly Output[]): Output[] {
  let worst = 0;
  const rises = outputs.map(({ mismatch }, index) => {
    const error = relativeError(mismatch) ?? 0;
    const rise = error > worst ? error / worst : 0;
    worst = Math.max(worst, error);
    return { index, rise };
  });
  const notFinite = outputs.findIndex(({ mismatch }) => mismatch.errors?.nonFinite);
  const steepest = rises.filter(({ rise }) => rise > 0).sort((x, y) => y.rise - x.rise || 0);
  const evenly = Array.from({ length: MAX_ROWS }, (_, row) => Math.floor((row * outputs.length) / MAX_ROWS));
  const wanted = [
    0,
    outputs.length - 1,
    Math.max(0, notFinite),
    ...steepest.map(({ index }) => index),
    ...evenly,
  ];
  const chosen = new Set([...new Set(wanted)].slice(0, MAX_ROWS));
  return outputs.filter((_, index) => chosen.has(index));
}

function cellsOf({ work, memory, mismatch }: Output): string[] {
  const { count, type, chunks, errors } = mismatch;
  const short = (value: number | undefined): string =>
    value === undefined
      ? '-'
      : String(Number(value.toPrecision(2))).replace(/^0\.000\d+|^\d{7,}/, (long) =>
          Number(long).toExponential(),
        );
  const isLong = work.kind === 'launch' && work.name.length > MAX_NAME_LENGTH;
  const title = titleOf(isLong ? { ...work, name: `${work.name.slice(0, MAX_NAME_LENGTH - 3)}...` } : work);
  const relative = relativeError(mismatch);
  return [
    count > 0 ? `${count} ${type}` : counted(chunks, 'chunk'),
    short(relative === undefined ? undefined : errors?.largest),
    short(relative),
    `${title}${memory ? `: ${labelOf(memory)}` : ''}${errors?.nonFinite ? `, ${errors.nonFinite} not finite` : ''}`,
  ];
}

/** Nothing for a single output, which the cause has told. */
export function growthLines(outputs: readonly Output[]): string[] {
  if (outputs.length < 2) return [];
  const shown = milestones(outputs);
  const rows = [['Values', 'Largest error', 'Relative', 'Output'], ...shown.map(cellsOf)];
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const share = shown.length < outputs.length ? `${shown.length} of ` : '';
  return [
    '',
    `How the error grows, in ${share}the ${outputs.length} outputs that differ:`,
    ...rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(widthOf(column))).join('  ')}`.trimEnd()),
  ];
}
