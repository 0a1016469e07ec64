// Puts the checker's probes into a kernel.
import { entryOf } from '../../base/group.js';
import {
  type Channel,
  type Device,
  type DeviceCounters,
  deviceMemory,
  type Instruction,
  type InstrumentedKernel,
  withoutOtherHooks,
} from '../../core.js';
import { CHECK_ACCESS, CHECK_ALIGNMENT, SCREEN_ACCESS } from './probes/accesses.js';
import {
  BLOCKS,
  BYTES_OF_SLOTS,
  ENTER_BLOCK,
  LEAVE_BLOCK,
  NOTE_STORED,
  PASS_BARRIER,
  REACH_BARRIER,
} from './probes/blocks.js';
import { type Checks, NOTE_CALLER, probeOf, ROLE, SITE } from './probes/common.js';

const ORIGIN_WORDS = 64;

export interface ProbedKernel {
  /** By their index. The first stands for the kernel as a whole. */
  readonly sites: readonly (Instruction | undefined)[];
  readonly records: DeviceCounters;
}

const isBarrier = ({ opcode }: Instruction): boolean => opcode === 's_barrier';
/** A load straight into LDS is one too. */
const LOADS_INTO_LDS = /_lds_| lds\b/;
const mayUseLds = ({ access, text }: Instruction): boolean =>
  access?.space === 'lds' || access?.space === 'flat' || LOADS_INTO_LDS.test(text);
const mayStoreInLds = (instruction: Instruction): boolean =>
  mayUseLds(instruction) && (instruction.access?.kind === 'store' || LOADS_INTO_LDS.test(instruction.text));
const isOwnCall = (instruction: Instruction): boolean =>
  /^s_(swappc|call)_b64$/.test(instruction.opcode) && instruction.hasOwnLine;

/** Where the guard has more to do than to find the access within bounds, it must always run. */
function isQuicklyChecked(instruction: Instruction, { races, uninitialized }: Checks): boolean {
  const { kind, space } = instruction.access ?? {};
  if (kind === 'atomic' || space === 'scratch' || (races && kind === 'store')) return false;
  return space === 'flat' || !((races || uninitialized) && mayUseLds(instruction));
}

/** The compiler rounds a scalar load up to a word, and beyond that to a power of two. */
function leastBytesOf({ access }: Instruction): number {
  if (access?.space !== 'scalar' || access.kind !== 'load') return 0;
  return access.bytes === 4 ? 1 : access.bytes / 2 + 1;
}

function roleOf({ opcode }: Instruction): number {
  if (/cmpst|cmpswap/.test(opcode)) return ROLE.compareAndSwap;
  return /xchg|swap/.test(opcode) ? ROLE.exchange : ROLE.other;
}

function describeSites(kernel: InstrumentedKernel, sites: ProbedKernel['sites'], hasCalls: boolean): Buffer {
  const bytes = Buffer.alloc(SITE.BYTES * sites.length);
  sites.forEach((instruction, index) => {
    const record = bytes.subarray(SITE.BYTES * index);
    record.writeUInt32LE(index, SITE.INDEX);
    if (!instruction) return;
    const words = instruction.addressArguments?.map((offset) => offset / 8) ?? [];
    if (words.every((word) => word < ORIGIN_WORDS))
      record.writeBigUInt64LE(
        words.reduce((bits, word) => bits | (1n << BigInt(word)), 0n),
        SITE.ORIGINS,
      );
    record.writeUInt32LE(Number(hasCalls && !instruction.hasOwnLine), SITE.BLAMES_CALLER);
    record.writeUInt32LE(kernel.hasDynamicStack ? 0 : kernel.scratch, SITE.SCRATCH);
    record.writeUInt32LE(leastBytesOf(instruction), SITE.LEAST_BYTES);
    record.writeUInt32LE(roleOf(instruction), SITE.ROLE);
  });
  return bytes;
}

export class KernelProbes {
  private readonly probes;
  private readonly slots = new Map<Device, bigint>();

  constructor(
    private readonly checks: Checks,
    private readonly out: Channel,
  ) {
    const probe = (source: string): ReturnType<typeof probeOf> => probeOf(checks, BLOCKS, source);
    this.probes = {
      screen: probe(SCREEN_ACCESS),
      access: probe(CHECK_ACCESS),
      alignment: probe(CHECK_ALIGNMENT),
      caller: probe(NOTE_CALLER),
      stored: probe(NOTE_STORED),
      enter: probe(ENTER_BLOCK),
      leave: probe(LEAVE_BLOCK),
      reach: probe(REACH_BARRIER),
      pass: probe(PASS_BARRIER),
    };
  }

  /** `table` is the address of the range table on the kernel's GPU. */
  addTo(kernel: InstrumentedKernel, table: bigint): ProbedKernel {
    const { probes, out, checks } = this;
    const isSite = (each: Instruction): boolean =>
      each.access ? !each.hasFixedAddress : (checks.races && isBarrier(each)) || isOwnCall(each);
    const sites = [undefined, ...kernel.instructions.filter(isSite)];
    const records = kernel.counters((SITE.BYTES * sites.length) / 8);
    const hasCalls = sites.some((each) => each && isOwnCall(each));
    deviceMemory.write(records.address, describeSites(kernel, sites, hasCalls));
    if (hasCalls) kernel.atEntry(probes.caller, 0);
    sites.forEach((instruction, index) => {
      const record = records.address + BigInt(SITE.BYTES * index);
      if (instruction?.access) {
        if (instruction.access.kind === 'atomic') instruction.guard(probes.alignment, record, out);
        if (checks.races && mayStoreInLds(instruction)) instruction.before(probes.stored);
        if (isQuicklyChecked(instruction, checks)) instruction.screen(probes.screen, table);
        instruction.guard(probes.access, table, record, out);
      } else if (instruction && isBarrier(instruction)) {
        const blamesCaller = hasCalls && !instruction.hasOwnLine;
        instruction.before(probes.reach, index, blamesCaller);
        instruction.afterInAllLanes(probes.pass, 'exec', index, blamesCaller, records, out);
      } else if (instruction) {
        instruction.before(probes.caller, index);
        instruction.after(probes.caller, 0);
      }
    });
    const hasBarriers = sites.some((each) => each && isBarrier(each));
    const usesLds = sites.some((each) => each && mayUseLds(each));
    if ((checks.races || checks.uninitialized) && (hasBarriers || usesLds)) {
      const slots = withoutOtherHooks(() =>
        entryOf(this.slots, kernel.device, () => kernel.device.alloc(BYTES_OF_SLOTS)),
      );
      kernel.atEntry(probes.enter, slots, hasBarriers, records, out);
      kernel.atExit(probes.leave, records, out);
    }
    return { sites, records };
  }
}
