// What a code object says of itself, read without ROCm.
import { dynamicSymbolsOf, type ElfSymbol, type Section, sectionsOf } from './elf.js';
import { asMap, type Metadata, messagePackIn } from './message-pack.js';
import type { Region } from './region.js';
import { targetInHeader } from './target.js';

const NOTES = 7;
const METADATA_NOTE = 32;
const NOTE_HEADER_BYTES = 12;
const VERSION_2_KERNEL = 10;
const DESCRIPTOR_SUFFIX = /\.kd$/;

/** The figures are those of `CodeKernel`. Those of registers are missing if there is no metadata, as assembly may have none. */
export interface StoredKernel {
  readonly mangledName: string;
  readonly staticLds?: number;
  readonly scratch?: number;
  readonly kernargSize?: number;
  readonly vgprs?: number;
  readonly agprs?: number;
  readonly sgprs?: number;
}

export interface Contents {
  /** "gfx90a:xnack-", if the metadata or the ELF header names it. */
  readonly target: string | undefined;
  readonly kernels: readonly StoredKernel[];
  /** Those that it defines, as HSA names them. */
  readonly symbols: readonly string[];
}

/** "gfx90a:xnack-" from "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-". */
export function targetIn(triple: unknown): string | undefined {
  return typeof triple === 'string' ? /gfx.*/.exec(triple)?.[0] : undefined;
}

function* metadataIn(section: Section): Generator<Metadata> {
  const padded = (size: number): number => Math.ceil(size / 4) * 4;
  const notes = section.content();
  for (let at = 0; at + NOTE_HEADER_BYTES <= notes.size;) {
    const header = notes.read(at, NOTE_HEADER_BYTES, 'a note');
    const contentAt = at + NOTE_HEADER_BYTES + padded(header.readUInt32LE(0));
    const content = notes.part(contentAt, header.readUInt32LE(4), 'a note');
    at = contentAt + padded(content.size);
    if (header.readUInt32LE(8) === METADATA_NOTE) yield messagePackIn(content, 'the metadata');
  }
}

function kernelOf(symbol: ElfSymbol, metadata: Metadata = {}): StoredKernel {
  const figure = (key: string): number | undefined => {
    const value = metadata[key];
    return typeof value === 'number' ? value : undefined;
  };
  // Version 2's amd_kernel_code_t has the same fields as the later descriptor, in other places.
  const inDescriptor = (offset: number, offsetInVersion2: number): number | undefined => {
    const at = symbol.type === VERSION_2_KERNEL ? offsetInVersion2 : offset;
    const bytes = symbol.peek(at + 4);
    return bytes.length === at + 4 ? bytes.readUInt32LE(at) : undefined;
  };
  return {
    mangledName: symbol.name.replace(DESCRIPTOR_SUFFIX, ''),
    staticLds: figure('.group_segment_fixed_size') ?? inDescriptor(0, 64),
    scratch: figure('.private_segment_fixed_size') ?? inDescriptor(4, 60),
    kernargSize: figure('.kernarg_segment_size') ?? inDescriptor(8, 72),
    vgprs: figure('.vgpr_count'),
    agprs: figure('.agpr_count'),
    sgprs: figure('.sgpr_count'),
  };
}

/** The notes of a code object, and what they say of each kernel, by its descriptor's symbol. */
export function metadataOf(sections: readonly Section[]): {
  notes: Metadata[];
  bySymbol: Map<unknown, Metadata>;
} {
  const notes = sections.filter(({ type }) => type === NOTES).flatMap((section) => [...metadataIn(section)]);
  const described = notes.flatMap((note) => note['amdhsa.kernels']).map(asMap);
  return { notes, bySymbol: new Map(described.map((kernel) => [kernel['.symbol'], kernel])) };
}

export function contentsOf(code: Region): Contents {
  const sections = sectionsOf(code);
  const { notes, bySymbol } = metadataOf(sections);
  const symbols = dynamicSymbolsOf(sections).filter(({ isDefined }) => isDefined);
  return {
    target: targetIn(notes[0]?.['amdhsa.target']) ?? targetInHeader(code),
    kernels: symbols
      .filter(({ name, type }) => DESCRIPTOR_SUFFIX.test(name) || type === VERSION_2_KERNEL)
      .map((symbol) => kernelOf(symbol, bySymbol.get(symbol.name))),
    symbols: symbols.map(({ name }) => name),
  };
}
