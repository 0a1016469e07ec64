// The sections and symbols of a 64-bit ELF file, for a CPU or a GPU.
import { fstatSync } from 'node:fs';

import { withFile } from '../../base/files.js';
import { readUint64, Region } from './region.js';

export const ELF_MAGIC = '\x7fELF';
export const ELF_HEADER_BYTES = 64;
export const SECTION_BYTES = 64;
export const SYMBOL_BYTES = 24;
export const OBJECT_SYMBOL = 1;
export const FUNCTION_SYMBOL = 2;
/** A section's flags. */
export const IS_LOADED = 2;
export const IS_CODE = 4;

const LITTLE_ENDIAN_64 = 0x0102;
const MACHINE_AMDGPU = 224;
const ALL_SYMBOLS = 2;
const NO_BITS = 8;
const GLOBAL_BINDING = 0x10;
const DYNAMIC_SYMBOLS = 11;
const INDEX_IS_ELSEWHERE = 0xffff;

export interface Section {
  readonly name: string;
  readonly type: number;
  readonly flags: number;
  readonly link: number;
  readonly address: number;
  /** In memory. */
  readonly size: number;
  readonly content: () => Region;
}

export interface ElfSymbol {
  readonly name: string;
  readonly type: number;
  readonly isDefined: boolean;
  readonly address: number;
  readonly size: number;
  /** Up to `length` bytes from its address. */
  readonly peek: (length: number) => Buffer;
}

function textAt(table: Buffer, offset: number): string {
  const end = table.indexOf(0, offset);
  return table.toString('utf8', offset, end < 0 ? table.length : end);
}

export function bytesOf(section: Section | undefined, what: string): Buffer {
  const content = section?.content();
  return content?.read(0, content.size, what) ?? Buffer.alloc(0);
}

export const headerOf = (file: Region): Buffer => file.read(0, ELF_HEADER_BYTES, 'the ELF header');

export function isGpuElf(file: Region): boolean {
  return file.startsWith(ELF_MAGIC) && headerOf(file).readUInt16LE(18) === MACHINE_AMDGPU;
}

export function sectionsOf(file: Region): Section[] {
  const header = headerOf(file);
  if (header.readUInt16LE(4) !== LITTLE_ENDIAN_64)
    throw file.damage(4, 'it is not a 64-bit little-endian ELF file');
  const tableAt = readUint64(header, 40);
  if (tableAt === 0) return [];
  // Numbers that the ELF header cannot hold are in the first section's.
  const first = file.read(tableAt, SECTION_BYTES, 'the section table');
  const count = header.readUInt16LE(60) || readUint64(first, 32);
  const namesIndex =
    header.readUInt16LE(62) === INDEX_IS_ELSEWHERE ? first.readUInt32LE(40) : header.readUInt16LE(62);
  const table = file.read(tableAt, count * SECTION_BYTES, 'the section table');

  const sectionAt = (index: number, names: Buffer): Section => {
    const entry = table.subarray(index * SECTION_BYTES);
    const name = textAt(names, entry.readUInt32LE(0));
    const type = entry.readUInt32LE(4);
    const [offset, size] = type === NO_BITS ? [0, 0] : [readUint64(entry, 24), readUint64(entry, 32)];
    const content = (): Region => file.part(offset, size, `section ${name || index}`);
    const flags = entry.readUInt32LE(8);
    return {
      name,
      type,
      flags,
      link: entry.readUInt32LE(40),
      address: readUint64(entry, 16),
      size: readUint64(entry, 32),
      content,
    };
  };
  if (namesIndex >= count)
    throw file.damage(62, `the section names are in section ${namesIndex} of ${count}`);
  const names = bytesOf(sectionAt(namesIndex, Buffer.alloc(0)), 'the table of section names');
  return Array.from({ length: count }, (_, index) => sectionAt(index, names));
}

export function dynamicSymbolsOf(sections: readonly Section[]): ElfSymbol[] {
  return symbolsIn(sections, DYNAMIC_SYMBOLS);
}

