// Writes a code object with one kernel, and no linker. It has one segment, in which addresses are offsets. ROCr reads
// the sections and .symtab, and hipx reads PT_DYNAMIC. The runtime goes on using the original's metadata.
import { ELF_HEADER_BYTES, IS_CODE, IS_LOADED, SECTION_BYTES, SYMBOL_BYTES } from '../elf.js';
import { DESCRIPTOR_BYTES, roundUp } from '../kernel/descriptor.js';

const SECTIONS = ['', '.rodata', '.dynamic', '.hash', '.dynsym', '.symtab', '.strtab', '.text'] as const;
const STRINGS_INDEX = SECTIONS.indexOf('.strtab');
const TYPE = { bits: 1, symbols: 2, strings: 3, hash: 5, dynamic: 6, dynamicSymbols: 11 };
const [SEGMENT_BYTES, DYNAMIC_BYTES] = [56, 80];
const [LOAD_SEGMENT, DYNAMIC_SEGMENT, READ, READ_AND_RUN] = [1, 2, 4, 5];
const [DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ] = [4, 5, 6, 10];
/** One bucket, whose chain has both symbols. */
const HASH_TABLE = [1, 3, 1, 0, 2, 0];
const [GLOBAL_OBJECT, GLOBAL_FUNCTION] = [0x11, 0x12];
const TABLE_BYTES = 3 * SYMBOL_BYTES;
const PROTECTED = 3;
const CODE_ALIGNMENT = 256;

const DESCRIPTOR_AT = 256;
const DYNAMIC_AT = DESCRIPTOR_AT + DESCRIPTOR_BYTES;
const HASH_AT = DYNAMIC_AT + DYNAMIC_BYTES;
const ALL_SYMBOLS_AT = HASH_AT + 4 * HASH_TABLE.length;
const SYMBOLS_AT = ALL_SYMBOLS_AT + TABLE_BYTES;
const STRINGS_AT = SYMBOLS_AT + TABLE_BYTES;

/** `header` is that of the original, which names the target. */
export function writeCodeObject(
  header: Buffer,
  mangledName: string,
  descriptor: Buffer,
  code: Buffer,
): Buffer {
  const titles = `${SECTIONS.join('\0')}\0`;
  const strings = Buffer.from(`${titles}${mangledName}\0${mangledName}.kd\0`);
  const codeAt = roundUp(STRINGS_AT + strings.length, CODE_ALIGNMENT);
  const end = roundUp(codeAt + code.length, 8);
  const file = Buffer.alloc(end + SECTION_BYTES * SECTIONS.length);
  /** Each digit of `widths` is the size of one field in bytes. */
  const put = (at: number, widths: string, ...values: number[]): void => {
    values.forEach((value, index) => {
      const width = Number(widths[index]);
      file.writeUIntLE(value, at, Math.min(width, 6));
      at += width;
    });
  };
  const segment = (
    index: number,
    type: number,
    flags: number,
    at: number,
    size: number,
    alignment: number,
  ): void =>
    put(ELF_HEADER_BYTES + index * SEGMENT_BYTES, '44888888', type, flags, at, at, at, size, size, alignment);
  const section = (
    name: (typeof SECTIONS)[number],
    type: number,
    flags: number,
    at: number,
    size: number,
    alignment: number,
    entry = 0,
  ): void => {
    const place = end + SECTION_BYTES * SECTIONS.indexOf(name);
    put(place, '448888', titles.indexOf(`${name}\0`), type, flags, flags && at, at, size);
    const link = type === TYPE.hash ? SECTIONS.indexOf('.dynsym') : entry && STRINGS_INDEX;
    put(place + 40, '4488', link, Number(entry === SYMBOL_BYTES), alignment, entry);
  };

  header.copy(file);
  put(24, '888', 0, ELF_HEADER_BYTES, end);
  put(52, '222222', ELF_HEADER_BYTES, SEGMENT_BYTES, 2, SECTION_BYTES, SECTIONS.length, STRINGS_INDEX);
  segment(0, LOAD_SEGMENT, READ_AND_RUN, 0, end, 4096);
  segment(1, DYNAMIC_SEGMENT, READ, DYNAMIC_AT, DYNAMIC_BYTES, 8);
  descriptor.copy(file, DESCRIPTOR_AT);
  file.writeBigInt64LE(BigInt(codeAt - DESCRIPTOR_AT), DESCRIPTOR_AT + 16);
  put(HASH_AT, '444444', ...HASH_TABLE);
  put(
    DYNAMIC_AT,
    '88888888',
    DT_HASH,
    HASH_AT,
    DT_SYMTAB,
    SYMBOLS_AT,
    DT_STRTAB,
    STRINGS_AT,
    DT_STRSZ,
    strings.length,
  );
  const descriptorName = titles.length + Buffer.byteLength(mangledName) + 1;
  for (const table of [ALL_SYMBOLS_AT, SYMBOLS_AT]) {
    put(
      table + SYMBOL_BYTES,
      '411288',
      titles.length,
      GLOBAL_FUNCTION,
      PROTECTED,
      SECTIONS.indexOf('.text'),
      codeAt,
      code.length,
    );
    put(
      table + 2 * SYMBOL_BYTES,
      '411288',
      descriptorName,
      GLOBAL_OBJECT,
      PROTECTED,
      SECTIONS.indexOf('.rodata'),
      DESCRIPTOR_AT,
      DESCRIPTOR_BYTES,
    );
  }
  strings.copy(file, STRINGS_AT);
  code.copy(file, codeAt);
  section('.rodata', TYPE.bits, IS_LOADED, DESCRIPTOR_AT, DESCRIPTOR_BYTES, 64);
  section('.dynamic', TYPE.dynamic, IS_LOADED, DYNAMIC_AT, DYNAMIC_BYTES, 8, 16);
  section('.hash', TYPE.hash, IS_LOADED, HASH_AT, 4 * HASH_TABLE.length, 4, 4);
  section('.dynsym', TYPE.dynamicSymbols, IS_LOADED, SYMBOLS_AT, TABLE_BYTES, 8, SYMBOL_BYTES);
  section('.symtab', TYPE.symbols, 0, ALL_SYMBOLS_AT, TABLE_BYTES, 8, SYMBOL_BYTES);
  section('.strtab', TYPE.strings, IS_LOADED, STRINGS_AT, strings.length, 1);
  section('.text', TYPE.bits, IS_LOADED | IS_CODE, codeAt, code.length, CODE_ALIGNMENT);
  return file;
}
