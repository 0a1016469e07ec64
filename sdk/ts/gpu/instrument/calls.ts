// Checks a tool's arguments against the parameters of its probe, and makes the calls that the rewriter puts in.
import { checkedInteger, refuse } from '../../api/scalars.js';
import { counted } from '../../base/counted.js';
import type { AccessPiece } from '../../formats/code/isa/accesses.js';
import { high, low, type Source } from '../../formats/code/isa/assembler.js';
import { AGPR, EXEC, VCC, VGPR, ZERO } from '../../formats/code/isa/targets.js';
import type { Program } from '../../formats/code/kernel/program.js';
import { type Call, inputsOf, type ProbeEntry } from '../../formats/code/rewrite/plan.js';
import { checkedAddress } from '../../hooks/memory.js';
import type { CompiledProbe, ProbeParameter } from './probe-assembly.js';
import type { ProbeArgument } from './types.js';

export interface CallContext {
  readonly program: Program;
  readonly lanes: Call['lanes'];
  /** Undefined where a probe cannot have a hipx::Access. */
  readonly pieces: readonly AccessPiece[] | undefined;
  /** Undefined if the argument is no channel. */
  connect(channel: unknown): [address: bigint, site: number] | undefined;
}

const halves = (value: bigint): Source[] => [{ value: low(value) }, { value: high(value) }];

function registersNamed(
  name: string,
  { words, isWritten }: ProbeParameter,
  program: Program,
  what: string,
): number[] {
  const { descriptor } = program;
  const special = new Map([
    ['vcc', VCC],
    ['exec', EXEC],
    ['m0', descriptor.isa.m0],
  ]).get(name);
  const [, file, only, from = only, to = only] = /^([vsa])(?:(\d+)|\[(\d+):(\d+)\])$/.exec(name) ?? [];
  if (special === undefined && !file)
    refuse(what, name, 'a register, such as "v3", "s[4:5]", "a0", "vcc", "exec" or "m0"');
  if (special !== undefined && isWritten)
    throw new TypeError(`${what} is written, and a probe can only read ${name}`);
  const count = special === undefined ? Number(to) - Number(from) + 1 : name === 'm0' ? 1 : words;
  if (count !== words) throw new TypeError(`${what} has ${32 * words} bits, and ${name} does not`);
  const [base, limit] =
    file === 'v'
      ? [VGPR, descriptor.vgprs]
      : file === 'a'
        ? [AGPR, descriptor.agprs]
        : [0, Math.min(program.sgprEnd, descriptor.isa.sgprLimit)];
  if (file && Number(to) >= limit) throw new RangeError(`${what} is ${name}, which the kernel does not have`);
  // In a wave of 32, a mask is one register.
  if (special !== undefined && count === 2 && descriptor.lanes === 32) return [special, ZERO];
  return Array.from({ length: count }, (_, index) => (special ?? base + Number(from)) + index);
}

function constantsFor(argument: ProbeArgument, { kind, words }: ProbeParameter, what: string): Source[] {
  if (kind === 'pointer') return halves(checkedAddress(argument as bigint));
  if (kind === 'float') {
    if (typeof argument !== 'number') refuse(what, argument, 'a number or a register');
    const bits = new Uint32Array((words === 1 ? Float32Array : Float64Array).of(argument).buffer);
    return [...bits].map((value) => ({ value }));
  }
  const number = typeof argument === 'boolean' ? Number(argument) : argument;
  const value = checkedInteger(number, 32 * words, typeof number !== 'object' && Number(number) < 0, what);
  return halves(BigInt.asUintN(64, value)).slice(0, words);
}

/** As `Parameter<Stored>` in sdk/probe/entries.hpp reads them. */
function storedBy({ data, bytes }: AccessPiece): Source[] {
  const words = [0, 1, 2, 3].map((index) => (data && 4 * index < bytes ? data.register + index : ZERO));
  return [...words, { value: !data ? 0 : data.isUpperHalf ? 33 : 1 }];
}

/** One call for each address of the instruction, if the probe takes a hipx::Access. Otherwise just one. */
export function callsFor(
  name: string,
  probe: CompiledProbe,
  args: readonly ProbeArgument[],
  context: CallContext,
): Call[] {
  const parameters = probe.parameters.filter(({ kind }) => kind !== 'access');
  const given = parameters.filter(({ kind }) => kind !== 'stored');
  if (args.length !== given.length)
    throw new TypeError(`the probe ${name} takes ${counted(given.length, 'argument')}, not ${args.length}`);
  // What is stored differs for each piece, so its places are filled in last.
  const inputs: (Source | { readonly storedWord: number })[] = [];
  const outputs: { register: number; output: number }[] = [];
  let needsResults = false;
  for (const parameter of parameters) {
    const index = given.indexOf(parameter);
    const argument = args[index] as ProbeArgument;
    const what = `argument ${index + 1} of the probe ${name}`;
    if (parameter.kind === 'stored') {
      for (let storedWord = 0; storedWord < parameter.words; storedWord++) inputs.push({ storedWord });
    } else if (parameter.kind === 'channel') {
      const [address, site] = context.connect(argument) ?? refuse(what, argument, 'a channel');
      inputs.push(...halves(address), { value: site });
    } else if (typeof argument === 'string') {
      needsResults = true;
      for (const register of registersNamed(argument, parameter, context.program, what)) {
        if (parameter.isWritten) outputs.push({ register, output: 1 + inputs.length });
        inputs.push(register);
      }
    } else {
      if (parameter.isWritten) refuse(what, argument, 'a register, since the probe writes to it');
      inputs.push(...constantsFor(argument, parameter, what));
    }
  }

  const { entries } = probe;
  const inputsWith = (stored: readonly Source[]): Source[] =>
    inputs.map((each) =>
      typeof each === 'object' && 'storedWord' in each ? (stored[each.storedWord] ?? ZERO) : each,
    );
  if (entries.none)
    return [{ entry: entries.none, inputs: inputsWith([]), outputs, lanes: context.lanes, needsResults }];
  if (!context.pieces)
    throw new TypeError(
      `the probe ${name} takes a hipx::Access, which is known only before an instruction that has an access`,
    );
  return context.pieces.map((piece) => ({
    entry: entries[piece.shape] as ProbeEntry,
    inputs: [...inputsOf(piece), ...inputsWith(storedBy(piece))],
    outputs,
    lanes: piece.shape === 'scalar' ? 'first' : context.lanes,
    needsResults,
    piece,
  }));
}
