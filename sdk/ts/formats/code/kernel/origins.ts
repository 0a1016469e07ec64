// Follows a kernel's arguments through its registers, to tell which of them each address is made from. Each register
// has a set of all that its value may depend on, as bits. Too large a set only makes an answer vaguer.
import type { Decoded } from '../isa/decode.js';
import { AGPR, VCC, VGPR } from '../isa/targets.js';
import { operandsIn } from './operand-text.js';
import type { Block, Program } from './program.js';

export interface Origin {
  /** The compiler chose the place: among the kernel's arguments, or in scratch. */
  readonly isFixed: boolean;
  /** The offsets of the arguments' 64-bit words that the address may be made from. Absent if it has other sources. */
  readonly offsets: readonly number[] | undefined;
}

/** The address of the arguments; the same after arithmetic; a value that is no pointer; one that may be any. */
const [ARGUMENTS, MOVED, NUMBER, ANYTHING] = [1, 2, 4, 8];
/** The words of the arguments share the other bits. */
const FIRST_WORD_BIT = 4;
const WORD_BITS = 28;
const REGISTERS = AGPR + 256;
/** After the registers comes what each vector register holds in the lanes that have been switched off. */
const IDLE_LANES = REGISTERS - VGPR;
const MAX_BLOCKS = 10_000;

const ONLY_NUMBERS = /^v_cmp/;
/** Any other instruction may leave a part of its destination as it was. */
const OVERWRITES =
  /^(s_(?!cmov|addk|mulk|bitset)|(global|flat|buffer|scratch|ds)_(load|read)(?!.*(d16|lds))|v_cmp|v_read|v_accvgpr|v_(mov|cndmask|add|sub|mul|mad|lsh|ashr|and|or|bfe)(?!.*(dpp|sdwa|rel|[fbiu]16)))/;
const NARROWS_EXEC = /^(v_cmpx|s_and_saveexec|s_and(n2|_not1)?_b\d+ (exec\w*), \3)/;

interface Step {
  readonly instruction: Decoded;
  readonly text: string;
  readonly results: readonly number[];
  readonly sources: readonly number[];
  readonly overwrites: boolean;
}

function stepOf(instruction: Decoded, text: string): Step {
  const overwrites = OVERWRITES.test(text.split(' ', 1)[0] ?? '') || /^v_dual_mov.*:: v_dual_mov/.test(text);
  return { instruction, text, ...operandsIn(text), overwrites };
}

const union = (state: Int32Array, registers: readonly number[]): number =>
  registers.reduce((set, register) => set | (state[register] ?? 0), 0);

/** Constants are in no register. Nor do special registers say anything of an address. */
const isRegister = (operand: number): boolean => operand <= VCC + 1 || operand >= VGPR;

class Flow {
  readonly origins = new Map<Decoded, Origin>();
  private readonly words: number[] = [];
  private readonly steps = new Map<Decoded, Step>();
  private readonly starts = new Map<Block, Int32Array>();
  private readonly pending = new Set<Block>();

  constructor(
    private readonly program: Program,
    texts: readonly string[],
  ) {
    program.instructions.forEach((each, index) => this.steps.set(each, stepOf(each, texts[index] ?? '')));
    this.reach(program.descriptor.start, this.initialState());
    for (const block of this.pending) {
      this.pending.delete(block);
      this.follow(block);
    }
  }

  private initialState(): Int32Array {
    const { descriptor } = this.program;
    const { places, userEnd } = descriptor.initialSgprs();
    const state = new Int32Array(REGISTERS + IDLE_LANES).fill(NUMBER);
    for (const [field, { first, count }] of places) {
      const set = field === 'arguments' ? ARGUMENTS : field.startsWith('block') ? NUMBER : ANYTHING;
      state.fill(set, first, first + count);
    }
    for (let word = 0; word < descriptor.get('preloadedWords'); word++)
      state[userEnd + word] = this.argumentAt(4 * (descriptor.get('firstPreloadedWord') + word));
    return state;
  }

