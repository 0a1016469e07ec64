// Reads the code of a launched kernel out of the program's process.
import type { hipx_kernel_code } from '#generated/internal';

import { HipxError } from '../../base/error.js';
import { entryOf } from '../../base/group.js';
import { warn } from '../../base/messages.js';
import type { DebugSections } from '../../formats/code/dwarf/cursor.js';
import { debugSectionsOf, type SourceLine, SourceMap } from '../../formats/code/dwarf/source-map.js';
import { type Decoded, hex } from '../../formats/code/isa/decode.js';
import { type Isa, isaOf, Refusal } from '../../formats/code/isa/targets.js';
import { Executable } from '../../formats/code/kernel/executable.js';
import { type Origin, originsOf } from '../../formats/code/kernel/origins.js';
import { Program } from '../../formats/code/kernel/program.js';
import { Region } from '../../formats/code/region.js';
import { native } from '../../hooks/functions.js';
import { memory } from '../../hooks/memory.js';
import type { GpuUse } from './gpu-use.js';

/** The lines of one code object. They are read at once, since its process may end, and parsed when asked for. */
export class Lines {
  private sections: DebugSections | undefined;
  private map: SourceMap | undefined;
  private all: SourceLine[] | undefined;

  constructor(private readonly code: Executable) {
    this.sections = debugSectionsOf(code.sections);
  }

  at(address: number): SourceLine[] {
    return this.parsed()?.linesAt(address) ?? [];
  }

  withCode(): SourceLine[] {
    return (this.all ??= this.parsed()?.linesWithCode(this.code.codeStart, this.code.codeEnd) ?? []);
  }

  private parsed(): SourceMap | undefined {
    const { sections } = this;
    this.sections = undefined;
    try {
      return (this.map ??= sections && new SourceMap(sections));
    } catch (error) {
      if (!(error instanceof HipxError)) throw error;
      return void warn(`the instructions of a code object have no lines, since ${error.message}`);
    }
  }
}

export interface LaunchedCode {
  readonly program: Program;
  /** For each of the program's instructions. */
  readonly texts: readonly string[];
  /** Worked out when first asked for. */
  readonly origins: () => ReadonlyMap<Decoded, Origin>;
  readonly lines: Lines;
  readonly loadedAt: bigint;
  readonly loadedSize: bigint;
  readonly maxBlockSize: number;
}

const codeObjects = new WeakMap<GpuUse, Map<number, { code: Executable; lines: Lines }>>();

/** LLVM 21 cannot read CDNA's long form of v_cmpx unless it writes to EXEC alone. Its v_cmp differs in one bit. */
function plainComparison(isa: Isa, { first }: Decoded): number | undefined {
  const opcode = (first >>> 16) & 255;
  if (isa.isRdna || first >>> 24 !== 0xd0 || !isa.execComparisons[opcode]) return undefined;
  return first & ~((opcode < 32 ? 1 : 16) << 16);
}

/** ROCm's disassembler is also a second opinion on each instruction, and on its size. */
function disassemble({ instructions, code: { isa } }: Program): string[] {
  const sizes = Uint8Array.from(instructions, ({ length }) => 4 * length);
  const words = new Uint32Array(3 * instructions.length);
  let at = 0;
  for (const instruction of instructions) {
    words[at] = plainComparison(isa, instruction) ?? instruction.first;
    words[at + 1] = instruction.second;
    words[at + 2] = instruction.third;
    at += instruction.length;
  }
  const text = native.hipx_disassemble(
    isa.name,
    new Uint8Array(words.buffer, 0, 4 * at),
    sizes,
    BigInt(sizes.length),
  );
  if (text === null)
    throw new Refusal(`ROCm's disassembler, libamd_comgr, is missing or does not know ${isa.name}`);
  const lines = text.split('\n');
  return instructions.map((instruction, index) => {
    const line = lines[index]?.trimEnd();
    if (!line)
      throw new Refusal(`ROCm's disassembler cannot read its instruction at ${hex(instruction.address)}`);
    return plainComparison(isa, instruction) === undefined ? line : line.replace('v_cmp', 'v_cmpx');
  });
}

/** Throws a HipxError with the reason if the kernel cannot be read. */
export function readLaunchedCode(gpu: GpuUse, found: hipx_kernel_code): LaunchedCode {
  const isa = isaOf(gpu.device.architecture);
  if (found.byte_count === 0n) throw new Refusal('its code object was loaded before the tool');
  const known = codeObjects.get(gpu) ?? new Map<number, { code: Executable; lines: Lines }>();
  codeObjects.set(gpu, known);
  const { code, lines } = entryOf(known, found.serial, () => {
    const read = (offset: number, length: number): Buffer =>
      memory.read(found.bytes + BigInt(offset), length);
    const executable = new Executable(
      Region.ofReader(read, Number(found.byte_count), 'its code object'),
      isa,
    );
    return { code: executable, lines: new Lines(executable) };
  });
  const program = new Program(code, code.descriptorAt(Number(found.kernel_object - found.load_address)));
  const { load_address: loadedAt, load_size: loadedSize, max_block_size: maxBlockSize } = found;
  const texts = disassemble(program);
  let origins: ReadonlyMap<Decoded, Origin> | undefined;
  return {
    program,
    texts,
    origins: () => (origins ??= originsOf(program, texts)),
    lines,
    loadedAt,
    loadedSize,
    maxBlockSize,
  };
}
