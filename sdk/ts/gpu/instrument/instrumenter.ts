// Runs the onInstrument hooks at each kernel's first launch, installs the copy, and keeps count of what it covers.
import type { hipx_kernel_code, hipx_launch_event } from '#generated/internal';

import { OPERATION_FLAG, PHASE, REQUEST } from '../../api/abi-enums.js';
import { WITHOUT_PROBES } from '../../api/gap.js';
import { counted } from '../../base/counted.js';
import { HipxError } from '../../base/error.js';
import { describeFailure, ThreadEnded, userFrames, warn } from '../../base/messages.js';
import { refusePromise, requireFunction } from '../../bridge/subscription.js';
import { waitingThread } from '../../bridge/waiting-thread.js';
import type { Decoded } from '../../formats/code/isa/decode.js';
import type { Descriptor } from '../../formats/code/kernel/descriptor.js';
import { emptyPlan, type Plan, siteOf } from '../../formats/code/rewrite/plan.js';
import { rewrite, type Rewritten } from '../../formats/code/rewrite/rewrite.js';
import { listen } from '../../hooks/events.js';
import { hsa, native } from '../../hooks/functions.js';
import { reportGap } from '../../hooks/gaps.js';
import { withoutTimeLimit } from '../../hooks/time-limit.js';
import { codeOfKernel, kernelAt } from '../code-objects.js';
import { onDeviceReady, onShutdown } from '../device.js';
import { checkedFilter, filterText, KernelSelector } from '../kernel-selector.js';
import { runOriginal, watchOriginalLaunches } from '../operations/original-launches.js';
import type { KernelFilter } from '../operations/types.js';
import { GpuUse } from './gpu-use.js';
import { Requests } from './kernel.js';
import { type LaunchedCode, readLaunchedCode } from './launched-code.js';
import type {
  BlockCount,
  DeviceCounters,
  InstrumentedKernel,
  InstrumentHandle,
  InstrumentOptions,
  KernelCoverage,
  KernelIdentity,
} from './types.js';

const COMPUTE_UNIT_COUNT = 0xa002;
const TOO_LATE = 'it was launched while its process was exiting, after the last reading of the GPU';
const CHOSEN_ORIGINAL = 'a tool chose other code for the launch';

class Hook {
  readonly place = userFrames(new Error().stack)[0];
  readonly kernels: ChosenKernel[] = [];
  /** Absent for a hook on every kernel. */
  readonly selector: KernelSelector | undefined;
  private hasFailed = false;

  constructor(
    filter: KernelFilter | undefined,
    readonly run: (kernel: InstrumentedKernel) => unknown,
    private readonly options: InstrumentOptions,
  ) {
    if (!filter) return;
    // A built-in tool has no place, and its user has typed only the filter.
    const text = filterText(filter);
    this.selector = new KernelSelector(filter, this.place ? `${this.place}: onInstrument(${text})` : text);
  }

  reportFailure(what: string, error: unknown): void {
    if (!this.hasFailed) warn(describeFailure(`the ${what} hook threw`, error, this.place));
    this.hasFailed = true;
  }

  tell(kernel: KernelIdentity, reason: string, isPartial: boolean): void {
    if (!this.options.onRefused)
      return warn(`${kernel.name} is not ${isPartial ? 'wholly ' : ''}instrumented: ${reason}`);
    try {
      refusePromise(this.options.onRefused({ kernel, reason }));
    } catch (error) {
      this.reportFailure('onRefused', error);
    }
  }
}

function merge(into: Plan, { sites, atEntry, atExit, countedBlocks }: Plan): void {
  for (const [instruction, site] of sites) {
    const merged = siteOf(into, instruction);
    for (const where of ['before', 'screens', 'after'] as const) merged[where].push(...site[where]);
    merged.guards.push(...site.guards.map((guard) => ({ ...guard, isScreened: site.screens.length > 0 })));
  }
  into.atEntry.push(...atEntry);
  into.atExit.push(...atExit);
  for (const index of countedBlocks) into.countedBlocks.add(index);
}

class ChosenKernel {
  private launches = 0;
  private originalLaunches = 0;
  /** For each hook that chose the kernel. */
  private readonly reasons = new Map<Hook, Set<string>>();
  /** The hooks whose probes are in the copy. */
  private readonly served = new Set<Hook>();
  private copy: (Omit<Rewritten, 'bytes'> & { readonly original: Descriptor }) | undefined;
  private counters: DeviceCounters | undefined;
  private derived:
    { from: BigUint64Array; waves: (number | undefined)[]; lanes: (number | undefined)[] } | undefined;

  constructor(
    private readonly identity: KernelIdentity,
    private readonly gpu: GpuUse,
    hooks: readonly Hook[],
  ) {
    for (const hook of hooks) {
      this.reasons.set(hook, new Set());
      hook.kernels.push(this);
    }
  }

