// What one hook sees of a kernel. Each hook has a plan of its own, so that one which throws leaves nothing behind.
import { refuse } from '../../api/scalars.js';
import { isOwnLine, ownLine, type SourceLine } from '../../formats/code/dwarf/source-map.js';
import type { Decoded, Unit } from '../../formats/code/isa/decode.js';
import { type Call, emptyPlan, type Plan, type Site, siteOf } from '../../formats/code/rewrite/plan.js';
import { withoutTimeLimit } from '../../hooks/time-limit.js';
import type { Device } from '../device.js';
import type { MemoryRange } from '../operations/types.js';
import { type CallContext, callsFor } from './calls.js';
import { LiveChannel } from './channel.js';
import type { GpuUse } from './gpu-use.js';
import type { LaunchedCode } from './launched-code.js';
import { SourceProbe } from './probe.js';
import type {
  BasicBlock,
  BlockCount,
  BlockCounter,
  DeviceCounters,
  Instruction,
  InstrumentedKernel,
  KernelIdentity,
  MemoryAccess,
  Probe,
  ProbeArgument,
} from './types.js';

export interface KernelSource {
  readonly identity: KernelIdentity;
  readonly gpu: GpuUse;
  readonly code: LaunchedCode;
  countOf(block: number): BlockCount;
}

/** A hook's requests, for as long as it runs. */
export class Requests {
  readonly plan: Plan = emptyPlan();
  readonly kernel: InstrumentedKernel;
  isOpen = true;

  constructor(readonly source: KernelSource) {
    this.kernel = new LiveKernel(this);
  }

  openPlan(): Plan {
    if (!this.isOpen)
      throw new Error('probes and counters can be added only while the onInstrument hook runs');
    return this.plan;
  }

  calls(
    probe: Probe,
    args: readonly ProbeArgument[],
    place: Pick<CallContext, 'lanes' | 'pieces'> & {
      instruction: Instruction | undefined;
      isGuard?: boolean;
      isEntry?: boolean;
    },
  ): Call[] {
    if (!(probe instanceof SourceProbe)) refuse('a probe', probe, 'what compileProbe returned');
    const {
      gpu,
      code: { program },
    } = this.source;
    const { isa, lanes } = program.descriptor;
    if (!probe.isCompiledFor(isa, lanes)) withoutTimeLimit(() => probe.compiledFor(isa, lanes));
    const compiled = probe.compiledFor(isa, lanes);
    if (place.isGuard && !compiled.returnsVerdict)
      throw new TypeError(`the probe ${probe.name} must return bool to be a guard`);
    if (compiled.hasBarriers && !place.isEntry)
      throw new TypeError(`the probe ${probe.name} has barriers, which only one at a kernel's entry can`);
    const { instruction } = place;
    const site = { kernel: this.kernel, instruction, offset: instruction?.offset };
    const connect: CallContext['connect'] = (channel) =>
      channel instanceof LiveChannel ? channel.connect(gpu, site) : undefined;
    return callsFor(probe.name, compiled, args, {
      program,
      lanes: place.lanes,
      pieces: place.pieces,
      connect,
    });
  }
}

class LiveInstruction implements Instruction {
  readonly #requests: Requests;
  readonly #decoded: Decoded;
  readonly #block: BasicBlock;
  #sourceLines: readonly SourceLine[] | undefined;
  readonly offset: number;
  readonly unit: Unit;

  constructor(
    requests: Requests,
    decoded: Decoded,
    block: BasicBlock,
    readonly text: string,
  ) {
    this.#requests = requests;
    this.#decoded = decoded;
    this.#block = block;
    this.offset = decoded.address - requests.source.code.program.descriptor.entry;
    this.unit = decoded.unit;
  }

  get block(): BasicBlock {
    return this.#block;
  }

  get address(): number {
    return this.#decoded.address;
  }

  get size(): number {
    return 4 * this.#decoded.length;
  }

  get opcode(): string {
    return this.text.replace(/(_e32|_e64|_e64_dpp|_dpp|_sdwa)?( .*)?$/, '');
  }

  get target(): number | undefined {
    const decoded = this.#decoded;
    const isComputed = decoded.flow === 'setpc' || decoded.flow === 'swappc';
    const target = isComputed ? this.#requests.source.code.program.destinationOf(decoded) : decoded.target;
    return typeof target === 'number' && target >= 0 ? this.offset + target - decoded.address : undefined;
  }

