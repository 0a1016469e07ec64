// The short report: the worst lines first, and then the kernels.
import { statSync } from 'node:fs';
import { relative } from 'node:path';

import { counted } from '../../base/counted.js';
import { readAtMost } from '../../base/files.js';
import { entryOf, groupBy } from '../../base/group.js';
import { printable } from '../../base/messages.js';
import { sizeText } from '../../base/units.js';
import { type Figures, sumOf } from './figures.js';
import type { InstructionProfile, KernelProfile, Omission, Profile } from './profile.js';

const BUSIEST_PLACES = 10;
const WORST_ACCESSES = 5;
const KERNELS = 10;
const WIDEST_TEXT = 80;
const MAX_SOURCE_BYTES = 2 ** 26;

/** A line of source, over all kernels. Without one, a single instruction. */
interface Place extends Figures {
  readonly kernel: KernelProfile;
  readonly instruction: InstructionProfile;
  /** The lanes that its executions had room for. */
  readonly room: number;
}

const number = (value: number): string => value.toLocaleString('en-US');
const percent = (part: number, whole: number): string =>
  whole > 0 ? `${Math.round((100 * part) / whole)}%` : '-';
const shortened = (text: string): string =>
  text.length > WIDEST_TEXT ? `${text.slice(0, WIDEST_TEXT - 3)}...` : text;
const wasted = ({ segments, leastSegments }: Figures): number => segments - leastSegments;

/** The first `numbers` columns are aligned right. */
function table(numbers: number, header: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const all = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, column) => Math.max(...all.map((row) => row[column]?.length ?? 0)));
  const padded = (cell: string, column: number): string =>
    cell[column < numbers ? 'padStart' : 'padEnd'](widths[column] ?? 0);
  return all.map((row) => `  ${row.map(padded).join('  ')}`.trimEnd());
}

function placesOf({ kernels }: Profile): Place[] {
  const ran = kernels.flatMap((kernel, index) =>
    kernel.instructions.flatMap((instruction) =>
      instruction.executions > 0 ? { kernel, instruction, index } : [],
    ),
  );
  const groups = groupBy(ran, ({ instruction: { file, line, offset }, index }) =>
    file ? `${line} ${file}` : `${index}+${offset}`,
  );
  return [...groups.values()].flatMap(([first, ...rest]) => {
    if (!first) return [];
    const all = [first, ...rest];
    const room = all.reduce(
      (sum, { kernel, instruction }) => sum + kernel.waveSize * instruction.executions,
      0,
    );
    return {
      kernel: first.kernel,
      instruction: first.instruction,
      room,
      ...sumOf(all.map(({ instruction }) => instruction)),
    };
  });
}

const sources = new Map<string, string[]>();

function sourceOf(file: string): string[] {
  try {
    return statSync(file).isFile() ? readAtMost(file, MAX_SOURCE_BYTES).toString().split('\n') : [];
  } catch {
    return [];
  }
}

/** Where it is, and its source. If that cannot be read, an instruction stands for it. */
function describe({ kernel, instruction: { file, line = 0, offset, text } }: Place): [string, string] {
  if (!file)
    return [
      `${shortened(kernel.name.replace(/\(.*/, '') || kernel.name)}${offset < 0 ? '-' : '+'}0x${Math.abs(offset).toString(16)}`,
      text,
    ];
  const near = relative(process.cwd(), file);
  const lines = entryOf(sources, file, () => sourceOf(file));
  const source = lines[line - 1]?.trim().replaceAll('\t', ' ');
  return [`${near.startsWith('..') ? file : near}:${line}`, shortened(source || text)];
}

function mixText({ mix, executions }: KernelProfile): string {
  const kinds = Object.entries(mix).sort(([, a], [, b]) => b - a);
  return kinds.map(([kind, count]) => `${kind} ${percent(count, executions)}`).join(', ');
}

function* kernelLines(kernel: KernelProfile): Generator<string> {
  const { launches, executions, lanes, waveSize, flops, segments, leastSegments, bankConflicts } = kernel;
  const bytes = [
    ['global', kernel.globalBytes],
    ['LDS', kernel.ldsBytes],
    ['scratch', kernel.scratchBytes],
  ] as const;
  yield `  ${printable(shortened(kernel.name))}`;
  yield `    ${counted(launches, 'launch', 'launches')}, ${number(executions)} wave instructions, ${percent(lanes, executions * waveSize)} of lanes active, ${number(flops)} floating-point operations`;
  yield `    ${mixText(kernel)}`;
  yield `    ${bytes.map(([space, size]) => `${space} ${sizeText(size)}`).join(', ')}; ${percent(leastSegments, segments)} coalesced, ${number(bankConflicts)} bank conflicts`;
}

export function omissionText({ kernel, launches, reason }: Omission): string {
  const what =
    kernel && `${launches ? `${counted(launches, 'launch', 'launches')} of` : 'part of'} ${kernel}`;
  return what ? `${what}: ${reason}` : reason;
}

export function* reportLines(profile: Profile): Generator<string> {
  const { kernels, omissions } = profile;
  const places = placesOf(profile);
  const total = sumOf(kernels);
  function* section(
    title: string,
    limit: number,
    cost: (place: Place) => number,
    columns: Record<string, (place: Place) => string>,
  ): Generator<string> {
    const worst = places
      .filter((place) => cost(place) > 0)
      .sort((a, b) => cost(b) - cost(a))
      .slice(0, limit);
    const rows = worst.map((place) => [
      ...Object.values(columns).map((cell) => cell(place)),
      ...describe(place),
    ]);
    const header = Object.keys(columns);
    if (rows.length > 0) yield* [title, ...table(header.length, [...header, 'Where', 'Code'], rows), ''];
  }

  yield* section('Most executed', BUSIEST_PLACES, ({ executions }) => executions, {
    'Wave instructions': ({ executions }) => number(executions),
    Share: ({ executions }) => percent(executions, total.executions),
    Lanes: ({ lanes, room }) => percent(lanes, room),
  });
  yield* section('Worst coalesced', WORST_ACCESSES, wasted, {
    'Extra segments': (place) => number(wasted(place)),
    Coalesced: ({ leastSegments, segments }) => percent(leastSegments, segments),
  });
  yield* section('Most LDS bank conflicts', WORST_ACCESSES, ({ bankConflicts }) => bankConflicts, {
    Conflicts: ({ bankConflicts }) => number(bankConflicts),
  });
  if (kernels.length > 0) yield 'Kernels';
  for (const kernel of kernels.slice(0, KERNELS)) yield* kernelLines(kernel);
  if (kernels.length > KERNELS) yield `  and ${kernels.length - KERNELS} more, which -f json has`;
  const launches = kernels.reduce((sum, kernel) => sum + kernel.launches, 0);
  yield `${kernels.length > 0 ? '\n' : ''}Profiled ${counted(launches, 'launch', 'launches')} of ${counted(kernels.length, 'kernel')}.`;
  if (kernels.some(({ lines }) => lines.length === 0))
    yield 'Compile with -g to see lines of source in place of instructions.';
  for (const omission of omissions) yield printable(`Left out: ${omissionText(omission)}`);
}
