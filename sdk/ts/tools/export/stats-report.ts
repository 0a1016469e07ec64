// A summary as tables for people, and as data for programs.
import { printable } from '../../base/messages.js';
import type { Trace } from '../../core.js';
import type { Summary, Tally } from '../../formats/trace/summary.js';
import { durationText, sizeText } from '../../base/units.js';

const SECTIONS = {
  calls: 'Calls',
  kernels: 'Kernels',
  copies: 'Copies',
  fills: 'Fills',
  libraryCalls: 'Device work by library call',
  streams: 'Streams',
} as const;
type Section = keyof typeof SECTIONS;

const BAR_WIDTH = 12;
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];
const SHORTEST_NAME = 24;

export interface StatsRow {
  readonly name: string;
  readonly count: number;
  readonly totalNs: number;
  readonly averageNs: number;
  /** Of the total of all the rows. */
  readonly percent: number;
  readonly minNs: number;
  readonly maxNs: number;
  readonly stdDevNs: number;
  readonly failed?: number;
  readonly bytes?: number;
  readonly counters?: Readonly<Record<string, number>>;
}

export function rowsOf(tallies: readonly Tally[], section: Section): StatsRow[] {
  const all = tallies.reduce((sum, { total }) => sum + total, 0);
  return tallies.map((tally) => {
    const { name, count, total, min, max, failed, bytes, counters } = tally;
    const kernels = { counters: Object.fromEntries(counters) };
    const extras = {
      calls: { failed },
      kernels,
      copies: { bytes },
      fills: { bytes },
      libraryCalls: {},
      streams: {},
    };
    return {
      name,
      count,
      totalNs: total,
      averageNs: total / count,
      percent: all > 0 ? (100 * total) / all : 0,
      minNs: min,
      maxNs: max,
      stdDevNs: tally.deviation(),
      ...extras[section],
    };
  });
}

function sectionsOf(summary: Summary): [Section, StatsRow[]][] {
  return (Object.keys(SECTIONS) as Section[]).map((section) => [
    section,
    rowsOf(summary[section].sorted(), section),
  ]);
}

export function statsData(trace: Trace, summary: Summary): object {
  const { complete, dropped, missing, gaps, virtualGpu, problems } = trace;
  const processes = trace.processes.map(({ host, rank, pid, command, finished }) => ({
    host,
    rank,
    pid,
    command,
    finished,
  }));
  const totals = { unfinished: summary.unfinished, ...Object.fromEntries(sectionsOf(summary)) };
  return { complete, dropped, missing, gaps, virtualGpu, problems, processes, ...totals };
}

function bar(percent: number): string {
  const eighths = Math.round((percent / 100) * BAR_WIDTH * 8);
  return ('█'.repeat(eighths >> 3) + (EIGHTHS[eighths & 7] ?? '')).padEnd(BAR_WIDTH);
}

type Column = readonly [heading: string, cell: (row: StatsRow) => string];

function columnsOf(rows: readonly StatsRow[], withBars: boolean): Column[] {
  const columns: Column[] = [['Time', ({ percent }) => `${percent.toFixed(1)}%`]];
  if (withBars) columns.push(['', ({ percent }) => bar(percent)]);
  columns.push(
    ['Total', ({ totalNs }) => durationText(totalNs)],
    ['Count', ({ count }) => String(count)],
    ['Average', ({ averageNs }) => durationText(averageNs)],
    ['Min', ({ minNs }) => durationText(minNs)],
    ['Max', ({ maxNs }) => durationText(maxNs)],
  );
  if (rows.some(({ failed }) => failed)) columns.push(['Failed', ({ failed }) => String(failed || '')]);
  if (rows.some(({ bytes }) => bytes)) columns.push(['Bytes', ({ bytes = 0 }) => sizeText(bytes)]);
  for (const name of new Set(rows.flatMap(({ counters }) => Object.keys(counters ?? {}))))
    columns.push([
      printable(name),
      ({ counters = {} }) => (Object.hasOwn(counters, name) ? String(counters[name]) : ''),
    ]);
  return columns;
}

function table(section: Section, rows: readonly StatsRow[], terminalWidth: number | undefined): string {
  const padded = columnsOf(rows, terminalWidth !== undefined).map(([heading, cell]) => {
    const cells = [heading, ...rows.map(cell)];
    const width = cells.reduce((widest, text) => Math.max(widest, text.length), 0);
    return cells.map((text) => text.padStart(width));
  });
  return ['Name', ...rows.map(({ name }) => printable(name))]
    .map((name, line) => {
      const figures = `${padded.map((cells) => cells[line]).join('  ')}  `;
      const room = Math.max(SHORTEST_NAME, (terminalWidth ?? Infinity) - figures.length);
      return figures + (name.length > room ? `${name.slice(0, room - 1)}…` : name);
    })
    .reduce((text, line) => `${text}${line}\n`, `${SECTIONS[section]}\n`);
}

/** On a terminal it has bars, and long names are cut. */
export function statsText(trace: Trace, summary: Summary, terminalWidth?: number): string {
  // A single stream would only repeat the totals.
  const parts = sectionsOf(summary).flatMap(([section, rows]) =>
    rows.length > (section === 'streams' ? 1 : 0) ? table(section, rows, terminalWidth) : [],
  );
  if (summary.unfinished.length > 0) parts.push(`In flight at the end: ${summary.unfinished.join(', ')}\n`);
  if (parts.length === 0) parts.push('The trace holds no calls and no device work.\n');
  if (trace.virtualGpu) parts.push('It ran on the virtual GPU, whose times say nothing of hardware.\n');
  return parts.join('\n');
}
