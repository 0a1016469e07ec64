// A summary as tables for people, and as data for programs.
import { formatAddress } from '../../api/storage.js';
import { printable } from '../../base/messages.js';
import { durationText, sizeText } from '../../base/units.js';
import type { Trace } from '../../core.js';
import { rowsOf, type Tally, type TallyRow } from '../../formats/trace/tallies.js';
import { passedArgumentsText } from '../../formats/trace/value-text.js';
import { adviceText, gpusText } from './findings.js';
import type { Summary } from './summary.js';
import { type Column, table } from './table.js';

const SECTIONS = {
  calls: 'Calls',
  kernels: 'Kernels',
  copies: 'Copies',
  fills: 'Fills',
  libraryCalls: 'Device work by library call',
  streams: 'Streams',
} as const;
export type Section = keyof typeof SECTIONS;

const BAR_WIDTH = 12;
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

export const VIRTUAL_GPU_NOTE = 'It ran on the virtual GPU, whose times say nothing of hardware.\n';
export const PAUSE_NOTE =
  'Tracing was paused at times. Work that was submitted then is left out, even if it ran on or hung afterwards.\n';

interface Extras {
  readonly failed?: number;
  readonly bytes?: number;
  readonly unsized?: number;
  readonly counters?: Readonly<Record<string, number>>;
}
type StatsRow = TallyRow & Extras;

function extrasOf({ count, failed, bytes, unsized, counters }: Tally, section: Section): Extras {
  const kernels = { counters: Object.fromEntries(counters) };
  const sizes = { ...(unsized < count && { bytes }), ...(unsized > 0 && { unsized }) };
  return { calls: { failed }, kernels, copies: sizes, fills: sizes, libraryCalls: {}, streams: {} }[section];
}

export function titleOf(section: Section, { grouping }: Summary): string {
  return section === 'kernels' && grouping !== 'name'
    ? `Kernels by ${grouping.replace('-', ' ')}`
    : SECTIONS[section];
}

function sectionsOf(summary: Summary): [Section, StatsRow[]][] {
  return (Object.keys(SECTIONS) as Section[]).map((section) => [
    section,
    rowsOf(summary[section], (tally) => extrasOf(tally, section)),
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
  const findings = {
    gpus: summary.gpus,
    needlessWaits: rowsOf(summary.needlessWaits, () => ({})),
    smallCopies: rowsOf(summary.smallCopies, ({ bytes }) => ({ bytes })),
    pageableCopies: rowsOf(summary.pageableCopies, ({ bytes }) => ({ bytes })),
  };
  const trouble = {
    faults: trace.faults.map(({ process, address, nearest, ...fault }) => ({
      pid: process.pid,
      address: formatAddress(address),
      ...fault,
      nearest: nearest && { ...nearest, address: formatAddress(nearest.address), size: Number(nearest.size) },
    })),
    unfinishedKernels: trace.unfinishedKernels().map(({ kernel, call, isFirst }) => {
      const { pid, thread, name, grid, block, device, queueId, callId, args = [] } = kernel;
      const launch = { callId: Number(callId), call: call?.name, arguments: passedArgumentsText(args, true) };
      return { pid, thread, name, grid, block, device, queueId: Number(queueId), isFirst, ...launch };
    }),
  };
  return {
    complete,
    dropped,
    missing,
    gaps,
    virtualGpu,
    paused: summary.wasPaused,
    problems,
    processes,
    ...totals,
    ...findings,
    ...trouble,
  };
}

function bar(percent: number): string {
  const eighths = Math.round((percent / 100) * BAR_WIDTH * 8);
  return ('█'.repeat(eighths >> 3) + (EIGHTHS[eighths & 7] ?? '')).padEnd(BAR_WIDTH);
}

function bytesText({ bytes, unsized }: StatsRow): string {
  return bytes === undefined ? '?' : `${unsized ? 'over ' : ''}${sizeText(bytes)}`;
}

function columnsOf(rows: readonly StatsRow[], withBars: boolean): Column<StatsRow>[] {
  const columns: Column<StatsRow>[] = [['Time', ({ percent }) => `${percent.toFixed(1)}%`, 4]];
  if (withBars) columns.push(['', ({ percent }) => bar(percent), 1]);
  columns.push(
    ['Total', ({ totalNs }) => durationText(totalNs)],
    ['Count', ({ count }) => String(count)],
    ['Average', ({ averageNs }) => durationText(averageNs), 3],
    ['Min', ({ minNs }) => durationText(minNs), 2],
    ['Max', ({ maxNs }) => durationText(maxNs), 2],
  );
  if (rows.some(({ failed }) => failed)) columns.push(['Failed', ({ failed }) => String(failed || '')]);
  if (rows.some(({ bytes }) => bytes)) columns.push(['Bytes', bytesText]);
  for (const name of new Set(rows.flatMap(({ counters }) => Object.keys(counters ?? {}))))
    columns.push([
      printable(name),
      ({ counters = {} }) => (Object.hasOwn(counters, name) ? String(counters[name]) : ''),
    ]);
  return columns;
}

/** On a terminal it has bars, and long names are shortened. */
export function statsText(trace: Trace, summary: Summary, terminalWidth?: number): string {
  // A single stream would only repeat the totals.
  const parts = sectionsOf(summary).flatMap(([section, rows]) =>
    rows.length > (section === 'streams' ? 1 : 0)
      ? table(titleOf(section, summary), columnsOf(rows, terminalWidth !== undefined), rows, terminalWidth)
      : [],
  );
  parts.push(...gpusText(summary, terminalWidth), ...adviceText(summary));
  if (summary.unfinished.length > 0) parts.push(`In flight at the end: ${summary.unfinished.join(', ')}\n`);
  if (parts.length === 0) parts.push('The trace holds no calls and no device work.\n');
  if (summary.wasPaused) parts.push(PAUSE_NOTE);
  if (trace.virtualGpu) parts.push(VIRTUAL_GPU_NOTE);
  return parts.join('\n');
}
