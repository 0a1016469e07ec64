// Gives added code its windows of registers, and the program its own back. Registers above those that the kernel uses
// cost nothing. Borrowed scalars are parked in the lanes of a vector register, and borrowed vectors go to their slots.
import { entryOf } from '../../../base/group.js';
import type { Assembler } from '../isa/assembler.js';
import type { Label } from '../isa/layout.js';
import { AGPR, EXEC, MINUS_ONE, Refusal, VGPR, ZERO } from '../isa/targets.js';
import { roundUp } from '../kernel/descriptor.js';
import type { Program } from '../kernel/program.js';
import { SCALAR, SCALAR_STEP, VECTOR, VECTOR_STEP } from './plan.js';
import type { Room } from './room.js';

export interface Need {
  readonly vectors: number;
  readonly scalars: number;
  /** STATE and THREAD must be in the window. */
  readonly state: boolean;
  /** If the operands are only read, and at the start: how many of each window's first registers are changed by then. */
  readonly early?: { readonly vectors: number; readonly scalars: number };
}

export interface Window extends Need {
  /** The first register of each kind. */
  readonly vector: number;
  readonly scalar: number;
  readonly borrowsScalars: boolean;
}

/** STATE and THREAD have the first two slots, and those of a borrowed window follow. */
export const STATE_SLOTS = 2;
const SCC_LANE = 0;

/** The lowest window that holds none of `operands`, or else none in its first `early` registers. */
function windowBeside(
  operands: readonly number[],
  file: number,
  size: number,
  step: number,
  limit: number,
  early = size,
): number {
  for (const clear of [size, early]) {
    for (let first = 0; first + size <= limit; first += roundUp(clear, step)) {
      if (!operands.some((operand) => operand >= file + first && operand < file + first + clear))
        return first;
    }
  }
  throw new Refusal('it has no registers to spare, and too few to lend');
}

export class Workspace {
  readonly borrowsVectors: boolean;
  private readonly firstFreeScalar: number;
  /** Code that all sites with one window share, with how to write it. */
  private readonly routines = new Map<string, { label: Label; write: () => void }>();

  constructor(
    private readonly out: Assembler,
    private readonly program: Program,
    private readonly room: Room,
    /** Some sites change STATE. */
    private readonly savesState: boolean,
  ) {
    this.borrowsVectors = room.home !== 'added';
    this.firstFreeScalar = roundUp(program.sgprEnd, SCALAR_STEP);
  }

  /**
   * Runs `write` between the opening and the closing of a window. It must leave `operands` where they are, and call
   * `close` itself before any branch out.
   */
  use(need: Need, operands: readonly number[], write: (window: Window, close: () => void) => void): Window {
    const { out, room, program } = this;
    const { sgprLimit } = out.isa;
    const scalars = this.borrowsVectors ? Math.max(need.scalars, SCALAR.OWN) : need.scalars;
    const borrowsScalars = this.firstFreeScalar + scalars > sgprLimit;
    const window: Window = {
      vectors: need.vectors,
      scalars,
      state: need.state,
      vector: this.borrowsVectors
        ? windowBeside(
            operands,
            VGPR,
            need.vectors,
            VECTOR_STEP,
            program.descriptor.vgprs,
            need.early?.vectors,
          )
        : room.first,
      scalar: borrowsScalars
        ? windowBeside(operands, 0, scalars, SCALAR_STEP, sgprLimit, need.early?.scalars)
        : this.firstFreeScalar,
      borrowsScalars,
    };
    room.descriptor.requireSgprs(window.scalar + scalars);
    const borrows = this.borrowsVectors || borrowsScalars;
    if (borrows) this.open(window);
    const close = (): void => (borrows ? this.close(window) : undefined);
    write(window, close);
    close();
    return window;
  }

  /** Calls code that is written once, after the kernel's. It ends by returning to the window's LINK. */
  callRoutine(window: Window, key: string, write: () => void): void {
    const routine = entryOf(this.routines, key, () => ({ label: this.out.label(), write }));
    this.out.call(window.scalar + SCALAR.LINK, routine.label);
  }

  writeRoutines(): void {
    for (const { label, write } of this.routines.values()) {
      this.out.allowIsland();
      this.out.place(label);
      write();
    }
  }

  /** For the active lanes. `base` is a scalar register, which `setBase` has been given. */
  saveInSlot(slot: number, register: number, base: number): void {
    const { home, first, needsBase } = this.room;
    if (home === 'agprs') return this.out.moveToAgpr(first + slot, register);
    this.out.storeScratch(register, needsBase ? base : undefined, 4 * slot + (needsBase ? 0 : first));
  }

  setBase(base: number): void {
    if (this.room.needsBase) this.out.moveScalar(base, { value: this.room.first });
  }

  private loadFromSlot(slot: number, register: number, base: number): void {
    const { home, first, needsBase } = this.room;
    if (home === 'agprs') return this.out.move(register, AGPR + first + slot);
    this.out.loadScratch(register, needsBase ? base : undefined, 4 * slot + (needsBase ? 0 : first));
  }

  private awaitSlots(): void {
    if (this.room.home === 'scratch') this.out.waitForLoads();
    this.out.settle();
  }

