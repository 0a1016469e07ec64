// A profile for other programs: as JSON, for KCachegrind, and as coverage for lcov's tools.
import { entryOf } from '../../base/group.js';
import { jsonText } from '../../base/json.js';
import { printable } from '../../base/messages.js';
import { FIGURE_NAMES, FIGURES, type Figures, sumOf } from './figures.js';
import type { Profile } from './profile.js';

export function* jsonLines({ kernels, omissions }: Profile): Generator<string> {
  yield `{"omissions":${jsonText(omissions)},"kernels":[`;
  for (const [index, kernel] of kernels.entries())
    yield `${jsonText(kernel)}${index + 1 < kernels.length ? ',' : ''}`;
  yield ']}';
}

/** Each name gets a number, so that one which starts like "(1)" stays a name. */
export function* callgrindLines(
  { kernels, omissions }: Profile,
  command: readonly string[],
): Generator<string> {
  const numbers = { fl: new Map<string, number>(), fn: new Map<string, number>() };
  const named = (kind: keyof typeof numbers, name: string): string => {
    const known = numbers[kind].get(name);
    return known
      ? `(${known})`
      : `(${numbers[kind].set(name, numbers[kind].size + 1).size}) ${printable(name)}`;
  };
  const costs = (figures: Figures): string => FIGURE_NAMES.map((name) => figures[name]).join(' ');
  yield* ['# callgrind format', 'version: 1', 'creator: hipx', `cmd: ${printable(command.join(' '))}`];
  for (const { kernel, reason } of omissions)
    yield `desc: Left out: ${printable(kernel ? `${kernel}: ${reason}` : reason)}`;
  yield 'positions: instr line';
  for (const name of FIGURE_NAMES) yield `event: ${name} : ${FIGURES[name]}`;
  yield* [`events: ${FIGURE_NAMES.join(' ')}`, `summary: ${costs(sumOf(kernels))}`];
  for (const { name, instructions } of kernels) {
    const ran = instructions.filter(({ executions }) => executions > 0);
    let current = ran.find(({ offset, file }) => offset >= 0 && file)?.file ?? '???';
    yield* ['', `fl=${named('fl', current)}`, `fn=${named('fn', name)}`];
    for (const instruction of ran) {
      const { address, file = current, line = 0 } = instruction;
      if (file !== current) yield `fi=${named('fl', (current = file))}`;
      yield `0x${address.toString(16)} ${line} ${costs(instruction)}`;
    }
  }
}

/** A line's count is the most threads that ran any one of its instructions. */
export function* lcovLines(profile: Profile): Generator<string> {
  const files = new Map<string, Map<number, Map<string, number>>>();
  const instructionsOf = (file: string, line: number): Map<string, number> =>
    entryOf(
      entryOf(files, file, () => new Map()),
      line,
      () => new Map(),
    );
  for (const { file, line } of profile.linesWithCode()) instructionsOf(file, line);
  for (const { file, line, address, text, lanes } of profile.kernels.flatMap(
    ({ instructions }) => instructions,
  )) {
    if (!file || !line) continue;
    // Several kernels may have called one function.
    const threads = instructionsOf(file, line);
    threads.set(`${address} ${text}`, lanes + (threads.get(`${address} ${text}`) ?? 0));
  }
  for (const [file, lines] of [...files].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const counts = [...lines].map(
      ([line, threads]) => [line, [...threads.values()].reduce((a, b) => Math.max(a, b), 0)] as const,
    );
    yield* ['TN:', `SF:${printable(file)}`];
    for (const [line, count] of counts.sort(([a], [b]) => a - b)) yield `DA:${line},${count}`;
    yield* [`LF:${counts.length}`, `LH:${counts.filter(([, count]) => count > 0).length}`, 'end_of_record'];
  }
}