/** With the local ones. None if the file is stripped. */
export function allSymbolsOf(sections: readonly Section[]): ElfSymbol[] {
  return symbolsIn(sections, ALL_SYMBOLS);
}

function symbolsIn(sections: readonly Section[], tableType: number): ElfSymbol[] {
  const section = sections.find(({ type }) => type === tableType);
  const table = bytesOf(section, 'the symbol table');
  const names = bytesOf(section && sections[section.link], 'the table of symbol names');
  return Array.from({ length: Math.floor(table.length / SYMBOL_BYTES) }, (_, index) => {
    const entry = table.subarray(index * SYMBOL_BYTES);
    const home = sections[entry.readUInt16LE(6)];
    const offset = readUint64(entry, 8) - (home?.address ?? 0);
    return {
      name: textAt(names, entry.readUInt32LE(0)),
      type: entry.readUInt8(4) & 0xf,
      isDefined: entry.readUInt16LE(6) !== 0,
      address: readUint64(entry, 8),
      size: readUint64(entry, 16),
      peek: (length: number) => (home && offset >= 0 ? home.content().peek(offset, length) : Buffer.alloc(0)),
    };
  }).filter(({ name }) => name !== '');
}

/** A copy of a linked file with more variables in each table of symbols. The longer tables lie at its end. */
export function withVariableSymbols(
  file: Buffer,
  sections: readonly Section[],
  added: readonly { symbol: string; start: number; end: number }[],
): Buffer {
  const copy = Buffer.from(file);
  const parts = [copy];
  function extend(index: number, more: readonly Buffer[]): void {
    const end = parts.reduce((sum, { length }) => sum + length, 0);
    const [padding, content] = [
      Buffer.alloc(-end & 7),
      Buffer.concat([bytesOf(sections[index], 'a table'), ...more]),
    ];
    const header = readUint64(file, 40) + index * SECTION_BYTES;
    copy.writeBigUInt64LE(BigInt(end + padding.length), header + 24);
    copy.writeBigUInt64LE(BigInt(content.length), header + 32);
    parts.push(padding, content);
  }
  for (const [index, { type, link }] of sections.entries()) {
    if ((type !== ALL_SYMBOLS && type !== DYNAMIC_SYMBOLS) || !sections[link]) continue;
    let nameAt = sections[link].size;
    const entries = added.map(({ symbol, start, end }) => {
      const holds = ({ flags, address, size }: Section): boolean =>
        (flags & IS_LOADED) !== 0 && address <= start && start < address + size;
      const entry = Buffer.alloc(SYMBOL_BYTES);
      entry.writeUInt32LE(nameAt);
      entry.writeUInt8(GLOBAL_BINDING | OBJECT_SYMBOL, 4);
      entry.writeUInt16LE(Math.max(0, sections.findIndex(holds)), 6);
      entry.writeBigUInt64LE(BigInt(start), 8);
      entry.writeBigUInt64LE(BigInt(end - start), 16);
      nameAt += Buffer.byteLength(symbol) + 1;
      return entry;
    });
    extend(index, entries);
    extend(
      link,
      added.map(({ symbol }) => Buffer.from(`${symbol}\0`)),
    );
  }
  return Buffer.concat(parts);
}

/** Undefined if the file is gone, damaged or no ELF file. */
export function readSections<T>(path: string, read: (sections: readonly Section[]) => T): T | undefined {
  try {
    return withFile(path, 'r', (descriptor) => {
      const file = Region.ofFile(descriptor, fstatSync(descriptor).size, path);
      return file.startsWith(ELF_MAGIC) ? read(sectionsOf(file)) : undefined;
    });
  } catch {
    return undefined;
  }
}

/** The libraries, symbols and versions that a program or a library names for the loader. */
export function dynamicNamesOfFile(path: string): string[] | undefined {
  return readSections(path, (sections) => {
    const table = bytesOf(
      sections.find(({ name }) => name === '.dynstr'),
      'the table of symbol names',
    );
    return table.toString('latin1').split('\0').filter(Boolean);
  });
}
