// .debug_info, for just two things: where the compiler ran, and from which line each function was inlined.
import { Cursor, damagedDebug, type DebugSections, FORM, INDEXED_ADDRESS_FORMS, textOf } from './cursor.js';

export interface InlinedCall {
  /** The offset of the line table that `file` is an index into. */
  readonly table: number;
  readonly file: number;
  readonly line: number;
  readonly caller: InlinedCall | undefined;
}

export interface InlinedRange {
  readonly start: number;
  readonly end: number;
  readonly call: InlinedCall;
}

export interface Inlining {
  /** By the offset of each line table. */
  readonly workingDirs: Map<number, string>;
  /** A caller's come before its callees'. */
  readonly ranges: InlinedRange[];
}

const INLINED_SUBROUTINE = 0x1d;
const AT = {
  lineTable: 0x10, low: 0x11, high: 0x12, workingDir: 0x1b, ranges: 0x55, callFile: 0x58, callLine: 0x59,
  addressBase: 0x73, rangesBase: 0x74,
}; // prettier-ignore
const COMPILE_UNIT = 1;
const MAX_RANGES = 2 ** 23;

interface Abbreviation {
  readonly tag: number;
  readonly hasChildren: boolean;
  readonly fields: readonly { readonly name: number; readonly form: number; readonly constant: number }[];
}

type Attributes = Map<number, { readonly form: number; readonly value: number | string }>;

function abbreviationsAt(table: Cursor): Map<number, Abbreviation> {
  const all = new Map<number, Abbreviation>();
  for (let code; (code = table.variable()) !== 0;) {
    const [tag, hasChildren] = [table.variable(), table.unsigned(1) !== 0];
    const fields = [];
    for (let name, form; (name = table.variable()), (form = table.variable()), name !== 0;)
      fields.push({ name, form, constant: form === FORM.implicit ? table.variable(true) : 0 });
    all.set(code, { tag, hasChildren, fields });
  }
  return all;
}

const numberIn = (attributes: Attributes, name: number): number => Number(attributes.get(name)?.value ?? 0);

class Unit {
  constructor(
    private readonly sections: DebugSections,
    private readonly version: number,
    private readonly own: Attributes,
  ) {}

  *rangesOf(attributes: Attributes): Generator<[start: number, end: number], void> {
    const list = attributes.get(AT.ranges);
    if (list && this.version < 5) return yield* this.pairsAt(Number(list.value));
    if (list) {
      const base = numberIn(this.own, AT.rangesBase);
      const indexed = (): number =>
        base + new Cursor(this.sections.rnglists, base + 4 * Number(list.value)).unsigned(4);
      return yield* this.entriesAt(list.form === FORM.rangeIndex ? indexed() : Number(list.value));
    }
    const start = this.addressIn(attributes, AT.low);
    const form = attributes.get(AT.high)?.form ?? 0;
    const isAddress = form === FORM.address || INDEXED_ADDRESS_FORMS.includes(form);
    yield [start, isAddress ? this.addressIn(attributes, AT.high) : start + numberIn(attributes, AT.high)];
  }

  private addressAt(index: number): number {
    return new Cursor(this.sections.addr, numberIn(this.own, AT.addressBase) + 8 * index).unsigned(8);
  }

  private addressIn(attributes: Attributes, name: number): number {
    const value = numberIn(attributes, name);
    return INDEXED_ADDRESS_FORMS.includes(attributes.get(name)?.form ?? 0) ? this.addressAt(value) : value;
  }

  private *pairsAt(offset: number): Generator<[number, number], void> {
    let base = this.addressIn(this.own, AT.low);
    for (const list = new Cursor(this.sections.ranges, offset); ;) {
      const [start, end] = [list.unsigned(8), list.unsigned(8)];
      if (start === 0 && end === 0) return;
      if (start >= 2 ** 63) base = end;
      else yield [base + start, base + end];
    }
  }

  /** The kinds are DWARF 5's DW_RLE constants. */
  private *entriesAt(offset: number): Generator<[number, number], void> {
    let base = this.addressIn(this.own, AT.low);
    const list = new Cursor(this.sections.rnglists, offset);
    const indexed = (): number => this.addressAt(list.variable());
    for (let kind; (kind = list.unsigned(1)) !== 0;) {
      if (kind > 7) throw damagedDebug('has an unknown kind of range');
      const start = kind <= 3 ? indexed() : kind === 4 ? base + list.variable() : list.unsigned(8);
      if (kind === 1 || kind === 5) base = start;
      else if (kind === 3 || kind === 7) yield [start, start + list.variable()];
      else yield [start, kind === 2 ? indexed() : kind === 4 ? base + list.variable() : list.unsigned(8)];
    }
  }
}

function readUnit(entries: Cursor, sections: DebugSections, found: Inlining): void {
  const version = entries.unsigned(2);
  if (version >= 5 && entries.unsigned(2) % 256 !== COMPILE_UNIT) return;
  const abbreviations = abbreviationsAt(new Cursor(sections.abbrev, entries.unsigned(4)));
  if (version < 5) entries.skip(1);
  let unit: Unit | undefined;
  let table = 0;
  const open: (InlinedCall | undefined)[] = [];
  while (!entries.isAtEnd) {
    const code = entries.variable();
    const abbreviation = abbreviations.get(code);
    if (code === 0) open.pop();
    else if (!abbreviation) throw damagedDebug('has an entry of no known layout');
    if (!abbreviation) continue;
    const attributes: Attributes | undefined =
      !unit || abbreviation.tag === INLINED_SUBROUTINE ? new Map() : undefined;
    for (const { name, form, constant } of abbreviation.fields) {
      const value = form === FORM.implicit ? constant : entries.value(form);
      attributes?.set(name, { form, value });
    }
    let call = open.at(-1);
    if (attributes && !unit) {
      unit = new Unit(sections, version, attributes);
      table = numberIn(attributes, AT.lineTable);
      const { form = 0, value = '' } = attributes.get(AT.workingDir) ?? {};
      found.workingDirs.set(table, textOf(sections, form, value));
    } else if (attributes && unit) {
      call = {
        table,
        file: numberIn(attributes, AT.callFile),
        line: numberIn(attributes, AT.callLine),
        caller: call,
      };
      for (const [start, end] of unit.rangesOf(attributes)) {
        if (found.ranges.push({ start, end, call }) > MAX_RANGES)
          throw damagedDebug('has too many inlined calls');
      }
    }
    if (abbreviation.hasChildren) open.push(call);
  }
}

export function readInlining(sections: DebugSections): Inlining {
  const found: Inlining = { workingDirs: new Map(), ranges: [] };
  for (const all = new Cursor(sections.info); !all.isAtEnd;) readUnit(all.unit(), sections, found);
  return found;
}
