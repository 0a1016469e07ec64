// Reads the numbers, strings and attribute values of DWARF, versions 2 to 5.
import { HipxError } from '../../../base/error.js';

export const DEBUG_SECTIONS = [
  'line',
  'line_str',
  'str',
  'info',
  'abbrev',
  'addr',
  'ranges',
  'rnglists',
] as const;
export type DebugSections = Readonly<Record<(typeof DEBUG_SECTIONS)[number], Buffer>>;

export const FORM = {
  string: 0x08,
  strp: 0x0e,
  address: 0x01,
  lineStrp: 0x1f,
  implicit: 0x21,
  rangeIndex: 0x23,
};
export const INDEXED_ADDRESS_FORMS: readonly number[] = [0x1b, 0x29, 0x2a, 0x2b, 0x2c];

/** The sizes of the forms that are plain numbers. A code object has 64-bit addresses and 32-bit offsets. */
const FORM_BYTES: Partial<Record<number, number>> = {
  0x01: 8, 0x05: 2, 0x06: 4, 0x07: 8, 0x0b: 1, 0x0c: 1, 0x10: 4, 0x11: 1, 0x12: 2, 0x13: 4, 0x14: 8, 0x17: 4, 0x19: 0,
  0x1c: 4, 0x1d: 4, 0x1e: 16, 0x20: 8, 0x24: 8, 0x25: 1, 0x26: 2, 0x27: 3, 0x28: 4, 0x29: 1, 0x2a: 2, 0x2b: 3, 0x2c: 4,
  0x0e: 4, 0x1f: 4,
}; // prettier-ignore
const VARIABLE_FORMS = new Set([0x0d, 0x0f, 0x15, 0x1a, 0x1b, 0x22, 0x23]);
/** How many bytes give the length of a block; 0 if a variable number does. */
const BLOCK_FORMS: Partial<Record<number, number>> = { 0x03: 2, 0x04: 4, 0x09: 0, 0x0a: 1, 0x18: 0 };
const MAX_VARIABLE_BYTES = 10;

export const damagedDebug = (problem: string): HipxError => new HipxError(`its debug information ${problem}`);

export class Cursor {
  constructor(
    private readonly bytes: Buffer,
    public at = 0,
    readonly end = bytes.length,
  ) {}

  get isAtEnd(): boolean {
    return this.at >= this.end;
  }

  skip(length: number): number {
    if (this.at < 0 || this.at + length > this.end) throw damagedDebug('is cut off');
    return (this.at += length) - length;
  }

  /** Exact up to 2^53. */
  unsigned(length: number): number {
    const from = this.skip(length);
    let value = 0;
    for (let at = this.at - 1; at >= from; at--) value = 256 * value + (this.bytes[at] ?? 0);
    return value;
  }

  variable(isSigned = false): number {
    for (let value = 0, scale = 1, count = 0; count < MAX_VARIABLE_BYTES; count++) {
      const byte = this.unsigned(1);
      value += scale * (byte & 127);
      scale *= 128;
      if (byte < 128) return isSigned && byte & 64 ? value - scale : value;
    }
    throw damagedDebug('has a number without end');
  }

  text(): string {
    const end = this.bytes.indexOf(0, this.at);
    const from = this.skip((end < 0 ? Infinity : end) + 1 - this.at);
    return this.bytes.toString('utf8', from, end);
  }

  /** The unit that starts here, after its length. */
  unit(): Cursor {
    const from = this.skip(this.unsigned(4));
    return new Cursor(this.bytes, from, this.at);
  }

  /** A string that lies in another section is given as its offset there. */
  value(form: number): number | string {
    const size = FORM_BYTES[form];
    if (size !== undefined) return this.unsigned(size);
    if (VARIABLE_FORMS.has(form)) return this.variable();
    if (form === FORM.string) return this.text();
    const lengthBytes = BLOCK_FORMS[form];
    if (lengthBytes === undefined) throw damagedDebug(`has the unknown form ${form}`);
    return this.skip(lengthBytes === 0 ? this.variable() : this.unsigned(lengthBytes));
  }
}

export function textOf(sections: DebugSections, form: number, value: number | string): string {
  if (typeof value === 'string') return value;
  const table = form === FORM.strp ? sections.str : form === FORM.lineStrp ? sections.line_str : undefined;
  return table ? new Cursor(table, value).text() : '';
}
