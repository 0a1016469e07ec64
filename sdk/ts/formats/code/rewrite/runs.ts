// Groups a block's instructions into runs whose screens can all be called at the start. Accesses that differ only in
// their offset then share one call.
import type { Decoded } from '../isa/decode.js';
import { VCC, VGPR, ZERO } from '../isa/targets.js';
import { operandsIn, registersIn } from '../kernel/operand-text.js';
import { type Call, inputsOf, type Plan } from './plan.js';

export interface Run {
  readonly instructions: Decoded[];
  readonly screens: Call[];
}

/** In these, the offset is simply added to the address. */
const LINEAR_SHAPES = ['global', 'based', 'flat', 'lds', 'scalar'];
/** These change registers that their text does not name. */
const REACHES_ANY_REGISTER = /movrel|swaprel|gpr_idx/;

/** VCC and M0 are also written by instructions that do not name them. */
const isFollowed = (operand: number): boolean => operand < VCC || operand >= VGPR || operand === ZERO;

function writtenBy(instruction: Decoded, text: string): number[] {
  const secondScalars =
    instruction.unit === 'valu' ? registersIn(text.split(',')[1] ?? '').filter((each) => each < VGPR) : [];
  return [...operandsIn(text).results, ...secondScalars];
}

function joined(a: Call, b: Call): Call | undefined {
  if (!a.piece || !b.piece || a.entry !== b.entry || a.piece.kind !== b.piece.kind) return undefined;
  if (!LINEAR_SHAPES.includes(a.piece.shape)) return undefined;
  const offset = Math.min(a.piece.offset, b.piece.offset);
  const end = Math.max(a.piece.offset + a.piece.bytes, b.piece.offset + b.piece.bytes);
  const [first, second] = [a, b].map(({ piece = a.piece, inputs }) => {
    const own = inputsOf({ ...(piece as NonNullable<Call['piece']>), offset, bytes: end - offset });
    return [...own, ...inputs.slice(own.length)];
  });
  if (JSON.stringify(first) !== JSON.stringify(second)) return undefined;
  const piece = { ...a.piece, offset, bytes: end - offset };
  return { ...a, piece, inputs: first ?? [], needsResults: a.needsResults || b.needsResults };
}

function add({ screens }: Run, screen: Call): void {
  for (const [index, earlier] of screens.entries()) {
    const both = joined(earlier, screen);
    if (both) return void (screens[index] = both);
  }
  screens.push(screen);
}

/** Each instruction is in one run. `textOf` gives nothing for one that nothing may be moved across. */
export function runsOf(
  instructions: readonly Decoded[],
  { sites }: Plan,
  textOf: (instruction: Decoded) => string | undefined,
): Run[] {
  const runs: Run[] = [];
  /** The last run with screens, if it can grow, and the registers that have been written since its start. */
  let open: { at: number; written: Set<number> } | undefined;
  for (const instruction of instructions) {
    const { screens = [], before = [], guards = [], after = [] } = sites.get(instruction) ?? {};
    const text = screens.length > 0 || open ? textOf(instruction) : undefined;
    const changesRegisters = [...before, ...guards, ...after].some(({ outputs }) => outputs.length > 0);
    const isPlain = text !== undefined && !REACHES_ANY_REGISTER.test(text) && !changesRegisters;
    const registers = screens.flatMap(({ inputs }) => inputs.filter((input) => typeof input === 'number'));
    const { written } = open ?? {};
    const joins =
      open &&
      isPlain &&
      screens.length > 0 &&
      registers.every((each) => isFollowed(each) && !written?.has(each));
    if (open && joins) {
      const run = runs[open.at] as Run;
      run.instructions.push(...runs.splice(open.at + 1).flatMap((each) => each.instructions), instruction);
      // The program may wait for its address only after the start of the run.
      for (const screen of screens) add(run, { ...screen, needsResults: true });
    } else {
      const run = { instructions: [instruction], screens: [] };
      for (const screen of screens) add(run, screen);
      if (screens.length > 0) open = { at: runs.length, written: new Set() };
      runs.push(run);
    }
    if (!isPlain) open = undefined;
    else for (const register of writtenBy(instruction, text)) open?.written.add(register);
  }
  return runs;
}
