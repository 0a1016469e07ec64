// Decides where probes get their vector registers, and makes the copy's descriptor.
import { Refusal } from '../isa/targets.js';
import { type Descriptor, MAX_BLOCK_SIZE, roundUp } from '../kernel/descriptor.js';
import type { Program } from '../kernel/program.js';

const MAX_VGPRS = 256;
const MAX_SCRATCH_OFFSET = 4096;

/** The window is added above the kernel's registers. Or it is borrowed from them, and they wait in slots meanwhile. */
export type Home = 'added' | 'agprs' | 'scratch';

export interface Room {
  readonly home: Home;
  /** The first added register, the first AGPR of the slots, or their offset in scratch. */
  readonly first: number;
  /** The slots in scratch cannot be reached without a scalar register that holds `first`. */
  readonly needsBase: boolean;
  readonly descriptor: Descriptor;
}

/** The copy is to run every block that the original can. `declared` is 0 if the kernel states no limit. */
function largestBlock(original: Descriptor, declared: number): number {
  let threads = Math.min(declared || MAX_BLOCK_SIZE, MAX_BLOCK_SIZE);
  while (threads > original.lanes && original.blocksAtOnce(threads) === 0) threads -= original.lanes;
  return threads;
}

/** A borrowed window needs `extraSlots` more than it has registers. */
export function findRoom(
  program: Pick<Program, 'descriptor' | 'usesM0' | 'sgprEnd'>,
  maxBlockSize: number,
  window: number,
  extraSlots: number,
): Room {
  const original = program.descriptor;
  const { isa, vgprs, agprs } = original;
  if (isa.isRdna && original.get('sharedVgprs') > 0) throw new Refusal('it has shared vector registers');
  const threads = largestBlock(original, maxBlockSize);
  const descriptor = original.copy();
  const fits = (vectors: number, accumulators: number, blockSize = threads): boolean => {
    if (vectors > MAX_VGPRS || accumulators > MAX_VGPRS) return false;
    descriptor.setVgprs(vectors, accumulators);
    return descriptor.blocksAtOnce(blockSize) > 0;
  };
  const slots = window + extraSlots;
  if (window === 0 || fits(vgprs + window, agprs))
    return { home: 'added', first: vgprs, needsBase: false, descriptor };
  if (!isa.isRdna && fits(vgprs, agprs + slots))
    return { home: 'agprs', first: agprs, needsBase: false, descriptor };

  const first = roundUp(original.get('scratch'), 4);
  const end = roundUp(first + 4 * slots, 16);
  const needsBase = !isa.hasArchitectedScratch || end > MAX_SCRATCH_OFFSET;
  const hasStack = original.get('hasDynamicStack') !== 0;
  if (hasStack || (needsBase && program.usesM0 && program.sgprEnd >= isa.sgprLimit)) {
    // The stack may grow over any slot, or no register is left to reach them with. So only smaller blocks can run, as
    // most do.
    if (fits(vgprs + window, agprs, 1)) return { home: 'added', first: vgprs, needsBase: false, descriptor };
    throw new Refusal(
      hasStack
        ? 'it has no registers to spare, and a stack whose size is not known'
        : 'it has no register of any kind to spare, not even M0',
    );
  }
  descriptor.setVgprs(vgprs, agprs);
  descriptor.set('scratch', end);
  descriptor.set('hasScratch', 1);
  if (!isa.hasArchitectedScratch) descriptor.set('flatScratch', 1);
  return { home: 'scratch', first, needsBase, descriptor };
}
