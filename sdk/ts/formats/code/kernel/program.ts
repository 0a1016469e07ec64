// Finds all the code that one kernel can reach, by following it from the entry: device functions may have no symbols.
import { asScratch } from '../isa/accesses.js';
import { Decoded, hex } from '../isa/decode.js';
import { NOP, Refusal } from '../isa/targets.js';
import { type AddressSum, addressSumAt } from './address-sums.js';
import type { Descriptor } from './descriptor.js';
import type { Executable } from './executable.js';

const MAX_INSTRUCTIONS = 2 ** 21;
const KERNEL_ALIGNMENT = 256;
/** Compilers pass the return address in s[30:31]. */
const LINK = 30;

/** It is entered only at its start, and all its instructions run with the same lanes. */
export interface Block {
  readonly index: number;
  readonly instructions: Decoded[];
}

/** Where `s_setpc_b64` or `s_swappc_b64` goes: to that address for sure, back to a caller, or it is not known. */
export type Destination = number | 'return' | 'unknown';

export class Program {
  /** By address. */
  readonly instructions: readonly Decoded[];
  readonly blocks: Block[] = [];
  /** By the address of the first instruction. */
  readonly blockAt = new Map<number, Block>();
  /** Where a jump to an unknown destination may go. */
  readonly candidates = new Set<number>();
  /** Instructions that are followed by no more of their function's code, as a call that is not meant to return. */
  readonly deadEnds = new Set<Decoded>();
  /** For instructions that run while CDNA indexes its vector registers: the operands that this applies to. */
  readonly indexing = new Map<Decoded, number>();
  hasCalls = false;
  hasMatrices = false;
  usesM0 = false;
  sgprEnd: number;

  private readonly found = new Map<number, Decoded>();
  private readonly leaders = new Set<number>();
  private readonly pending: number[] = [];
  /** By their end. */
  private readonly sums = new Map<number, AddressSum>();
  private readonly computedJumps: Decoded[] = [];
  private linkHoldsSums = false;

  constructor(
    readonly code: Executable,
    readonly descriptor: Descriptor,
  ) {
    this.sgprEnd = descriptor.initialSgprs().end;
    if (!code.isCode(descriptor.start)) throw new Refusal('it does not start in its code');
    this.reach(descriptor.start);
    while (this.pending.length > 0) {
      for (let address; (address = this.pending.pop()) !== undefined;) this.follow(address);
      this.followComputedJumps();
    }
    this.instructions = [...this.found.values()].sort((a, b) => a.address - b.address);
    this.formBlocks();
    if (!code.isa.hasArchitectedScratch) this.findScratchAccesses();
  }

  destinationOf(jump: Decoded): Destination {
    const sum = this.sums.get(jump.address);
    if (sum?.register === jump.source && this.code.isCode(sum.value)) {
      let isSure = true;
      for (let address = sum.from + 4; address <= sum.end; address += 4)
        isSure &&= !this.leaders.has(address);
      if (isSure) return sum.value;
    }
    const returns = jump.flow === 'setpc' && jump.source === LINK && this.hasCalls && !this.linkHoldsSums;
    return returns ? 'return' : 'unknown';
  }

  hasUnknownJumps(): boolean {
    return this.computedJumps.some((jump) => this.destinationOf(jump) === 'unknown');
  }

  private reach(address: number): void {
    if (this.leaders.has(address)) return;
    this.leaders.add(address);
    this.pending.push(address);
  }

  private follow(from: number): void {
    for (let address = from; !this.found.has(address);) {
      if (this.found.size === MAX_INSTRUCTIONS)
        throw new Refusal(`it has more than ${MAX_INSTRUCTIONS} instructions`);
      const instruction = new Decoded(this.code, address);
      const { flow } = instruction;
      this.found.set(address, instruction);
      if (flow) this.noteFlow(instruction);
      if (flow === 'branch' || flow === 'setpc' || flow === 'end') return;
      if (this.isDeadEnd(instruction)) return void this.deadEnds.add(instruction);
      // Lanes leave and rejoin where EXEC is written, so a block ends there too.
      if ((flow && flow !== 'getpc') || instruction.writesExec) return this.reach(instruction.end);
      address = instruction.end;
    }
  }