  /** The upper half of a pointer stands for it, since the lower one mixes with indexes. */
  private argumentAt(offset: number): number {
    if (offset % 8 !== 4) return NUMBER;
    if (!this.words.includes(offset - 4)) this.words.push(offset - 4);
    return 1 << (FIRST_WORD_BIT + (this.words.indexOf(offset - 4) % WORD_BITS));
  }

  private reach(address: number, state: Int32Array): void {
    const block = this.program.blockAt.get(address);
    if (!block) return;
    const known = this.starts.get(block);
    if (known?.every((set, index) => (set | (state[index] ?? 0)) === set)) return;
    this.starts.set(block, known?.map((set, index) => set | (state[index] ?? 0)) ?? state.slice());
    this.pending.add(block);
  }

  /** Called functions are not followed, so their accesses get no origin. */
  private follow(block: Block): void {
    const state = (this.starts.get(block) as Int32Array).slice();
    for (const instruction of block.instructions) this.run(this.steps.get(instruction) as Step, state);
    const last = block.instructions.at(-1) as Decoded;
    const { flow } = last;
    if (flow === 'call' || flow === 'swappc') state.fill(ANYTHING);
    if (flow === 'branch' || flow === 'conditional') this.reach(last.target, state);
    if (flow === 'setpc') {
      const destination = this.program.destinationOf(last);
      if (typeof destination === 'number') this.reach(destination, state);
      else for (const candidate of this.program.candidates) this.reach(candidate, state);
    } else if (flow !== 'branch' && flow !== 'end') this.reach(last.end, state);
  }

  private run(step: Step, state: Int32Array): void {
    const { instruction, text, results, sources, overwrites } = step;
    const piece = instruction.access?.pieces[0];
    let set = union(state, sources);
    let argumentsFrom: number | undefined;
    if (piece) {
      const registers = piece.operands.filter(isRegister);
      const address = union(state, registers);
      const isScalar = piece.shape === 'scalar';
      if (isScalar && address === ARGUMENTS && registers.length === 2) argumentsFrom = piece.offset;
      this.note(instruction, address, isScalar ? (address & ~MOVED) === ARGUMENTS : undefined);
      set = piece.bytes <= 4 && instruction.access?.space !== 'scratch' ? NUMBER : ANYTHING;
    } else if (
      instruction.flow === 'getpc' ||
      text.includes('rel') ||
      this.program.indexing.has(instruction)
    ) {
      set = ANYTHING;
    } else if (ONLY_NUMBERS.test(text)) {
      set = NUMBER;
    } else if (!text.startsWith('s_mov_b') && set & ARGUMENTS) {
      set |= MOVED;
    }
    results.forEach((register, index) => {
      const own = argumentsFrom === undefined ? set : this.argumentAt(argumentsFrom + 4 * index);
      state[register] = own | (overwrites ? 0 : (state[register] ?? 0));
    });
    if (!instruction.writesExec) return;
    const widens = !NARROWS_EXEC.test(text);
    for (let register = VGPR; register < REGISTERS; register++) {
      const both = (state[register] ?? 0) | (state[register + IDLE_LANES] ?? 0);
      state[register + IDLE_LANES] = both;
      if (widens) state[register] = both;
    }
  }

  private note(instruction: Decoded, address: number, readsArguments: boolean | undefined): void {
    const offsets = this.words.filter((_, index) => address & (1 << (FIRST_WORD_BIT + (index % WORD_BITS))));
    const isKnown = offsets.length > 0 && !(address & (ARGUMENTS | ANYTHING));
    const isFixedInScratch =
      instruction.access?.space === 'scratch' && !instruction.access.pieces[0].operands.some(isRegister);
    this.origins.set(instruction, {
      isFixed: readsArguments ?? isFixedInScratch,
      offsets: isKnown ? offsets : undefined,
    });
  }
}

/** `texts` has the disassembly of each of the program's instructions. Those of which nothing is known are left out. */
export function originsOf(program: Program, texts: readonly string[]): ReadonlyMap<Decoded, Origin> {
  return program.blocks.length > MAX_BLOCKS ? new Map() : new Flow(program, texts).origins;
}