  /** A load or a matrix instruction may still be about to write a register that is borrowed. */
  private open(window: Window): void {
    const { out } = this;
    if (this.borrowsVectors) out.waitForLoads();
    else out.waitForScalarLoads();
    if (this.borrowsVectors && this.program.hasMatrices) out.settleMatrices();
    else out.settle();
    if (this.borrowsVectors && window.borrowsScalars) {
      out.byScc((scc) => {
        this.inEveryLane(window, (base) =>
          this.saveInSlot(STATE_SLOTS + VECTOR.PARK, window.vector + VECTOR.PARK, base),
        );
        out.writeLane(window.vector + VECTOR.PARK, SCC_LANE, ZERO + scc);
      });
    }
    this.park(window, 0, 2);
    if (window.scalars > 2)
      this.callRoutine(window, `open ${keyOf(window)}`, () => this.writeOpening(window));
  }

  private close(window: Window): void {
    const { out } = this;
    if (window.scalars > 2)
      this.callRoutine(window, `close ${keyOf(window)}`, () => this.writeClosing(window));
    this.unpark(window, 0, 2);
    if (this.borrowsVectors && window.borrowsScalars) {
      out.byScc((scc) => {
        this.inEveryLane(window, (base) =>
          this.loadFromSlot(STATE_SLOTS + VECTOR.PARK, window.vector + VECTOR.PARK, base),
        );
        out.setScc(ZERO + scc);
      });
      this.awaitSlots();
    }
  }

  /**
   * With no register of either kind to start from, EXEC cannot be saved. So this does the active lanes, and then the
   * others. It changes SCC.
   */
  private inEveryLane({ scalar: base }: Window, write: (base: number) => void): void {
    const { out } = this;
    const spare = this.room.needsBase ? this.spareScalar() : undefined;
    if (spare !== undefined) out.moveScalar(spare, base);
    this.setBase(base);
    for (let half = 0; half < 2; half++) {
      write(base);
      out.invertExec();
    }
    if (spare !== undefined) out.moveScalar(base, spare);
    out.settle();
  }

  private spareScalar(): number {
    const { sgprLimit, m0 } = this.out.isa;
    if (!this.program.usesM0) return m0;
    this.room.descriptor.requireSgprs(sgprLimit);
    return sgprLimit - 1;
  }

  private writeOpening(window: Window): void {
    const { out } = this;
    const temporary = window.scalar + SCALAR.TEMPORARY;
    this.park(window, 2, SCALAR.OWN);
    if (this.borrowsVectors && window.borrowsScalars) {
      out.readLane(temporary, window.vector + VECTOR.PARK, SCC_LANE);
      out.settle();
      out.setScc(temporary);
    }
    this.moveVectors(window, (register, base) => {
      this.saveInSlot(STATE_SLOTS + register, window.vector + register, base);
      if (!window.state || (register !== VECTOR.STATE && register !== VECTOR.THREAD)) return;
      out.nop(); // After a page fault, adjacent accesses may be replayed together.
      this.loadFromSlot(register - VECTOR.STATE, window.vector + register, base);
    });
    this.park(window, SCALAR.OWN, window.scalars);
    out.returnTo(window.scalar + SCALAR.LINK);
  }

  private writeClosing(window: Window): void {
    this.out.settle();
    this.unpark(window, SCALAR.OWN, window.scalars);
    this.moveVectors(window, (register, base) => {
      if (window.state && this.savesState && register === VECTOR.STATE) {
        this.saveInSlot(0, window.vector + register, base);
        this.out.nop();
      }
      this.loadFromSlot(STATE_SLOTS + register, window.vector + register, base);
    });
    this.unpark(window, 2, SCALAR.OWN);
    this.out.returnTo(window.scalar + SCALAR.LINK);
  }

  /** Visits each borrowed vector register, in all lanes. PARK is left out if it is in use. */
  private moveVectors(window: Window, move: (register: number, base: number) => void): void {
    if (!this.borrowsVectors) return;
    const { out } = this;
    const [saved, base] = [window.scalar + SCALAR.EXEC, window.scalar + SCALAR.TEMPORARY];
    out.moveMask(saved, EXEC);
    out.moveMask(EXEC, MINUS_ONE);
    this.setBase(base);
    for (let register = window.borrowsScalars ? 1 : 0; register < window.vectors; register++)
      move(register, base);
    out.moveMask(EXEC, saved);
    this.awaitSlots();
  }

  private park(window: Window, from: number, end: number): void {
    this.forParked(window, from, end, (scalar, vector, lane) => this.out.writeLane(vector, lane, scalar));
  }

  private unpark(window: Window, from: number, end: number): void {
    this.forParked(window, from, end, (scalar, vector, lane) => this.out.readLane(scalar, vector, lane));
  }

  private forParked(
    window: Window,
    from: number,
    end: number,
    move: (scalar: number, vector: number, lane: number) => void,
  ): void {
    if (!window.borrowsScalars || from >= end) return;
    const { lanes } = this.out;
    for (let index = from; index < end; index++) {
      const place = SCC_LANE + 1 + index;
      move(
        window.scalar + index,
        window.vector + (place < lanes ? VECTOR.PARK : VECTOR.MORE_PARK),
        place % lanes,
      );
    }
    this.out.settle();
  }
}

function keyOf({ vector, vectors, scalar, scalars, state }: Window): string {
  return `${vector} ${vectors} ${scalar} ${scalars} ${state}`;
}