  get access(): MemoryAccess | undefined {
    if (!this.#decoded.access) return undefined;
    const { space, pieces } = this.#decoded.access;
    const [{ kind, bytes, shape }] = pieces;
    return { kind, space, bytes: bytes * pieces.filter((piece) => piece.shape === shape).length };
  }

  get hasFixedAddress(): boolean {
    return this.#requests.source.code.origins().get(this.#decoded)?.isFixed ?? false;
  }

  get addressArguments(): readonly number[] | undefined {
    return this.#requests.source.code.origins().get(this.#decoded)?.offsets;
  }

  get sourceLines(): readonly SourceLine[] {
    return (this.#sourceLines ??= this.#requests.source.code.lines.at(this.address));
  }

  get file(): string | undefined {
    return ownLine(this.sourceLines)?.file;
  }

  get line(): number | undefined {
    return ownLine(this.sourceLines)?.line;
  }

  get hasOwnLine(): boolean {
    return this.sourceLines.some(isOwnLine);
  }

  before(probe: Probe, ...args: ProbeArgument[]): void {
    this.#add('before', probe, args);
  }

  after(probe: Probe, ...args: ProbeArgument[]): void {
    this.#add('after', probe, args);
  }

  beforeInAllLanes(probe: Probe, ...args: ProbeArgument[]): void {
    this.#add('before', probe, args, 'all');
  }

  afterInAllLanes(probe: Probe, ...args: ProbeArgument[]): void {
    this.#add('after', probe, args, 'all');
  }

  guard(probe: Probe, ...args: ProbeArgument[]): void {
    this.#add('guards', probe, args, this.unit === 'smem' ? 'first' : 'active');
  }

  screen(probe: Probe, ...args: ProbeArgument[]): void {
    this.#add('screens', probe, args, this.unit === 'smem' ? 'first' : 'active');
  }

  #add(
    where: keyof Site,
    probe: Probe,
    args: readonly ProbeArgument[],
    lanes: Call['lanes'] = 'active',
  ): void {
    const { flow } = this.#decoded;
    if (
      where === 'after' &&
      (flow === 'branch' || flow === 'conditional' || flow === 'setpc' || flow === 'end')
    )
      throw new TypeError(`no probe can go after ${this.opcode}, which may not reach the next instruction`);
    const plan = this.#requests.openPlan();
    const isGuard = where === 'guards' || where === 'screens';
    if (isGuard && !this.#decoded.access)
      throw new TypeError(`only an access can have a guard, and ${this.opcode} has none`);
    const pieces = where === 'after' || lanes === 'all' ? undefined : this.#decoded.access?.pieces;
    const calls = this.#requests.calls(probe, args, { instruction: this, lanes, pieces, isGuard });
    if (where === 'screens' && calls.some(({ outputs }) => outputs.length > 0))
      throw new TypeError('a screen cannot write registers');
    siteOf(plan, this.#decoded)[where].push(...calls);
  }
}

class LiveBlock implements BasicBlock {
  readonly #requests: Requests;
  readonly #index: number;
  readonly instructions: Instruction[] = [];

  constructor(requests: Requests, index: number) {
    this.#requests = requests;
    this.#index = index;
  }

  count(): BlockCounter {
    this.#requests.openPlan().countedBlocks.add(this.#index);
    return { read: () => this.#requests.source.countOf(this.#index) };
  }
}

class LiveKernel implements InstrumentedKernel {
  readonly #requests: Requests;
  readonly name: string;
  readonly plainName: string;
  readonly mangledName: string;
  readonly codeObjectId: number;
  readonly device: Device;
  readonly waveSize: number;
  readonly staticLds: number;
  readonly scratch: number;
  readonly hasDynamicStack: boolean;
  readonly image: MemoryRange;
  readonly instructions: Instruction[] = [];
  readonly blocks: readonly BasicBlock[];

  constructor(requests: Requests) {
    const { identity, code } = requests.source;
    const { descriptor, blocks } = code.program;
    this.#requests = requests;
    ({
      name: this.name,
      plainName: this.plainName,
      mangledName: this.mangledName,
      device: this.device,
    } = identity);
    this.codeObjectId = identity.codeObjectId;
    this.waveSize = descriptor.lanes;
    this.staticLds = descriptor.get('lds');
    this.scratch = descriptor.get('scratch');
    this.hasDynamicStack = descriptor.get('hasDynamicStack') !== 0;
    this.image = { address: code.loadedAt, size: code.loadedSize };
    this.blocks = blocks.map(({ index, instructions }) => {
      const block = new LiveBlock(requests, index);
      for (const decoded of instructions) {
        const instruction = new LiveInstruction(
          requests,
          decoded,
          block,
          code.texts[this.instructions.length] ?? '',
        );
        block.instructions.push(instruction);
        this.instructions.push(instruction);
      }
      return block;
    });
  }

  atEntry(probe: Probe, ...args: ProbeArgument[]): void {
    const { atEntry } = this.#requests.openPlan();
    const { start } = this.#requests.source.code.program.descriptor;
    const instruction = this.instructions.find(({ address }) => address === start);
    atEntry.push(
      ...this.#requests.calls(probe, args, {
        instruction,
        lanes: 'active',
        pieces: undefined,
        isEntry: true,
      }),
    );
  }

  atExit(probe: Probe, ...args: ProbeArgument[]): void {
    const { atExit } = this.#requests.openPlan();
    atExit.push(
      ...this.#requests.calls(probe, args, { instruction: undefined, lanes: 'all', pieces: undefined }),
    );
  }

  counters(count: number): DeviceCounters {
    return this.#requests.source.gpu.counters(count);
  }

  linesOfCodeObject(): SourceLine[] {
    return [...this.#requests.source.code.lines.withCode()];
  }
}
