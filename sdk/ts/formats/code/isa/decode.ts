// Reads of an instruction what the rewriter must know: its size, where it goes, and which registers it may use.
import {
  bufferAccess,
  type DecodedAccess,
  flatAccess,
  ldsAccess,
  type Reach,
  scalarAccess,
} from './accesses.js';
import { EXEC, type Format, type Isa, LITERAL, Refusal } from './targets.js';

/** The first five are those that the `SQ_INSTS_` counters count. */
export type Unit = 'valu' | 'salu' | 'smem' | 'flat' | 'lds' | 'buffer' | 'image' | 'control';
export type Flow = 'branch' | 'conditional' | 'call' | 'getpc' | 'setpc' | 'swappc' | 'end';
export type Mark = 'matrix' | 'trap' | 'indexOn' | 'indexMode' | 'indexOff' | 'dropped';

export interface Code {
  readonly isa: Isa;
  /** Throws a Refusal if there is no code at the address. */
  wordAt(address: number): number;
}

export const hex = (value: number): string => `0x${value.toString(16)}`;

const SDWA = 249;
const RDNA_CLAUSE = 5;
const RDNA_FREE_VGPRS = 0xbfb60003;
const CDNA_MARKS: Partial<Record<number, Mark>> = { 28: 'indexOff', 29: 'indexMode' };

export class Decoded {
  /** In words. */
  length = 1;
  readonly first: number;
  second = 0;
  third = 0;
  unit: Unit = 'control';
  flow: Flow | undefined = undefined;
  /** The address that a branch or `s_call_b64` goes to. */
  target = -1;
  writesExec = false;
  access: DecodedAccess | undefined = undefined;
  mark: Mark | undefined = undefined;
  /** It uses no numbered scalar register from this one on. Operands' widths are not known, so it may be one too high. */
  sgprEnd = 0;
  usesM0 = false;

  /** Throws a Refusal if the bytes are no instruction that hipx knows. */
  constructor(
    code: Code,
    readonly address: number,
  ) {
    const { isa } = code;
    const word = (this.first = code.wordAt(address));
    if (word >>> 31 === 0) this.readShortVector(code);
    else if (word >>> 30 === 2) this.readScalar(isa);
    else this.readLong(code);
    if (this.length > 1) this.second = code.wordAt(address + 4);
    if (this.length > 2) this.third = code.wordAt(address + 8);
  }

  get end(): number {
    return this.address + 4 * this.length;
  }

  get words(): number[] {
    return [this.first, this.second, this.third].slice(0, this.length);
  }

  /** The fields of a scalar instruction. */
  get destination(): number {
    return (this.first >>> 16) & 127;
  }

  get source(): number {
    return this.first & 255;
  }

  private refuse(): never {
    const word = this.first.toString(16).padStart(8, '0');
    throw new Refusal(`it has an instruction that hipx does not know, 0x${word} at ${hex(this.address)}`);
  }

  private require(isa: Isa, format: Format, opcode: number): void {
    if (!isa.known[format][opcode]) this.refuse();
  }

  /** A pair starts at an even register. */
  private use(isa: Isa, operand: number, count = 2 - (operand & 1)): void {
    if (operand < isa.sgprLimit) this.sgprEnd = Math.max(this.sgprEnd, operand + count);
    else if (operand === isa.m0) this.usesM0 = true;
  }

  private write(isa: Isa, operand: number): void {
    this.use(isa, operand);
    if (operand === EXEC || operand === EXEC + 1) this.writesExec = true;
  }

  private readScalarSource(isa: Isa, operand: number): void {
    this.use(isa, operand);
    if (operand === LITERAL) this.length = 2;
  }

  private jump(flow: Flow): void {
    this.flow = flow;
    this.target = this.address + 4 + ((this.first << 16) >> 14);
  }

  private readScalar(isa: Isa): void {
    const { first: word, destination: field } = this;
    if (word >>> 23 === 0x17f) return this.readControl(isa, field);
    this.unit = 'salu';
    if (word >>> 23 === 0x17d) return this.readOneSource(isa, (word >>> 8) & 255);
    if (word >>> 23 !== 0x17e && word >>> 28 === 0xb) return this.readImmediate(isa, (word >>> 23) & 31);
    this.readScalarSource(isa, word & 255);
    if (word >>> 23 === 0x17e) {
      this.require(isa, 'sopc', field);
      if (!isa.isRdna && field === 17) return void ([this.mark, this.usesM0] = ['indexOn', true]);
    } else {
      this.require(isa, 'sop2', (word >>> 23) & 127);
      this.write(isa, field);
    }
    this.readScalarSource(isa, (word >>> 8) & 255);
  }

  private readControl(isa: Isa, opcode: number): void {
    this.require(isa, 'sopp', opcode);
    if (opcode === isa.op.branch) this.jump('branch');
    else if (isa.conditionalBranches[opcode]) this.jump('conditional');
    else if (isa.endings[opcode]) this.flow = 'end';
    else if (opcode === isa.op.trap) this.mark = 'trap';
    else if (!isa.isRdna) this.mark = CDNA_MARKS[opcode];
    // A clause may hold no probe, and an exit probe needs the registers. Both are only hints.
    else if (opcode === RDNA_CLAUSE || this.first === RDNA_FREE_VGPRS) this.mark = 'dropped';
  }