  private noteFlow(instruction: Decoded): void {
    const { flow } = instruction;
    if (flow === 'call' || flow === 'swappc') this.hasCalls = true;
    if (flow === 'setpc' || flow === 'swappc') this.computedJumps.push(instruction);
    if (flow === 'branch' || flow === 'conditional' || flow === 'call') this.reach(instruction.target);
    if (flow !== 'getpc') return;
    const sum = addressSumAt(this.code, instruction);
    if (sum) this.sums.set(sum.end, sum);
    if (instruction.destination === LINK) this.linkHoldsSums = true;
  }

  private isDeadEnd({ end, first, flow, mark }: Decoded): boolean {
    if (first !== NOP && mark !== 'trap' && flow !== 'call' && flow !== 'swappc') return false;
    // Linkers fill the gaps between functions with zeros, which are no instruction.
    if (!this.code.isCode(end) || this.code.wordAt(end) === 0) return true;
    return end % KERNEL_ALIGNMENT === 0 && this.code.isKernelEntry(end);
  }

  /** This only finds code. The copy compares each unknown destination with the candidates when it gets there. */
  private followComputedJumps(): void {
    for (const jump of this.computedJumps) {
      const destination = this.destinationOf(jump);
      if (typeof destination === 'number') this.reach(destination);
    }
    if (!this.hasUnknownJumps()) return;
    const sums = [...this.sums.values()].map(({ value }) => value).filter((value) => this.code.isCode(value));
    for (const address of [...sums, ...this.code.functionsPointedTo()]) {
      this.candidates.add(address);
      this.reach(address);
    }
  }

  private formBlocks(): void {
    let block: Block | undefined;
    let end = 0;
    let indexed: number | undefined;
    for (const instruction of this.instructions) {
      const { address, mark } = instruction;
      if (address < end) throw new Refusal(`it jumps into the middle of an instruction, at ${hex(address)}`);
      end = instruction.end;
      if (!block || this.leaders.has(address)) {
        if (indexed !== undefined)
          throw new Refusal(`it branches while it indexes its registers, at ${hex(address)}`);
        this.blocks.push((block = { index: this.blocks.length, instructions: [] }));
        this.blockAt.set(address, block);
      }
      block.instructions.push(instruction);
      if (indexed !== undefined) this.indexing.set(instruction, indexed);
      indexed = indexingAfter(instruction, indexed);
      this.sgprEnd = Math.max(this.sgprEnd, instruction.sgprEnd);
      this.usesM0 ||= instruction.usesM0;
      this.hasMatrices ||= mark === 'matrix';
    }
  }

  /** The kernel adds its wave's offset to the descriptor, wherever it keeps that. Callees find it in s[0:3]. */
  private findScratchAccesses(): void {
    const { places } = this.descriptor.initialSgprs();
    const waveOffset = places.get('hasScratch')?.first;
    if (waveOffset === undefined || !places.has('scratchBuffer')) return;
    const isSetUp = ({ first, source, destination }: Decoded): boolean =>
      first >>> 23 === 0x100 &&
      ((first >>> 8) & 255) === waveOffset &&
      source === destination &&
      source % 4 === 0;
    const setUp = this.blockAt.get(this.descriptor.start)?.instructions.find(isSetUp);
    if (!setUp) return;
    const descriptors = this.hasCalls ? [setUp.destination, 0] : [setUp.destination];
    for (const instruction of this.instructions)
      instruction.access &&= asScratch(instruction.access, descriptors);
  }
}

/** The operands that are indexed once the instruction has run, if indexing is on. */
export function indexingAfter({ mark, first }: Decoded, before: number | undefined): number | undefined {
  if (mark === 'indexOn') return (first >>> 8) & 15;
  if (mark === 'indexMode' && before !== undefined) return first & 15;
  return mark === 'indexOff' ? undefined : before;
}
