// Copies one kernel and its callees, with probes, into a code object of their own. The copy computes the addresses that
// the original would, so variables, constants and function pointers are the program's own.
import { Assembler, high, low } from '../isa/assembler.js';
import type { Decoded } from '../isa/decode.js';
import type { Label } from '../isa/layout.js';
import { ZERO } from '../isa/targets.js';
import type { Descriptor } from '../kernel/descriptor.js';
import { type Block, indexingAfter, type Program } from '../kernel/program.js';
import { COUNTER_VECTORS, CounterCode } from './counter-code.js';
import { CountPlan } from './counts.js';
import { type Call, callsOf, type Plan, VECTOR_STEP } from './plan.js';
import { writePrologue } from './prologue.js';
import { findRoom, type Home, type Room } from './room.js';
import { type Run, runsOf } from './runs.js';
import { Sites } from './sites.js';
import { STATE_SLOTS, Workspace } from './workspace.js';
import { writeCodeObject } from './write-elf.js';

const ABORT_TRAP = 2;

export interface RewriteOptions {
  readonly mangledName: string;
  /** From the kernel's metadata, or 0. */
  readonly maxBlockSize: number;
  /** Where the original code object lies on the GPU. */
  readonly loadedAt: bigint;
  /** The disassembler's. Without it, each access has screens of its own. */
  textOf?(instruction: Decoded): string | undefined;
  /** Gives the address of so many zeroed 64-bit counters. It is called at most once. */
  allocateCounters(count: number): bigint;
}

export interface Rewritten {
  readonly bytes: Buffer;
  readonly descriptor: Descriptor;
  readonly home: Home;
  readonly counts: CountPlan;
  /** The index of the counter of jumps that left the copy, if any can. */
  readonly strayCounter: number | undefined;
}

class Copier {
  readonly out: Assembler;
  readonly room: Room;
  readonly counts: CountPlan;
  readonly straySlot: number | undefined;
  private readonly keepsState: boolean;
  private readonly workspace: Workspace;
  private readonly sites: Sites;
  private readonly labels: readonly Label[];
  private readonly counters: CounterCode | undefined;

  constructor(
    private readonly program: Program,
    private readonly plan: Plan,
    private readonly options: RewriteOptions,
  ) {
    const { descriptor } = program;
    this.counts = new CountPlan(program, plan.countedBlocks);
    this.straySlot = program.hasUnknownJumps() ? this.counts.slots.size : undefined;
    const pairs = this.counts.slots.size + (this.straySlot === undefined ? 0 : 1);
    let callWindow = 0;
    let changesState = [...plan.sites.values()].some(({ guards }) => guards.length > 0);
    for (const { entry } of callsOf(plan)) {
      callWindow = Math.max(callWindow, entry.vectors);
      changesState ||= entry.writesState;
    }
    this.keepsState = callWindow > 0;
    // Counting needs PARK too, which is the first register of either kind of window.
    const shared = Math.max(callWindow, VECTOR_STEP);
    const window = pairs > 0 ? shared + COUNTER_VECTORS : callWindow;
    this.room = findRoom(program, options.maxBlockSize, window, STATE_SLOTS);
    this.out = new Assembler(descriptor.isa, descriptor.lanes);
    this.workspace = new Workspace(this.out, program, this.room, changesState);
    this.sites = new Sites(this.out, this.workspace, program.hasMatrices);
    this.labels = program.blocks.map(() => this.out.label());
    const own = this.room.home === 'added' ? this.room.first + shared : undefined;
    if (pairs > 0)
      this.counters = new CounterCode(this.out, this.workspace, options.allocateCounters(2 * pairs), own);
  }

  write(): void {
    const { out, program } = this;
    writePrologue(out, program.descriptor, this.room, this.workspace, this.keepsState);
    this.counters?.prepare();
    this.writeCalls(this.plan.atEntry, undefined);
    if (program.instructions[0]?.address !== program.descriptor.start)
      out.branch('branch', this.labelAt(program.descriptor.start));
    for (const block of program.blocks) this.writeBlock(block);
    this.workspace.writeRoutines();
  }

  private labelAt(address: number): Label {
    return this.labels[(this.program.blockAt.get(address) as Block).index] as Label;
  }

  private writeBlock({ index, instructions }: Block): void {
    const { out, program } = this;
    const { slots, measured } = this.counts;
    out.place(this.labels[index] as Label);
    const slot = slots.get(index);
    if (slot !== undefined) this.counters?.count(slot, measured.waves.has(index), measured.lanes.has(index));
    const textOf = (each: Decoded): string | undefined =>
      program.indexing.has(each) ? undefined : this.options.textOf?.(each);
    for (const run of runsOf(instructions, this.plan, textOf)) this.writeRun(run);
    if (!program.deadEnds.has(instructions.at(-1) as Decoded)) return;
    out.control('trap', ABORT_TRAP);
    out.control('end');
  }

  /** A run with screens is written twice: without the guards that they stand in for, and with them. */
  private writeRun({ instructions, screens }: Run): void {
    const { out, program } = this;
    const first = instructions[0] as Decoded;
    out.allowIsland();
    this.writeCalls(this.plan.sites.get(first)?.before ?? [], program.indexing.get(first));
    if (screens.length === 0 || program.indexing.has(first))
      return this.writeInstructions(instructions, false);
    const [failed, done] = [out.label(), out.label()];
    for (const screen of screens) {
      this.sites.screen(screen, failed);
      out.allowIsland();
    }
    out.settle();
    this.writeInstructions(instructions, true);
    out.branch('branch', done);
    out.place(failed);
    out.settle();
    this.writeInstructions(instructions, false);
    out.place(done);
  }