  private readOneSource(isa: Isa, opcode: number): void {
    this.require(isa, 'sop1', opcode);
    if (opcode !== isa.op.setpc) this.write(isa, this.destination);
    // The source of s_sendmsg_rtn is the number of a message.
    if (isa.isRdna && opcode >= 76) return void (this.unit = 'smem');
    if (opcode === isa.op.getpc) return void (this.flow = 'getpc');
    this.readScalarSource(isa, this.source);
    if (opcode === isa.op.setpc) this.flow = 'setpc';
    if (opcode === isa.op.swappc) this.flow = 'swappc';
    if (isa.execWriters[opcode]) this.writesExec = true;
    if (isa.scalarIndexers[opcode]) [this.sgprEnd, this.usesM0] = [isa.sgprLimit, true];
  }

  private readImmediate(isa: Isa, opcode: number): void {
    this.require(isa, 'sopk', opcode);
    if (opcode === isa.op.setregLiteral) return void (this.length = 2);
    if (isa.isRdna && (opcode === 1 || opcode >= 24)) this.unit = 'control';
    if (opcode === isa.op.call) this.jump('call');
    this.write(isa, this.destination);
  }

  private readShortVector(code: Code): void {
    const { isa } = code;
    const word = this.first;
    const [format, source] = [word >>> 25, word & 511];
    this.unit = 'valu';
    this.use(isa, source);
    if (isa.extended[source]) this.length = 2;
    if (format === 0x3e) {
      this.require(isa, 'vopc', (word >>> 17) & 255);
      this.writesExec = isa.execComparisons[(word >>> 17) & 255] === 1;
    } else if (format === 0x3f) {
      this.require(isa, 'vop1', (word >>> 9) & 255);
      if (this.length > 1 && isa.withoutSource[(word >>> 9) & 255]) this.refuse();
      if (((word >>> 9) & 255) === 2) this.write(isa, (word >>> 17) & 255); // v_readfirstlane_b32
    } else {
      this.require(isa, 'vop2', format);
      if (isa.withLiteral[format]) this.length = 2;
    }
    if (isa.isRdna || source !== SDWA) return;
    const selection = code.wordAt(this.address + 4);
    if (selection & 0x800000) this.use(isa, selection & 255);
    if (selection >>> 31 && format !== 0x3f) this.use(isa, (word >>> 9) & 255);
    if (format === 0x3e && selection & 0x8000) this.write(isa, (selection >>> 8) & 127);
  }

  private readLongVector(isa: Isa, second: number, isPacked: boolean): void {
    const word = this.first;
    const opcode = (word >>> 16) & (isPacked ? 127 : 1023);
    this.unit = 'valu';
    this.require(isa, isPacked ? 'vop3p' : 'vop3', opcode);
    for (let shift = 0; shift < 27; shift += 9) {
      const source = (second >>> shift) & 511;
      this.use(isa, source);
      if (isa.isRdna && (shift === 0 ? isa.extended[source] : source === LITERAL)) this.length = 3;
    }
    if (isPacked) return void (this.mark = isa.matrices[opcode] ? 'matrix' : undefined);
    if (isa.execComparisons[opcode]) this.writesExec = true;
    if (isa.scalarResults[opcode]) this.write(isa, word & 255);
    if (isa.carryResults[opcode]) this.write(isa, (word >>> 8) & 127);
  }

  private readDual(isa: Isa, second: number): void {
    const [x, y] = [(this.first >>> 22) & 15, (this.first >>> 17) & 31];
    if (x > 13 || y === 14 || y === 15 || y > 18) this.refuse();
    this.unit = 'valu';
    for (const source of [this.first & 511, second & 511]) {
      this.use(isa, source);
      if (source === LITERAL) this.length = 3;
    }
    if (x === 1 || x === 2 || y === 1 || y === 2) this.length = 3;
  }

  private readMemory(isa: Isa, unit: Unit, reach: Reach): void {
    if (reach === undefined) this.refuse();
    this.unit = reach === 'control' || reach === 'image' ? reach : unit;
    if (typeof reach !== 'object') return;
    this.access = reach;
    for (const { operands } of reach.pieces) for (const operand of operands) this.use(isa, operand, 1);
  }

  private readLong(code: Code): void {
    const { isa } = code;
    const [word, second] = [this.first, code.wordAt(this.address + 4)];
    const format = word >>> 26;
    this.length = 2;
    if (isa.isRdna ? word >>> 24 === 0xcc : word >>> 23 === 0x1a7)
      return this.readLongVector(isa, second, true);
    if (format === (isa.isRdna ? 0x35 : 0x34)) return this.readLongVector(isa, second, false);
    if (format === 0x32 && isa.isRdna) return this.readDual(isa, second);
    if (format === 0x37) return this.readMemory(isa, 'flat', flatAccess(isa, word, second));
    if (format === 0x36) return this.readMemory(isa, 'lds', ldsAccess(isa, word, second));
    if (format === (isa.isRdna ? 0x3d : 0x30)) {
      this.readMemory(isa, 'smem', scalarAccess(isa, word, second));
      const data = (word >>> 6) & 127;
      // An atomic that compares has twice its size in registers, and a buffer's descriptor has four.
      this.use(isa, data, Math.max(4, (this.access?.pieces[0].bytes ?? 0) / 4));
      return this.use(isa, 2 * (word & 63), word & 1 ? 2 : 4);
    }
    if (format === 0x38) this.readMemory(isa, 'buffer', bufferAccess(isa, word, second));
    else if (format === 0x3a || (format === 0x3c && isa.name !== 'gfx942')) this.unit = 'image';
    else this.refuse();
    if (this.unit !== 'image') return;
    // An image has descriptors of up to eight registers, and on RDNA it may have a word of further addresses.
    this.sgprEnd = isa.sgprLimit;
    this.usesM0 = true;
    if (isa.isRdna && format === 0x3c) this.length += word & 1;
  }
}