  instrument(kernelId: number, found: hipx_kernel_code): void {
    if (this.gpu.hasEnded) return this.miss(TOO_LATE);
    try {
      const code = withoutTimeLimit(() => readLaunchedCode(this.gpu, found));
      const plan = emptyPlan();
      for (const hook of this.reasons.keys()) this.runHook(hook, code, plan);
      if (this.served.size > 0) withoutTimeLimit(() => this.install(kernelId, code, plan));
    } catch (error) {
      if (error instanceof ThreadEnded) throw error;
      this.served.clear();
      const { message, stack } = error as Error;
      this.miss(error instanceof HipxError ? message : `hipx failed to rewrite it: ${stack}`);
    }
  }

  noteLaunch(event: hipx_launch_event): void {
    this.launches++;
    const obstacle = this.copy && (this.gpu.hasEnded ? TOO_LATE : this.obstacleTo(event, this.copy));
    if (!obstacle) return;
    this.miss(obstacle);
    runOriginal(event, false);
  }

  /** A tool that asks for the original needs no warning. */
  noteOriginalLaunch(isChoice: boolean): void {
    this.originalLaunches++;
    if (isChoice) for (const reasons of this.reasons.values()) reasons.add(CHOSEN_ORIGINAL);
  }

  coverageFor(hook: Hook): KernelCoverage {
    const { identity: kernel, launches } = this;
    const instrumented = this.served.has(hook) ? Math.max(0, launches - this.originalLaunches) : 0;
    const reasons = [...(this.reasons.get(hook) ?? [])];
    return { kernel, launches, instrumented, reasons };
  }

  private miss(reason: string): void {
    reportGap('deviceWork', `${WITHOUT_PROBES}: ${reason}`);
    for (const [hook, reasons] of this.reasons)
      if (reasons.size < reasons.add(reason).size) hook.tell(this.identity, reason, this.copy !== undefined);
  }

  private runHook(hook: Hook, code: LaunchedCode, plan: Plan): void {
    const requests = new Requests({
      identity: this.identity,
      gpu: this.gpu,
      code,
      countOf: (block) => this.countOf(hook, block),
    });
    try {
      refusePromise(hook.run(requests.kernel));
      merge(plan, requests.plan);
      this.served.add(hook);
    } catch (error) {
      hook.reportFailure('onInstrument', error);
      reportGap('hooks', 'a kernel ran without the probes of an onInstrument hook that threw');
      this.reasons.get(hook)?.add('the onInstrument hook threw');
    } finally {
      requests.isOpen = false;
    }
  }

  private install(
    kernelId: number,
    { program, texts, loadedAt, maxBlockSize }: LaunchedCode,
    plan: Plan,
  ): void {
    let textsOf: Map<Decoded, string | undefined> | undefined;
    const allocateCounters = (count: number): bigint => (this.counters = this.gpu.counters(count)).address;
    const { mangledName } = this.identity;
    const { bytes, ...copy } = rewrite(program, plan, {
      mangledName,
      maxBlockSize,
      loadedAt,
      allocateCounters,
      textOf: (instruction) =>
        (textsOf ??= new Map(program.instructions.map((each, index) => [each, texts[index]]))).get(
          instruction,
        ),
    });
    if (native.hipx_kernel_instrument(kernelId, bytes, BigInt(bytes.length)) < 0)
      throw new HipxError(`its copy cannot be loaded: ${native.hipx_error()}`);
    this.copy = { ...copy, original: program.descriptor };
    const { strayCounter } = copy;
    if (strayCounter === undefined) return;
    this.gpu.atEnd(() => {
      const strays = Number(this.counters?.read()[strayCounter]);
      if (strays > 0)
        this.miss(
          `${counted(strays, 'call or jump', 'calls or jumps')} went to code that hipx had not found`,
        );
    });
  }

  private countOf(hook: Hook, block: number): BlockCount {
    const { copy, counters } = this;
    if (!copy || !counters || !this.served.has(hook)) return { waves: 0, lanes: 0 };
    const from = counters.read();
    if (this.derived?.from !== from)
      this.derived = {
        from,
        waves: copy.counts.derive(from, 'waves'),
        lanes: copy.counts.derive(from, 'lanes'),
      };
    return { waves: this.derived.waves[block] ?? 0, lanes: this.derived.lanes[block] ?? 0 };
  }