  /** All but the probes before the first. */
  private writeInstructions(instructions: readonly Decoded[], hasPassed: boolean): void {
    for (const [index, instruction] of instructions.entries()) {
      const site = this.plan.sites.get(instruction);
      const indexing = site && this.program.indexing.get(instruction);
      if (index > 0) this.out.allowIsland();
      if (site && index > 0) this.writeCalls(site.before, indexing);
      if (instruction.flow === 'end') this.writeCalls(this.plan.atExit, undefined);
      const guards = site?.guards.filter(({ isScreened }) => !(hasPassed && isScreened)) ?? [];
      if (guards.length === 0) this.copy(instruction);
      else this.writeGuarded(instruction, guards, indexing);
      if (site) this.writeCalls(site.after, indexingAfter(instruction, indexing));
    }
  }

  /** While registers are indexed, that would apply to the added instructions too. */
  private withoutIndexing(indexing: number | undefined, write: () => void): void {
    if (indexing !== undefined) this.out.setIndexing(undefined);
    write();
    if (indexing !== undefined) this.out.setIndexing(indexing);
  }

  private writeCalls(calls: readonly Call[], indexing: number | undefined): void {
    for (const call of calls) {
      this.withoutIndexing(indexing, () => this.sites.call(call));
      this.out.allowIsland();
    }
  }

  /** Indexing does not apply to memory instructions, and only those have guards. */
  private writeGuarded(instruction: Decoded, guards: readonly Call[], indexing: number | undefined): void {
    const isScalar = instruction.unit === 'smem';
    this.withoutIndexing(indexing, () => this.sites.guard(guards, isScalar, () => this.copy(instruction)));
  }

  private copy(instruction: Decoded): void {
    const { out } = this;
    const { flow, first, length } = instruction;
    if (instruction.mark === 'dropped') return out.nop();
    if (flow === 'branch' || flow === 'conditional' || flow === 'call')
      return out.addBranch(first, this.labelAt(instruction.target));
    if (flow === 'setpc' || flow === 'swappc') return this.copyJump(instruction);
    if (flow === 'getpc') {
      const address = this.options.loadedAt + BigInt(instruction.end);
      out.moveScalar(instruction.destination, { value: low(address) });
      return out.moveScalar(instruction.destination + 1, { value: high(address) });
    }
    out.add(first);
    if (length > 1) out.add(instruction.second);
    if (length > 2) out.add(instruction.third);
  }

  /** A pointer to code keeps its original value, and is translated as it is used. A return address is the copy's. */
  private copyJump(jump: Decoded): void {
    const { out, program } = this;
    const destination = program.destinationOf(jump);
    const enter = (address: number): void => {
      if (jump.flow === 'setpc') out.branch('branch', this.labelAt(address));
      else out.call(jump.destination, this.labelAt(address));
    };
    if (destination === 'return') return out.add(jump.first);
    if (destination !== 'unknown') return enter(destination);
    const done = out.label();
    out.byScc((scc) => {
      for (const candidate of program.candidates) {
        const next = out.label();
        this.branchUnlessWithin(jump.source, candidate, candidate, next);
        out.setScc(ZERO + scc);
        enter(candidate);
        if (jump.flow === 'swappc') out.branch('branch', done);
        out.place(next);
        out.allowIsland();
      }
      this.countStray(jump);
      out.setScc(ZERO + scc);
      out.add(jump.first);
    });
    out.place(done);
  }

  /** Code that was not copied runs as it is. Where there are calls, a jump may also be a return, into the copy. */
  private countStray(jump: Decoded): void {
    const { codeStart, codeEnd } = this.program.code;
    const isReturn = this.out.label();
    if (jump.flow === 'setpc' && this.program.hasCalls)
      this.branchUnlessWithin(jump.source, codeStart, codeEnd - 1, isReturn);
    this.counters?.count(this.straySlot ?? 0, true, false);
    this.out.place(isReturn);
  }

  /** The pair of registers is compared with addresses of the loaded original. */
  private branchUnlessWithin(pair: number, first: number, last: number, outside: Label): void {
    const { out } = this;
    const [from, to] = [this.options.loadedAt + BigInt(first), this.options.loadedAt + BigInt(last)];
    const require = (
      how: 'equal' | 'atLeast' | 'atMost',
      register: number,
      value: number,
      otherwise: Label,
    ): void => {
      out.compare(how, register, { value });
      out.branch('scc0', otherwise);
    };
    if (from === to) {
      require('equal', pair, low(from), outside);
      return require('equal', pair + 1, high(from), outside);
    }
    for (const [how, bound] of [
      ['atLeast', from],
      ['atMost', to],
    ] as const) {
      const isDecided = out.label();
      require(how, pair + 1, high(bound), outside);
      require('equal', pair + 1, high(bound), isDecided);
      require(how, pair, low(bound), outside);
      out.place(isDecided);
    }
  }
}

/** Throws a Refusal if the kernel cannot be rewritten. */
export function rewrite(program: Program, plan: Plan, options: RewriteOptions): Rewritten {
  const copier = new Copier(program, plan, options);
  copier.write();
  const { out, room, counts, straySlot } = copier;
  return {
    bytes: writeCodeObject(program.code.header, options.mangledName, room.descriptor.bytes, out.finish()),
    descriptor: room.descriptor,
    home: room.home,
    counts,
    strayCounter: straySlot === undefined ? undefined : 2 * straySlot,
  };
}
