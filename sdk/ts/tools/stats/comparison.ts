// What changed from one trace's summary to another's.
import { durationText } from '../../base/units.js';
import type { Tallies, Tally } from '../../formats/trace/tallies.js';
import { PAUSE_NOTE, type Section, titleOf } from './report.js';
import type { Summary } from './summary.js';
import { type Column, table } from './table.js';

/** A stream's identity means nothing in another run. */
const COMPARED = [
  'kernels',
  'libraryCalls',
  'copies',
  'fills',
  'calls',
] as const satisfies readonly Section[];

interface Side {
  readonly count: number;
  readonly totalNs: number;
}

export interface ChangeRow {
  readonly name: string;
  readonly a: Side;
  readonly b: Side;
  readonly changeNs: number;
}

const sideOf = (tally?: Tally): Side => ({ count: tally?.count ?? 0, totalNs: tally?.total ?? 0 });

/** The greatest change first, whichever its sign. */
function changesOf(before: Tallies, after: Tallies): ChangeRow[] {
  const [inA, inB] = [before, after].map(
    (each) => new Map(each.sorted().map((tally) => [tally.name, tally])),
  );
  return [...new Set([...(inA?.keys() ?? []), ...(inB?.keys() ?? [])])]
    .map((name) => {
      const [a, b] = [sideOf(inA?.get(name)), sideOf(inB?.get(name))];
      return { name, a, b, changeNs: b.totalNs - a.totalNs };
    })
    .sort((x, y) => Math.abs(y.changeNs) - Math.abs(x.changeNs));
}

export function comparisonData(a: Summary, b: Summary): Record<string, ChangeRow[]> {
  return Object.fromEntries(COMPARED.map((section) => [section, changesOf(a[section], b[section])]));
}

function eachText({ a, b }: ChangeRow): string {
  if (a.count === 0 || b.count === 0) return a.count === 0 ? 'only B' : 'only A';
  return a.totalNs === 0 ? '' : `${(b.totalNs / b.count / (a.totalNs / a.count)).toFixed(2)}×`;
}

const COLUMNS: readonly Column<ChangeRow>[] = [
  ['Change', ({ changeNs }) => `${changeNs < 0 ? '-' : '+'}${durationText(Math.abs(changeNs))}`],
  ['Total A', ({ a }) => durationText(a.totalNs), 2],
  ['Total B', ({ b }) => durationText(b.totalNs), 2],
  ['Count A', ({ a }) => String(a.count), 1],
  ['Count B', ({ b }) => String(b.count), 1],
  ['Each', eachText],
];

export function comparisonText(a: Summary, b: Summary, terminalWidth?: number): string[] {
  const tables = COMPARED.flatMap((section) => {
    const rows = changesOf(a[section], b[section]);
    return rows.length > 0 ? table(titleOf(section, a), COLUMNS, rows, terminalWidth) : [];
  });
  const use = ({ gpus }: Summary): string => {
    const sum = (field: 'busyNs' | 'spanNs' | 'pausedNs'): number =>
      gpus.reduce((total, gpu) => total + gpu[field], 0);
    return `busy for ${durationText(sum('busyNs'))} and idle for ${durationText(sum('spanNs') - sum('pausedNs') - sum('busyNs'))}`;
  };
  const hasGpus = a.gpus.length + b.gpus.length > 0;
  const uses = hasGpus ? [`In A the GPUs were ${use(a)}. In B they were ${use(b)}.\n`] : [];
  return [...uses, ...tables, ...(a.wasPaused || b.wasPaused ? [PAUSE_NOTE] : [])];
}