  /** HIP checks a launch against the original's registers. All blocks of a cooperative one must be running at once. */
  private obstacleTo(
    { block, grid, operation }: hipx_launch_event,
    { descriptor, original }: { descriptor: Descriptor; original: Descriptor },
  ): string | undefined {
    const threads = block.x * block.y * block.z;
    const atOnce = descriptor.blocksAtOnce(threads);
    if (threads === 0 || atOnce >= original.blocksAtOnce(threads)) return undefined;
    if (atOnce === 0)
      return `with the registers of the probes, a block of ${threads} threads does not fit on a compute unit`;
    if (!operation.function?.includes('Cooperative')) return undefined;
    const units = new Uint32Array(1);
    hsa.hsa_agent_get_info(this.gpu.device.agent, COMPUTE_UNIT_COUNT as never, units);
    const room = (atOnce * (units[0] ?? 0)) / (descriptor.isa.isRdna ? 2 : 1);
    if (grid.x * grid.y * grid.z <= room) return undefined;
    return 'with the registers of the probes, the blocks of a cooperative launch do not all fit on the GPU at once';
  }
}

const hooks = new Set<Hook>();
/** By process and agent, and by process and kernel. After an exec, new ones take the same keys. */
const gpus = new Map<string, GpuUse>();
const kernels = new Map<string, ChosenKernel | undefined>();
/** An earlier tool can ask for the original of a kernel that this module has yet to see. */
const earlyOriginals = new Map<string, number>();
let isListening = false;

const keyOf = (id: bigint | number): string => `${waitingThread('onInstrument').pid} ${id}`;

function select({ kernel: { address, value: signature }, operation }: hipx_launch_event): void {
  const { kernel_id: id, name, plain_name: plainName, mangled_name: mangledName } = signature;
  const originals = earlyOriginals.get(keyOf(address)) ?? 0;
  earlyOriginals.delete(keyOf(address));
  kernels.set(keyOf(address), undefined);
  // A process on chipStar has no code objects to ask for.
  if (![...gpus.values()].some(({ device }) => device.pid === waitingThread('onInstrument').pid)) return;
  const found = codeOfKernel(id);
  const gpu = gpus.get(keyOf(found.agent));
  if (!gpu) return;
  const identity = {
    name: name ?? '',
    plainName: plainName ?? '',
    mangledName: mangledName ?? '',
    codeObjectId: kernelAt(found.kernel_object)?.codeObjectId ?? 0,
    device: gpu.device,
  };
  const choosers = [...hooks].filter(({ selector }) => selector?.chooses(identity, address) ?? true);
  if (choosers.length === 0) return;
  const kernel = new ChosenKernel(identity, gpu, choosers);
  kernels.set(keyOf(address), kernel);
  kernel.instrument(id, found);
  for (let left = originals; left > 0; left--) kernel.noteOriginalLaunch(true);
  operation.requests |= REQUEST.kernel;
}

function startListening(): void {
  const kernelOf = (event: hipx_launch_event): ChosenKernel | undefined =>
    kernels.get(keyOf(event.kernel.address));
  onDeviceReady((device) => {
    device.keepCodeObjects();
    for (const key of gpus.get(keyOf(device.agent))?.hasEnded === false ? kernels.keys() : [])
      if (key.startsWith(`${device.pid} `)) kernels.delete(key);
    gpus.set(keyOf(device.agent), new GpuUse(device));
  });
  onShutdown(({ agent }) => gpus.get(keyOf(agent))?.end());
  watchOriginalLaunches((event, isChoice) => {
    const key = keyOf(event.kernel.address);
    if (kernels.has(key)) kernels.get(key)?.noteOriginalLaunch(isChoice);
    else earlyOriginals.set(key, 1 + (earlyOriginals.get(key) ?? 0));
  });
  const source = {
    subscribe: 'hipx_on_launch',
    event: 'hipx_launch_event',
    title: 'onInstrument',
    options: 'select in turn',
  } as const;
  listen({ ...source, hook: select }, (event: hipx_launch_event) => {
    const { phase, flags } = event.operation;
    if (Number(phase) === PHASE.select) select(event);
    else if (Number(phase) === PHASE.begin && !(flags & OPERATION_FLAG.isCaptured))
      kernelOf(event)?.noteLaunch(event);
  });
}

export function addHook(
  filter: unknown,
  run: Hook['run'],
  options: InstrumentOptions = {},
): InstrumentHandle {
  const checked = filter === undefined ? undefined : checkedFilter('onInstrument', filter);
  requireFunction(run, 'onInstrument');
  if (options.onRefused !== undefined) requireFunction(options.onRefused, 'onRefused');
  if (!isListening) startListening();
  isListening = true;
  const hook = new Hook(checked, run, options);
  hooks.add(hook);
  return {
    coverage: () => hook.kernels.map((kernel) => kernel.coverageFor(hook)),
    remove() {
      hooks.delete(hook);
      hook.selector?.complaint.remove();
    },
  };
}
