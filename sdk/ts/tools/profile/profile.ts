// Measures every instruction of the chosen kernels, with the public SDK alone.
import { WITHOUT_PROBES } from '../../api/gap.js';
import { addTo, groupBy } from '../../base/group.js';
import {
  type BlockCounter,
  compileProbe,
  type DeviceCounters,
  gaps,
  HipxError,
  type Instruction,
  type InstrumentedKernel,
  type KernelIdentity,
  onInstrument,
  type SourceLine,
} from '../../core.js';
import { ACCESS_FIGURES, ACCESS_PROBE } from './access-probe.js';
import { type Figures, flopsOf, type InstructionKind, kindOf, sumOf } from './figures.js';

export interface InstructionProfile
  extends Figures, Pick<Instruction, 'offset' | 'address' | 'text' | 'file' | 'line'> {
  readonly kind: InstructionKind;
}

export interface LineProfile extends Figures, SourceLine {}

/** The sums over all GPUs and processes that ran the same code. */
export interface KernelProfile extends Figures {
  readonly name: string;
  readonly mangledName: string;
  readonly target: string;
  readonly waveSize: number;
  readonly launches: number;
  /** Wave instructions of each kind. */
  readonly mix: Partial<Record<InstructionKind, number>>;
  readonly lines: readonly LineProfile[];
  readonly instructions: readonly InstructionProfile[];
}

export interface Omission {
  /** Absent if it is not known which kernels it concerns. */
  readonly kernel?: string;
  readonly launches?: number;
  readonly reason: string;
}

export interface Profile {
  /** The busiest first. */
  readonly kernels: readonly KernelProfile[];
  /** All that the figures leave out. */
  readonly omissions: readonly Omission[];
  /** Lines with code in the kernels' code objects, if it is sure that no launch there went unseen. */
  linesWithCode(): SourceLine[];
}

interface Measured {
  readonly kernel: InstrumentedKernel;
  readonly blocks: readonly BlockCounter[];
  readonly accesses: DeviceCounters | undefined;
}

/** Throws a HipxError if the counters are lost. */
function figuresOf({ kernel, blocks, accesses }: Measured): Figures[] {
  const values = accesses?.read();
  let next = 0;
  return kernel.blocks.flatMap(({ instructions }, index) => {
    const { waves, lanes } = (blocks[index] as BlockCounter).read();
    return instructions.map((instruction) => {
      const figures = sumOf([{ executions: waves, lanes, flops: flopsOf(instruction, waves, lanes) }]);
      if (values && instruction.access)
        for (const name of ACCESS_FIGURES) figures[name] = Number(values[next++]);
      return figures;
    });
  });
}

interface Run {
  readonly kernel: InstrumentedKernel;
  readonly launches: number;
  readonly figures: readonly Figures[];
}

function profileOf(runs: readonly Run[]): KernelProfile {
  const { name, mangledName, device, waveSize, instructions: code } = (runs[0] as Run).kernel;
  const instructions = code.map((instruction, index): InstructionProfile => {
    const { offset, address, text, file, line } = instruction;
    return {
      offset,
      address,
      text,
      kind: kindOf(instruction),
      file,
      line,
      ...sumOf(runs.map(({ figures }) => figures[index] ?? {})),
    };
  });
  const mix: KernelProfile['mix'] = {};
  for (const { kind, executions } of instructions)
    if (executions > 0) mix[kind] = (mix[kind] ?? 0) + executions;
  const lines = [...groupBy(instructions, ({ file, line }) => `${line} ${file}`).values()].flatMap((own) => {
    const { file, line } = own[0] as InstructionProfile;
    return file && line ? { file, line, ...sumOf(own) } : [];
  });
  const launches = runs.reduce((sum, run) => sum + run.launches, 0);
  return {
    name,
    mangledName,
    target: device.architecture,
    waveSize,
    launches,
    ...sumOf(instructions),
    mix,
    lines,
    instructions,
  };
}

/** Call the result once the program has ended. Without `withAccesses`, only blocks are counted. */
export function startProfile(filter: RegExp | undefined, withAccesses: boolean): () => Profile {
  const probe = compileProbe(ACCESS_PROBE);
  const all = new Map<string, Measured[]>();
  const keyOf = ({ device, codeObjectId, mangledName }: KernelIdentity): string =>
    `${device.pid} ${device.index} ${codeObjectId} ${mangledName}`;

  function measure(kernel: InstrumentedKernel): void {
    const reaching = withAccesses ? kernel.instructions.filter(({ access }) => access) : [];
    const accesses = withAccesses ? kernel.counters(reaching.length * ACCESS_FIGURES.length) : undefined;
    reaching.forEach((instruction, index) => {
      instruction.before(probe, (accesses?.address ?? 0n) + BigInt(8 * ACCESS_FIGURES.length * index));
    });
    addTo(all, keyOf(kernel), { kernel, blocks: kernel.blocks.map((block) => block.count()), accesses });
  }

  const options = { onRefused: (): void => undefined }; // The report names them.
  const handle = filter ? onInstrument(filter, measure, options) : onInstrument(measure, options);
  return () => {
    const omissions: Omission[] = [];
    const runs: Run[] = [];
    for (const { kernel, launches, instrumented, reasons } of handle.coverage()) {
      if (reasons.length > 0)
        omissions.push({
          kernel: kernel.name,
          launches: launches - instrumented,
          reason: reasons.join('; '),
        });
      const measured = all.get(keyOf(kernel))?.shift();
      if (!measured || instrumented === 0) continue;
      try {
        runs.push({ kernel: measured.kernel, launches: instrumented, figures: figuresOf(measured) });
      } catch (error) {
        if (!(error instanceof HipxError)) throw error;
        const reason = `process ${kernel.device.pid} ended before its counters could be read`;
        omissions.push({ kernel: kernel.name, launches: instrumented, reason });
      }
    }
    const sameCode = ({ kernel }: Run): string =>
      [
        kernel.mangledName,
        ...kernel.instructions.map(({ text, file, line }) => `${text} ${file} ${line}`),
      ].join('\n');
    const kernels = [...groupBy(runs, sameCode).values()]
      .map(profileOf)
      .sort((a, b) => b.executions - a.executions);
    for (const { name, mix } of kernels) {
      if (mix.image && withAccesses)
        omissions.push({
          kernel: name,
          reason: 'the bytes of its image and typed buffer instructions are not counted',
        });
    }
    for (const { kind, reason } of gaps()) {
      if (kind !== 'hooks' && !reason.startsWith(WITHOUT_PROBES)) omissions.push({ reason });
    }
    const isWhole = !filter && omissions.length === 0;
    return {
      kernels,
      omissions,
      linesWithCode: () => (isWhole ? runs.flatMap(({ kernel }) => kernel.linesOfCodeObject()) : []),
    };
  };
}
