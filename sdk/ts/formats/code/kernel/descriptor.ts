// The 64 bytes that tell the GPU how to start a kernel, and how many of its waves fit on a compute unit.
import type { Isa } from '../isa/targets.js';

export const DESCRIPTOR_BYTES = 64;
export const MAX_BLOCK_SIZE = 1024;

export const roundUp = (value: number, unit: number): number => Math.ceil(value / unit) * unit;

/** Each has the offset of its 32-bit word, its lowest bit, and its width. */
const FIELDS = {
  lds: [0, 0, 32],
  scratch: [4, 0, 32],
  accumulatorOffset: [44, 0, 6], // CDNA
  sharedVgprs: [44, 0, 4], // RDNA
  prefetchSize: [44, 4, 6], // RDNA
  vgprBlocks: [48, 0, 6],
  sgprBlocks: [48, 6, 4],
  usesWholeProcessor: [48, 29, 1], // RDNA: a block is spread over two compute units
  hasScratch: [52, 0, 1],
  userSgprs: [52, 1, 5],
  blockX: [52, 7, 1],
  blockY: [52, 8, 1],
  blockZ: [52, 9, 1],
  blockInfo: [52, 10, 1],
  threadAxes: [52, 11, 2],
  scratchBuffer: [56, 0, 1],
  packet: [56, 1, 1],
  queue: [56, 2, 1],
  arguments: [56, 3, 1],
  dispatchId: [56, 4, 1],
  flatScratch: [56, 5, 1],
  scratchSize: [56, 6, 1],
  hasNarrowWaves: [56, 10, 1],
  hasDynamicStack: [56, 11, 1],
  preloadedWords: [56, 16, 7],
  firstPreloadedWord: [56, 23, 9],
} as const;
export type Field = keyof typeof FIELDS;

/** What a wave may find in its first scalar registers, in their order, with how many each takes. */
const USER_SGPRS = {
  scratchBuffer: 4,
  packet: 2,
  queue: 2,
  arguments: 2,
  dispatchId: 2,
  flatScratch: 2,
  scratchSize: 1,
};
const SYSTEM_SGPRS = ['blockX', 'blockY', 'blockZ', 'blockInfo', 'hasScratch'] as const;

export interface InitialSgprs {
  /** With `hasScratch`, gfx90a gives the wave's offset into scratch. */
  readonly places: ReadonlyMap<Field, { readonly first: number; readonly count: number }>;
  /** Preloaded arguments start here. */
  readonly userEnd: number;
  readonly end: number;
}

/** VCC, XNACK_MASK and FLAT_SCRATCH, which CDNA keeps above the numbered registers. */
const SPECIAL_SGPRS = 6;
/** A kernel that preloads arguments starts with code for firmware that cannot. */
const PRELOADING_PROLOGUE_BYTES = 256;

export class Descriptor {
  readonly bytes: Buffer;
  /** The address of the first instruction, and of the first one that runs when the arguments are in place. */
  readonly entry: number;
  readonly start: number;

  constructor(
    readonly isa: Isa,
    bytes: Buffer,
    readonly address: number,
  ) {
    this.bytes = Buffer.from(bytes);
    this.entry = address + Number(bytes.readBigInt64LE(16));
    this.start = this.entry + (this.get('preloadedWords') > 0 ? PRELOADING_PROLOGUE_BYTES : 0);
  }

  copy(): Descriptor {
    return new Descriptor(this.isa, this.bytes, this.address);
  }

  get(field: Field): number {
    const [offset, shift, width] = FIELDS[field];
    return (this.bytes.readUInt32LE(offset) >>> shift) % 2 ** width;
  }

  set(field: Field, value: number): void {
    const [offset, shift] = FIELDS[field];
    this.bytes.writeUInt32LE(
      this.bytes.readUInt32LE(offset) + (value - this.get(field)) * 2 ** shift,
      offset,
    );
  }

  get lanes(): number {
    return this.isa.isRdna && this.get('hasNarrowWaves') ? 32 : 64;
  }

  /** On CDNA the accumulation registers follow the vector registers, in one file. */
  get vgprs(): number {
    return this.isa.isRdna ? this.allVgprs : Math.min(this.allVgprs, 4 * (this.get('accumulatorOffset') + 1));
  }

  get agprs(): number {
    return this.allVgprs - this.vgprs;
  }

  /** The numbers of accumulation registers count from their own start, so no instruction changes with this. */
  setVgprs(vgprs: number, agprs: number): void {
    if (!this.isa.isRdna) this.set('accumulatorOffset', roundUp(vgprs, 4) / 4 - 1);
    this.set('vgprBlocks', Math.ceil((roundUp(vgprs, 4) + agprs) / this.vgprGranule) - 1);
  }

  /** On RDNA every wave has them all. */
  requireSgprs(count: number): void {
    if (this.isa.isRdna) return;
    this.set('sgprBlocks', Math.max(this.get('sgprBlocks'), Math.ceil((count + SPECIAL_SGPRS) / 8) - 1));
  }

  initialSgprs(): InitialSgprs {
    const places = new Map<Field, { first: number; count: number }>();
    let next = 0;
    const offer = (field: Field, count: number): void => {
      if (!this.get(field)) return;
      places.set(field, { first: next, count });
      next += count;
    };
    for (const [field, count] of Object.entries(USER_SGPRS)) offer(field as Field, count);
    const userEnd = next;
    next = this.get('userSgprs');
    for (const field of SYSTEM_SGPRS)
      if (field !== 'hasScratch' || !this.isa.hasArchitectedScratch) offer(field, 1);
    return { places, userEnd, end: Math.max(next, userEnd + this.get('preloadedWords')) };
  }

  /** How many blocks of this size the registers of 4 SIMDs can hold: a compute unit of CDNA, or two of RDNA. */
  blocksAtOnce(threads: number): number {
    const { isRdna } = this.isa;
    const [file, unit] = !isRdna ? [512, 8] : this.lanes === 32 ? [1536, 24] : [768, 12];
    const bySgprs = isRdna
      ? 16
      : Math.min(8, Math.floor(800 / roundUp(8 * (this.get('sgprBlocks') + 1), 16)));
    const wavesOfSimd = Math.min(bySgprs, Math.floor(file / roundUp(this.allVgprs, unit)));
    const simds = isRdna && !this.get('usesWholeProcessor') ? 2 : 4;
    return (4 / simds) * Math.floor((simds * wavesOfSimd) / Math.ceil(threads / this.lanes));
  }

  private get vgprGranule(): number {
    return this.isa.isRdna && this.lanes === 64 ? 4 : 8;
  }

  private get allVgprs(): number {
    return this.vgprGranule * (this.get('vgprBlocks') + 1);
  }
}
