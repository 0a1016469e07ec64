// The addresses that a library's code takes without asking the loader for a symbol, as under -Bsymbolic.
import { readSync } from 'node:fs';

import { withFile } from '../../sdk/ts/base/files.js';

const LEA = 0x8d;
const RELOCATION_BYTES = 24;
const RELATIVE = 8;
const MAX_SECTION_BYTES = 2 ** 30;

interface Section {
  readonly address: number;
  readonly bytes: Buffer;
}

/** An empty one if the file has none. */
function readSection(path: string, listing: string, name: string): Section {
  const row = new RegExp(` \\${name} +\\w+ +(\\w+) (\\w+) (\\w+)`).exec(listing)?.slice(1) ?? [];
  const [address = 0, offset = 0, size = 0] = row.map((digits) => parseInt(digits, 16));
  const bytes = Buffer.alloc(Math.min(size, MAX_SECTION_BYTES));
  withFile(path, 'r', (file) => readSync(file, bytes, 0, bytes.length, offset));
  return { address, bytes };
}

/** The targets of whatever looks like `lea target(%rip), %reg`. */
function* computedIn({ address, bytes }: Section): Generator<number> {
  for (let at = bytes.indexOf(LEA, 1); at > 0 && at + 6 <= bytes.length; at = bytes.indexOf(LEA, at + 1)) {
    const isRelative = (bytes.readUInt8(at - 1) & 0xfb) === 0x48 && (bytes.readUInt8(at + 1) & 0xc7) === 5;
    if (isRelative) yield address + at + 6 + bytes.readInt32LE(at + 2);
  }
}

/** Linkers put such an address into the table itself, or into the relocation that fills its word. */
function* storedIn(table: Section, relocations: Buffer): Generator<number> {
  for (let at = 0; at + 8 <= table.bytes.length; at += 8) yield table.bytes.readUIntLE(at, 6);
  for (let at = 0; at + RELOCATION_BYTES <= relocations.length; at += RELOCATION_BYTES) {
    const place = relocations.readUIntLE(at, 6) - table.address;
    const isInTable = place >= 0 && place < table.bytes.length;
    if (isInTable && relocations.readUInt32LE(at + 8) === RELATIVE) yield relocations.readUIntLE(at + 16, 6);
  }
}

/** `listing` has readelf's table of sections. */
export function addressesTakenIn(path: string, listing: string): Set<number> {
  const section = (name: string): Section => readSection(path, listing, name);
  return new Set([...computedIn(section('.text')), ...storedIn(section('.got'), section('.rela.dyn').bytes)]);
}
