// What tools have asked for in one kernel, in the rewriter's terms.
import { entryOf } from '../../../base/group.js';
import type { AccessPiece } from '../isa/accesses.js';
import type { Source } from '../isa/assembler.js';
import type { Decoded } from '../isa/decode.js';

/**
 * A probe uses a window of each kind of register, which hipx can put anywhere. These are the first registers of each
 * window, and the compiled code's own follow. STATE and THREAD hold what the kernel's prologue has kept.
 */
export const VECTOR = { PARK: 0, MORE_PARK: 1, STATE: 2, THREAD: 3, OWN: 4 } as const;
export const SCALAR = { LINK: 0, EXEC: 2, VCC: 4, TEMPORARY: 6, OWN: 8 } as const;
/** The lanes of STATE. sdk/probe/probe.hpp reads the first five, and keeps a wave's values from 16 on. */
export const STATE = { BLOCK: 0, PACKET: 3, FIRST_EXEC: 5, HELD_EXEC: 7 } as const;
/** A window starts at a multiple of this, which keeps tuples aligned. */
export const VECTOR_STEP = 2;
export const SCALAR_STEP = 4;
/** The largest windows. All the scalar one can be parked in two registers of 32 lanes. */
export const MAX_WINDOW = { vectors: 96, scalars: 60 } as const;

/** One compiled way into a probe. It saves SCC and VCC, does nothing without an active lane, and returns to LINK. */
export interface ProbeEntry {
  /** With both windows at register 0. */
  readonly words: Uint32Array;
  /** What each word gains when a window moves up by one step. */
  readonly perVectorStep: Uint32Array;
  readonly perScalarStep: Uint32Array;
  /** The sizes of its windows. */
  readonly vectors: number;
  readonly scalars: number;
  /** Where in the vector window it leaves its verdict. The words that it changed follow, by their place among the inputs. */
  readonly firstOutput: number;
  readonly writesState: boolean;
}

export interface Call {
  readonly entry: ProbeEntry;
  /** They go into the vector window, from OWN on. */
  readonly inputs: readonly Source[];
  /** Each register of the program that gets an output, which is counted from `firstOutput`. */
  readonly outputs: readonly { readonly register: number; readonly output: number }[];
  /** Those that are active; the first of the wave, whether it is or not; or all that the wave started with. */
  readonly lanes: 'active' | 'first' | 'all';
  /** It reads or writes registers besides those of an address, which may still be on their way. */
  readonly needsResults: boolean;
  /** The access that its first inputs describe. */
  readonly piece?: AccessPiece;
  /** For a guard: it need not run where the screens of its instruction have let all lanes pass. */
  readonly isScreened?: boolean;
}

const KINDS = ['load', 'store', 'atomic'];

/** As `accessOf` in sdk/probe/entries.hpp reads them. */
export function inputsOf({ operands, offset, bytes, kind }: AccessPiece): Source[] {
  return [...operands, { value: offset }, { value: bytes | (KINDS.indexOf(kind) << 24) }];
}

export interface Site {
  readonly before: Call[];
  readonly screens: Call[];
  /** The instruction runs only in the lanes that all of these let pass. */
  readonly guards: Call[];
  readonly after: Call[];
}

export interface Plan {
  readonly sites: Map<Decoded, Site>;
  readonly atEntry: Call[];
  readonly atExit: Call[];
  /** By their indexes. */
  readonly countedBlocks: Set<number>;
}

export function emptyPlan(): Plan {
  return { sites: new Map(), atEntry: [], atExit: [], countedBlocks: new Set() };
}

export function siteOf({ sites }: Plan, instruction: Decoded): Site {
  return entryOf(sites, instruction, () => ({ before: [], screens: [], guards: [], after: [] }));
}

export function* callsOf({ sites, atEntry, atExit }: Plan): Generator<Call> {
  yield* [...atEntry, ...atExit];
  for (const site of sites.values()) yield* [...site.before, ...site.screens, ...site.guards, ...site.after];
}
