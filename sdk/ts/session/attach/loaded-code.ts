// The executable and libraries of a running process. They are read from its memory, since the files of a
// server that has run for weeks may have been replaced.
import { readSync } from 'node:fs';

import { groupBy } from '../../base/group.js';
import { ELF_MAGIC } from '../../formats/code/elf.js';
import type { Mapping } from './processes.js';

export const PAGE_BYTES = 4096n;
const PROGRAM_HEADER = { offsetAt: 32, countAt: 56, flags: 4, address: 16, size: 40, bytes: 56 };
const Segment = { Load: 1, Dynamic: 2 };
const EXECUTABLE = 1;
const Tag = { Strings: 5n, Symbols: 6n, GnuHash: 0x6ffffef5n };
const SYMBOL = { section: 6, value: 8, bytes: 24n };
const LONGEST_CHAIN = 1000n;

/** Reads /proc/PID/mem. What is not mapped reads as zeros. */
export class ProcessMemory {
  constructor(private readonly descriptor: number) {}

  bytes(address: bigint, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    try {
      readSync(this.descriptor, bytes, 0, length, address);
    } catch {
      // It has been unmapped, or the process has ended.
    }
    return bytes;
  }

  uint32(address: bigint): bigint {
    return BigInt(this.bytes(address, 4).readUInt32LE());
  }

  text(address: bigint, most: number): string {
    return this.bytes(address, most).toString().split('\0')[0] ?? '';
  }
}

export class LoadedObject {
  private readonly bias: bigint;
  private readonly tags = new Map<bigint, bigint>();
  /** Where each of its executable segments ends. */
  readonly codeEnds: bigint[];

  /** `start` is where its file's first byte is mapped. */
  constructor(
    private readonly memory: ProcessMemory,
    readonly path: string,
    readonly start: bigint,
  ) {
    const { offsetAt, countAt, flags, address, size, bytes } = PROGRAM_HEADER;
    const header = memory.bytes(start, 64);
    const count = header.toString('latin1').startsWith(ELF_MAGIC) ? header.readUInt16LE(countAt) : 0;
    const table = memory.bytes(start + header.readBigUInt64LE(offsetAt), count * bytes);
    const segments = Array.from({ length: count }, (_, index) => ({
      type: table.readUInt32LE(index * bytes),
      isCode: (table.readUInt32LE(index * bytes + flags) & EXECUTABLE) !== 0,
      address: table.readBigUInt64LE(index * bytes + address),
      size: table.readBigUInt64LE(index * bytes + size),
    }));
    const loaded = segments.filter(({ type }) => type === Segment.Load);
    this.bias = start - ((loaded[0]?.address ?? 0n) & -PAGE_BYTES);
    this.codeEnds = loaded.filter(({ isCode }) => isCode).map((each) => this.bias + each.address + each.size);
    const dynamic = segments.find(({ type }) => type === Segment.Dynamic);
    const entries = dynamic && memory.bytes(this.bias + dynamic.address, Number(dynamic.size & 0xfff0n));
    for (let at = 0; entries && at < entries.length; at += 16)
      this.tags.set(entries.readBigUInt64LE(at), entries.readBigUInt64LE(at + 8));
  }

  /** The address of a symbol that it exports. */
  find(name: string): bigint | undefined {
    const { memory } = this;
    // The loader has added the bias to these, unless it is still at work on the object.
    const [table = 0n, symbols = 0n, strings = 0n] = [Tag.GnuHash, Tag.Symbols, Tag.Strings].map((tag) =>
      this.tags.get(tag),
    );
    const buckets = table >= this.start ? memory.uint32(table) : 0n;
    if (buckets === 0n) return undefined;
    const hash = Buffer.from(name).reduce((sum, byte) => (sum * 33 + byte) >>> 0, 5381);
    const bucketsAt = table + 16n + 8n * memory.uint32(table + 8n);
    const chainAt = bucketsAt + 4n * (buckets - memory.uint32(table + 4n));
    const first = memory.uint32(bucketsAt + 4n * (BigInt(hash) % buckets));
    for (let index = first; first !== 0n && index < first + LONGEST_CHAIN; index++) {
      const symbol = memory.bytes(symbols + index * SYMBOL.bytes, Number(SYMBOL.bytes));
      const isNamed = memory.text(strings + BigInt(symbol.readUInt32LE()), name.length + 1) === name;
      if (isNamed && symbol.readUInt16LE(SYMBOL.section) !== 0)
        return BigInt.asUintN(64, this.bias + symbol.readBigUInt64LE(SYMBOL.value));
      if (memory.uint32(chainAt + 4n * index) & 1n) break;
    }
    return undefined;
  }

  /** The rest of the last page of its code can be run, and nothing uses it. */
  roomForCode(size: number): bigint | undefined {
    return this.codeEnds
      .map((end) => (end + 15n) & -16n)
      .find((start) => (-start & (PAGE_BYTES - 1n)) >= size);
  }
}

export function objectsIn(memory: ProcessMemory, mappings: readonly Mapping[]): LoadedObject[] {
  const code = groupBy(
    mappings.filter(({ isCode }) => isCode),
    ({ path }) => path,
  );
  // A library's file may also be mapped as data, as by whatever names the frames of a stack.
  const isLoaded = ({ path, codeEnds: [last = 0n] }: LoadedObject): boolean =>
    !!code.get(path)?.some(({ start, end }) => start < last && last <= end);
  // Reading the mapping of a device, such as the GPU's, could have effects.
  return mappings
    .filter(({ path, offset }) => offset === 0n && code.has(path) && /^\/(?!dev\/|memfd:)/.test(path))
    .map(({ path, start }) => new LoadedObject(memory, path, start))
    .filter(isLoaded);
}
