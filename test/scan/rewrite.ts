// Rewrites kernels as `hipx profile` would, with counts of blocks and a probe on every access, without running them.
import { metadataOf } from '../../sdk/ts/formats/code/contents.js';
import { isaOf, Refusal } from '../../sdk/ts/formats/code/isa/targets.js';
import { Executable } from '../../sdk/ts/formats/code/kernel/executable.js';
import { Program } from '../../sdk/ts/formats/code/kernel/program.js';
import { Region } from '../../sdk/ts/formats/code/region.js';
import { emptyPlan, type Plan, siteOf } from '../../sdk/ts/formats/code/rewrite/plan.js';
import { rewrite } from '../../sdk/ts/formats/code/rewrite/rewrite.js';
import type { Home } from '../../sdk/ts/formats/code/rewrite/room.js';
import { callsFor } from '../../sdk/ts/gpu/instrument/calls.js';
import { SourceProbe } from '../../sdk/ts/gpu/instrument/probe.js';
import { ACCESS_PROBE } from '../../sdk/ts/tools/profile/access-probe.js';
import { median } from '../bench/harness/timing.js';
import { DecoderCheck } from './objdump.js';
import { describeScan, type ScannedKernel, scanCodeObjects, type ScanOptions } from './scan.js';

const SOME_ADDRESS = 0x7f12_3456_0000n;
const probe = new SourceProbe(ACCESS_PROBE, undefined);

export interface Rewrites {
  readonly kernels: ScannedKernel[];
  /** Where the probes' registers are, for how many kernels. */
  readonly homes: Record<Home, number>;
  /** Of CPU time, to decode and rewrite each kernel. */
  readonly milliseconds: number[];
  readonly decoder: DecoderCheck;
  /** Those of the decoder, and with `rules` those of the copies. */
  readonly faults: string[];
}

export function fullPlan(program: Program): Plan {
  const plan = emptyPlan();
  const compiled = probe.compiledFor(program.descriptor.isa, program.descriptor.lanes);
  for (const { index } of program.blocks) plan.countedBlocks.add(index);
  for (const instruction of program.instructions) {
    const pieces = instruction.access?.pieces;
    if (!pieces) continue;
    const calls = callsFor(probe.name, compiled, [SOME_ADDRESS], {
      program,
      lanes: 'active',
      pieces,
      connect: () => undefined,
    });
    siteOf(plan, instruction).before.push(...calls);
  }
  return plan;
}

/** With `rules`, the virtual GPU's strict checks are applied to the copies. */
export async function scanRewrites(
  codeObjects: Iterable<Uint8Array>,
  { every = 1, ...options }: ScanOptions & { gfx: string },
): Promise<Rewrites> {
  const isa = isaOf(options.gfx);
  const decoder = new DecoderCheck(isa);
  const found: Rewrites = {
    kernels: [],
    homes: { added: 0, agprs: 0, scratch: 0 },
    milliseconds: [],
    decoder,
    faults: decoder.faults,
  };
  let position = 0;

  function* copies(): Generator<Uint8Array> {
    for (const bytes of codeObjects) {
      const code = new Executable(Region.ofBytes(bytes, 'a code object'), isa);
      const { bySymbol } = metadataOf(code.sections);
      for (const { mangledName, address } of code.kernels().filter(() => position++ % every === 0)) {
        const maxBlockSize = Number(bySymbol.get(`${mangledName}.kd`)?.['.max_flat_workgroup_size'] ?? 0);
        const kernel: ScannedKernel = { name: mangledName, refusals: [] };
        found.kernels.push(kernel);
        try {
          const start = process.cpuUsage();
          const program = new Program(code, code.descriptorAt(address));
          const copy = rewrite(program, fullPlan(program), {
            mangledName,
            maxBlockSize,
            loadedAt: SOME_ADDRESS,
            allocateCounters: () => SOME_ADDRESS,
          });
          const { user, system } = process.cpuUsage(start);
          found.milliseconds.push((user + system) / 1000);
          found.homes[copy.home]++;
          decoder.add(program.instructions);
          yield copy.bytes;
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          kernel.refusals.push(error.message);
        }
      }
    }
    decoder.flush();
  }

  if (!options.rules) for (const copy of copies()) void copy;
  else
    for (const { name, refusals } of await scanCodeObjects(copies(), options))
      found.faults.push(...refusals.map((each) => `${each} in the copy of ${name}`));
  return found;
}

export function describeRewrites({ kernels, homes, milliseconds, decoder, faults }: Rewrites): string {
  return [
    describeScan(kernels),
    `The probe's registers are added in ${homes.added}, saved in AGPRs in ${homes.agprs}, and saved in scratch in ${homes.scratch}.`,
    `A kernel takes a median of ${(milliseconds.length > 0 ? median(milliseconds) : NaN).toFixed(1)} ms of CPU time.`,
    `llvm-objdump has read ${decoder.encodings} encodings of ${decoder.instructions} instructions. Faults: ${faults.length}.`,
    ...faults.slice(0, 20),
  ].join('\n');
}
