// Tables of figures, each row of which ends with a name.
import { printable } from '../../base/messages.js';

const SHORTEST_NAME = 20;
/** What `--by shape` puts before a kernel's name. */
const SHAPE = /^grid=\S+ block=\S+ /;

/** In a narrow terminal, the columns that have a `turn` are left out, in the order of that. */
export type Column<Row> = readonly [heading: string, cell: (row: Row) => string, turn?: number];

/** Replaces what lies deepest within angle brackets or parentheses. Gives the name itself if nothing does. */
function withoutInnermost(name: string): string {
  let [depth, deepest] = [0, 0];
  const depths = [...name].map((letter) => {
    if ('>)'.includes(letter)) depth = Math.max(0, depth - 1);
    const own = depth;
    if ('<('.includes(letter)) depth++;
    if (letter !== '…') deepest = Math.max(deepest, own);
    return own;
  });
  if (deepest === 0) return name;
  return [...name]
    .map((letter, at) => ((depths[at] ?? 0) >= deepest ? '…' : letter))
    .join('')
    .replace(/\u2026+/g, '…');
}

/** A kernel first loses its parameters, then its template's arguments from the inside out, and then its middle. */
export function shortened(name: string, room: number): string {
  const [shape = ''] = SHAPE.exec(name) ?? [];
  if (shape) return shape + shortened(name.slice(shape.length), Math.max(2, room - shape.length));
  let short = name;
  // A library call's shape starts with what matters most.
  const isShape = /^\w+\(\w+=/.test(name);
  if (short.length > room && !isShape)
    short = short.replace(/^void /, '').replace(/(?<=[\w>])\([^()]*\)$/, '(…)');
  while (short.length > room && !isShape && withoutInnermost(short) !== short)
    short = withoutInnermost(short);
  if (short.length <= room) return short;
  const tail = isShape ? 0 : Math.floor(room / 3);
  return `${short.slice(0, room - 1 - tail)}…${short.slice(short.length - tail)}`;
}

/** Names are whole unless there is a terminal to fit. */
export function table<Row extends { readonly name: string }>(
  title: string,
  columns: readonly Column<Row>[],
  rows: readonly Row[],
  terminalWidth = Infinity,
): string {
  let padded = columns.map(([heading, cell, turn = Infinity]) => {
    const cells = [heading, ...rows.map(cell)];
    const width = cells.reduce((widest, text) => Math.max(widest, text.length), 0);
    return { turn, width, cells: cells.map((text) => text.padStart(width)) };
  });
  const names = ['Name', ...rows.map(({ name }) => printable(name))];
  const least = (name: string): number =>
    Math.min(name.length, (SHAPE.exec(name)?.[0].length ?? 0) + SHORTEST_NAME);
  const needed = names.reduce((most, name) => Math.max(most, least(name)), 0);
  const room = (): number => padded.reduce((rest, { width }) => rest - width - 2, terminalWidth);
  for (const next of padded
    .map(({ turn }) => turn)
    .filter(Number.isFinite)
    .sort())
    if (room() < needed) padded = padded.filter(({ turn }) => turn !== next);
  return names
    .map((name, line) => {
      const figures = padded.map(({ cells }) => cells[line]).join('  ');
      // A name that still has no room gets a line of its own.
      if (room() < least(name)) return `${figures}\n  ${shortened(name, Math.max(2, terminalWidth - 2))}`;
      return `${figures}  ${shortened(name, room())}`;
    })
    .reduce((text, line) => `${text}${line}\n`, `${title}\n`);
}
