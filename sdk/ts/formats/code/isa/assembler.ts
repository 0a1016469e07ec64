// Writes the few instructions that the rewriter adds.
import { Layout, type Label } from './layout.js';
import { AGPR, EXEC, type Isa, LITERAL, MINUS_ONE, NOP, VGPR, ZERO } from './targets.js';

/** An operand's code, or a 32-bit constant. */
export type Source = number | { readonly value: number };

export const low = (value: bigint): number => Number(value & 0xffffffffn);
export const high = (value: bigint): number => Number((value >> 32n) & 0xffffffffn);

const COMPARISONS = { equal: 6, notEqual: 7, atLeast: 9, atMost: 11 };
const CODE_END = 0xbf9f0000;

/** The code of a constant that needs no word of its own, or else LITERAL. */
function codeOf(source: Source): number {
  if (typeof source === 'number') return source;
  const value = source.value | 0;
  return value >= 0 && value <= 64
    ? ZERO + value
    : value < 0 && value >= -16
      ? MINUS_ONE - 1 - value
      : LITERAL;
}

/** Vector registers are given by number, except as sources. */
export class Assembler extends Layout {
  constructor(
    readonly isa: Isa,
    readonly lanes: number,
  ) {
    super(NOP | (isa.op.branch << 16), isa.isRdna ? CODE_END : NOP);
  }

  nop(): void {
    this.add(NOP);
  }

  /** Ends every hazard between the instructions before and after it, but for those of CDNA's matrix instructions. */
  settle(): void {
    this.add(this.isa.isRdna ? 0xbf880000 : NOP | 4);
  }

  /** The longest of those hazards lasts 19 wait states. */
  settleMatrices(): void {
    if (this.isa.isRdna) return this.settle();
    for (const more of [7, 7, 4]) this.add(NOP | more);
  }

  waitForLoads(): void {
    this.add(this.isa.isRdna ? 0xbf890000 : 0xbf8c0000);
  }

  waitForScalarLoads(): void {
    this.add(this.isa.isRdna ? 0xbf89fc07 : 0xbf8cc07f);
  }

  control(name: 'trap' | 'end', immediate = 0): void {
    this.add(NOP | (this.isa.op[name] << 16) | immediate);
  }

  branch(name: 'branch' | 'scc0' | 'scc1' | 'execz', label: Label): void {
    this.addBranch(NOP | (this.isa.op[name] << 16), label);
  }

  call(link: number, label: Label): void {
    this.addBranch(0xb0000000 | (this.isa.op.call << 23) | (link << 16), label);
  }

  returnTo(link: number): void {
    this.scalarOne(this.isa.op.setpc, 0, link);
  }

  /** Emits the code twice, for each value of SCC, so that it may change SCC and still know it. */
  byScc(emit: (scc: number) => void): void {
    const [isSet, done] = [this.label(), this.label()];
    this.branch('scc1', isSet);
    emit(0);
    this.branch('branch', done);
    this.place(isSet);
    emit(1);
    this.place(done);
  }

  setScc(source: Source): void {
    this.compare('notEqual', ZERO, source);
  }

  compare(how: keyof typeof COMPARISONS, register: number, source: Source): void {
    this.withSource(0xbf000000 | (COMPARISONS[how] << 16) | register, source, 8);
  }

  moveScalar(to: number, source: Source): void {
    this.scalarOne(0, to, source);
  }

  /** A bit for each lane: one register or two. */
  moveMask(to: number, source: Source): void {
    this.scalarOne(this.lanes === 64 ? 1 : 0, to, source);
  }

  /** Changes SCC. */
  invertExec(): void {
    this.scalarOne(this.isa.op.not64 - (this.lanes === 64 ? 0 : 1), EXEC, EXEC);
  }

  /** Adds a 32-bit register to a pair. Changes SCC. */
  addToPair(to: number, pair: number, addend: number): void {
    this.add(0x80000000 | (to << 16) | (addend << 8) | pair);
    this.add(0x82000000 | ((to + 1) << 16) | (ZERO << 8) | (pair + 1));
  }

  loadScalar(to: number, base: number, offset: number): void {
    this.add((this.isa.isRdna ? 0xf4000000 : 0xc0020000) | (to << 6) | (base >> 1));
    this.add((this.isa.isRdna ? 124 << 25 : 0) | offset);
  }

  /** Turns CDNA's indexing of vector registers off, and on again with the index that M0 still holds. */
  setIndexing(operands: number | undefined): void {
    this.add(operands === undefined ? NOP | (28 << 16) : 0xbf110000 | (operands << 8) | this.isa.m0);
  }

  move(to: number, source: Source): void {
    if (typeof source !== 'number' || source < AGPR) return this.withSource(0x7e000200 | (to << 17), source);
    this.add(0xd3d84000 | to);
    this.add(0x18000000 | (VGPR + source - AGPR));
  }

  moveToAgpr(to: number, from: number): void {
    this.add(0xd3d94000 | to);
    this.add(0x18000000 | (VGPR + from));
  }

  keepBits(register: number, mask: number): void {
    this.withSource((this.isa.op.and << 25) | (register << 17) | (register << 9), { value: mask });
  }

  readFirstLane(to: number, from: number): void {
    this.add(0x7e000400 | (to << 17) | (VGPR + from));
  }

  /** These two work whatever EXEC is. */
  readLane(to: number, from: number, lane: number): void {
    this.vectorThree(this.isa.op.readlane, to, VGPR + from, ZERO + lane);
  }

  writeLane(to: number, lane: number, from: number): void {
    this.vectorThree(this.isa.op.writelane, to, from, ZERO + lane);
  }

  countLanes(to: number, mask: number): void {
    this.vectorThree(this.isa.op.countBits, to, mask, ZERO);
    if (this.lanes === 64) this.vectorThree(this.isa.op.countBits, to, mask + 1, VGPR + to);
  }

  /** The mask of the active lanes in which the register is not 0. */
  testLanes(mask: number, register: number, toZero: 'equal' | 'notEqual' = 'notEqual'): void {
    this.vectorThree(this.isa.op[toZero], mask, ZERO, VGPR + register);
  }

  atomicAdd64(address: number, data: number, offset: number): void {
    this.flat(this.isa.op.atomicAdd64, 2, offset, address | (data << 8), undefined);
  }

  /** `base` is a scalar register that is added to the offset. */
  storeScratch(register: number, base: number | undefined, offset: number): void {
    this.flat(this.isa.op.store, 1, offset, register << 8, base);
  }

  loadScratch(register: number, base: number | undefined, offset: number): void {
    this.flat(this.isa.op.load, 1, offset, register << 24, base);
  }

  private flat(
    opcode: number,
    segment: number,
    offset: number,
    registers: number,
    base: number | undefined,
  ): void {
    this.add(0xdc000000 | (opcode << 18) | (segment << (this.isa.isRdna ? 16 : 14)) | offset);
    this.add(registers | ((base ?? (this.isa.isRdna ? 124 : 127)) << 16));
  }

  private scalarOne(opcode: number, to: number, source: Source): void {
    this.withSource(0xbe800000 | (to << 16) | (opcode << 8), source);
  }

  private vectorThree(opcode: number, to: number, first: number, second: number): void {
    this.add((this.isa.isRdna ? 0xd4000000 : 0xd0000000) | (opcode << 16) | to);
    this.add(first | (second << 9));
  }

  private withSource(word: number, source: Source, shift = 0): void {
    const code = codeOf(source);
    this.add(word | (code << shift));
    if (typeof source !== 'number' && code === LITERAL) this.add(source.value);
  }
}
