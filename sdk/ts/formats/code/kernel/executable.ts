// A code object, as the rewriter reads it: only the pieces that one kernel reaches.
import {
  bytesOf,
  dynamicSymbolsOf,
  type ElfSymbol,
  FUNCTION_SYMBOL,
  headerOf,
  IS_CODE,
  IS_LOADED,
  isGpuElf,
  type Section,
  sectionsOf,
} from '../elf.js';
import { type Code, hex } from '../isa/decode.js';
import { type Isa, Refusal } from '../isa/targets.js';
import { readUint64, type Region } from '../region.js';
import { Descriptor, DESCRIPTOR_BYTES } from './descriptor.js';

const RELOCATIONS = 4;
const RELOCATION_BYTES = 24;
const RELATIVE_64 = 13;
const FIRST_ABI_WITH_DESCRIPTORS = 1;
const PAGE_BYTES = 2 ** 15;
const MAX_PAGES = 256;

export interface KernelSymbol {
  readonly mangledName: string;
  /** That of its descriptor. */
  readonly address: number;
}

export class Executable implements Code {
  readonly header: Buffer;
  readonly sections: readonly Section[];
  /** The addresses that hold code. */
  readonly codeStart: number;
  readonly codeEnd: number;
  private readonly text: Region;
  private readonly pages = new Map<number, Buffer>();
  private page: Buffer = Buffer.alloc(0);
  private pageStart = 0;
  private symbols: readonly ElfSymbol[] | undefined;
  private entries: ReadonlySet<number> | undefined;
  private pointedTo: readonly number[] | undefined;

  constructor(
    file: Region,
    readonly isa: Isa,
  ) {
    if (!isGpuElf(file)) throw new Refusal('its file is no GPU code object');
    this.header = headerOf(file);
    if (this.header.readUInt8(8) < FIRST_ABI_WITH_DESCRIPTORS)
      throw new Refusal('its code object is of version 2');
    this.sections = sectionsOf(file);
    const [text, ...others] = this.sections.filter((each) => each.flags & IS_CODE && each.content().size > 0);
    if (!text || others.length > 0)
      throw new Refusal('its code object does not have exactly one section of code');
    this.text = text.content();
    this.codeStart = text.address;
    this.codeEnd = text.address + this.text.size;
  }

  isCode(address: number): boolean {
    return address >= this.codeStart && address + 4 <= this.codeEnd && (address - this.codeStart) % 4 === 0;
  }

  wordAt(address: number): number {
    const within = address - this.pageStart;
    if (within >= 0 && within + 4 <= this.page.length) return this.page.readUInt32LE(within);
    if (!this.isCode(address)) throw new Refusal(`it runs out of its code at ${hex(address)}`);
    const offset = address - this.codeStart - ((address - this.codeStart) % PAGE_BYTES);
    if (this.pages.size === MAX_PAGES) this.pages.clear();
    this.page = this.pages.get(offset) ?? this.text.peek(offset, PAGE_BYTES);
    this.pages.set(offset, this.page);
    this.pageStart = this.codeStart + offset;
    return this.page.readUInt32LE(address - this.pageStart);
  }

  descriptorAt(address: number): Descriptor {
    const home = this.sections.find(
      (each) =>
        each.flags & IS_LOADED && address >= each.address && address < each.address + each.content().size,
    );
    if (!home) throw new Refusal(`it has no descriptor at ${hex(address)}`);
    const bytes = home.content().read(address - home.address, DESCRIPTOR_BYTES, 'the descriptor');
    return new Descriptor(this.isa, bytes, address);
  }

  kernels(): KernelSymbol[] {
    return this.definedSymbols()
      .filter(({ name }) => name.endsWith('.kd'))
      .map(({ name, address }) => ({ mangledName: name.slice(0, -'.kd'.length), address }));
  }

  /** By the symbols alone, since reading thousands of descriptors would take long. */
  isKernelEntry(address: number): boolean {
    if (!this.entries) {
      const names = new Set(this.kernels().map(({ mangledName }) => mangledName));
      this.entries = new Set(
        this.definedSymbols().flatMap((each) => (names.has(each.name) ? each.address : [])),
      );
    }
    return this.entries.has(address);
  }

  /** What a function pointer may hold: exported functions, and the addresses that the loader puts into data. */
  functionsPointedTo(): readonly number[] {
    if (this.pointedTo) return this.pointedTo;
    const found = this.definedSymbols().flatMap((each) =>
      each.type === FUNCTION_SYMBOL ? each.address : [],
    );
    for (const section of this.sections.filter(({ type }) => type === RELOCATIONS)) {
      const table = bytesOf(section, 'the relocations');
      for (let at = 0; at + RELOCATION_BYTES <= table.length; at += RELOCATION_BYTES) {
        if (table.readUInt32LE(at + 8) === RELATIVE_64) found.push(readUint64(table, at + 16));
      }
    }
    return (this.pointedTo = found.filter((address) => this.isCode(address) && !this.isKernelEntry(address)));
  }

  private definedSymbols(): readonly ElfSymbol[] {
    return (this.symbols ??= dynamicSymbolsOf(this.sections).filter(({ isDefined }) => isDefined));
  }
}
