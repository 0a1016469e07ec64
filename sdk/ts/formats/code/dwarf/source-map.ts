// From the address of an instruction to its lines of source.
import { countLeading } from '../../../base/group.js';
import { bytesOf, type Section } from '../elf.js';
import { DEBUG_SECTIONS, type DebugSections } from './cursor.js';
import { type InlinedCall, type InlinedRange, readInlining } from './inlining.js';
import { type LineTables, readLineTables } from './lines.js';

export interface SourceLine {
  readonly file: string;
  readonly line: number;
}

/** HIP's headers and device libraries, those of the compiler and of C++, and Triton's own Python. */
const TOOLCHAIN =
  /\/include\/(hip|c\+\+)\/|\/clang\/[\d.]+\/include\/|\/(ockl|ocml)\/src\/|\/triton\/language\//;

/** Undefined if the code was compiled without -g. */
export function debugSectionsOf(sections: readonly Section[]): DebugSections | undefined {
  const named = (name: string): Section | undefined =>
    sections.find((each) => each.name === `.debug_${name}`);
  if (!named('line')) return undefined;
  return Object.fromEntries(
    DEBUG_SECTIONS.map((name) => [name, bytesOf(named(name), `.debug_${name}`)]),
  ) as DebugSections;
}

export const isOwnLine = ({ file }: SourceLine): boolean => !TOOLCHAIN.test(file);

/** The innermost line that the program's author wrote, or else the innermost of all. */
export function ownLine(lines: readonly SourceLine[]): SourceLine | undefined {
  return lines.find(isOwnLine) ?? lines[0];
}

/** From each address on, up to the next, the innermost inlined call. */
function innermostCalls(ranges: InlinedRange[]): { address: number; call: InlinedCall | undefined }[] {
  const changes: { address: number; call: InlinedCall | undefined }[] = [];
  const open: InlinedRange[] = [];
  const closeUpTo = (address: number): void => {
    for (let last; (last = open.at(-1)) && last.end <= address;) {
      open.pop();
      changes.push({ address: Math.max(last.end, changes.at(-1)?.address ?? 0), call: open.at(-1)?.call });
    }
  };
  for (const range of ranges.sort((a, b) => a.start - b.start)) {
    closeUpTo(range.start);
    open.push(range);
    changes.push({ address: range.start, call: range.call });
  }
  closeUpTo(Infinity);
  return changes;
}

export class SourceMap {
  private readonly tables: LineTables;
  private readonly calls: ReturnType<typeof innermostCalls>;

  /** Throws a HipxError if the sections are damaged. */
  constructor(sections: DebugSections) {
    const { workingDirs, ranges } = readInlining(sections);
    this.tables = readLineTables(sections, workingDirs);
    this.calls = innermostCalls(ranges);
  }

  /** The instruction's own line, and then that of each call through which it was inlined. */
  linesAt(address: number): SourceLine[] {
    const latest = <T extends { address: number }>(items: readonly T[]): T | undefined =>
      items[countLeading(items, (item) => item.address <= address) - 1];
    const { file, line = 0 } = latest(this.tables.rows) ?? {};
    if (!file || line <= 0) return [];
    const lines = [{ file, line }];
    for (let call = latest(this.calls)?.call; call; call = call.caller) {
      const caller = this.tables.files.get(call.table)?.[call.file];
      if (caller && call.line > 0) lines.push({ file: caller, line: call.line });
    }
    return lines;
  }

  /** Each line that some instruction in the range has as its own, once. */
  linesWithCode(start: number, end: number): SourceLine[] {
    const found = new Map<string, SourceLine>();
    for (const { address } of [...this.tables.rows, ...this.calls]) {
      const own = address >= start && address < end ? ownLine(this.linesAt(address)) : undefined;
      if (own) found.set(`${own.line} ${own.file}`, own);
    }
    return [...found.values()];
  }
}
