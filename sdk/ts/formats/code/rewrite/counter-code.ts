// The code by which a block counts itself: one lane adds to 64-bit counters in memory. It needs neither SCC nor VCC.
import { type Assembler, high, low } from '../isa/assembler.js';
import { EXEC, ONE, ZERO } from '../isa/targets.js';
import { VECTOR_STEP } from './plan.js';
import type { Workspace } from './workspace.js';

/** Pairs of vector registers: an address, the number of lanes, and the number 1. */
const [POINTER, LANES, WAVE] = [0, 2, 4];
export const COUNTER_VECTORS = 6;
const PAIR_BYTES = 16;
/** An instruction's own offset reaches so many pairs of counters. */
const NEAR_SLOTS = 256;

export class CounterCode {
  constructor(
    private readonly out: Assembler,
    private readonly workspace: Workspace,
    private readonly address: bigint,
    /** The first of the added registers that are for counting alone. Undefined where registers are borrowed. */
    private readonly own: number | undefined,
  ) {}

  /** Added registers get their constants once. The first lane is active when a wave starts. */
  prepare(): void {
    if (this.own !== undefined) this.setConstants(this.own, 0, true, true);
  }

  /** Adds 1 to the first counter of a pair, or the number of active lanes to the second, or both. */
  count(slot: number, waves: boolean, lanes: boolean): void {
    const { out, own } = this;
    const need = { vectors: VECTOR_STEP + COUNTER_VECTORS, scalars: 2, state: false };
    this.workspace.use(need, [], ({ vector, scalar: saved }) => {
      const first = own ?? vector + VECTOR_STEP;
      const isNear = own !== undefined && slot < NEAR_SLOTS;
      const offset = isNear ? PAIR_BYTES * slot : 0;
      out.moveMask(saved, EXEC);
      out.moveMask(EXEC, ONE);
      if (!isNear) this.setConstants(first, slot, waves && own === undefined, lanes && own === undefined);
      if (lanes) out.countLanes(first + LANES, saved);
      if (lanes) out.atomicAdd64(first + POINTER, first + LANES, offset + PAIR_BYTES / 2);
      if (waves) out.atomicAdd64(first + POINTER, first + WAVE, offset);
      if (!isNear && own !== undefined) this.setConstants(first, 0, false, false);
      out.moveMask(EXEC, saved);
    });
  }

  private setConstants(first: number, slot: number, forWaves: boolean, forLanes: boolean): void {
    const { out } = this;
    const address = this.address + BigInt(PAIR_BYTES * slot);
    out.move(first + POINTER, { value: low(address) });
    out.move(first + POINTER + 1, { value: high(address) });
    if (forLanes) out.move(first + LANES + 1, ZERO);
    if (!forWaves) return;
    out.move(first + WAVE, ONE);
    out.move(first + WAVE + 1, ZERO);
  }
}
