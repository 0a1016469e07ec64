// onLaunch: each launch of a kernel, whichever function made it.
import type { hipx_launch_event, hipx_parameter } from '#generated/internal';

import type { Dimensions } from '../../api/kernel-types.js';
import { snapshot as plainData } from '../../api/codec.js';
import { bytesSpannedBy } from '../../api/passed-arguments.js';
import { checkedInteger, refuse } from '../../api/scalars.js';
import { entryOf } from '../../base/group.js';
import { type HookHandle, requireFunction, type Synchronous } from '../../bridge/subscription.js';
import { waitingThread } from '../../bridge/waiting-thread.js';
import { type Code, nativeCode, type ReplaceOptions } from '../tool-code.js';
import { listen } from '../../hooks/events.js';
import { checkNative, native } from '../../hooks/functions.js';
import { checkedAddress, memory } from '../../hooks/memory.js';
import { userFrames } from '../../base/messages.js';
import { codeOfKernel, kernelAt } from '../code-objects.js';
import { KernelSelector, checkedFilter, filterText } from '../kernel-selector.js';
import { OPERATION_FLAG, PHASE, REQUEST } from '../../api/abi-enums.js';
import { VALUE_TYPES } from '../../api/enums.js';
import { declarationsVersion, withDeclarations } from './declared-kernels.js';
import { recentAllocationAt } from './device-memory.js';
import { KernelArguments } from './kernel-arguments.js';
import { followPhases, LiveOperation } from './live-operation.js';
import { runOriginal, runsOriginal } from './original-launches.js';
import { snapshotOf, type SnapshotRequest } from './snapshot.js';
import type {
  ArgumentPointer,
  KernelArgument,
  KernelFilter,
  KernelParameter,
  KernelSignature,
  Launch,
  LaunchedCodeObject,
  MemoryRange,
  Snapshot,
} from './types.js';

type LaunchHook = (launch: Launch) => Synchronous;
type SnapshotCallback = (snapshot: Snapshot<MemoryRange>, launch: unknown) => unknown;

export class LiveLaunch extends LiveOperation<hipx_launch_event> {
  #arguments: KernelArguments | undefined;
  /** As the hook has set it. It takes effect if the hook does not throw. */
  #instrumented = true;
  #grid: Dimensions | undefined;
  #block: Dimensions | undefined;

  constructor(
    event: hipx_launch_event,
    readonly kernel: KernelSignature,
  ) {
    super(event);
  }

  get index(): number {
    return Number(this.event.index);
  }

  get graphPosition(): number {
    return Number(this.event.graph_position);
  }

  get grid(): Dimensions {
    return (this.#grid ??= this.#live('grid'));
  }

  set grid(grid: Dimensions) {
    this.#reshape('grid', grid);
  }

  get block(): Dimensions {
    return (this.#block ??= this.#live('block'));
  }

  set block(block: Dimensions) {
    this.#reshape('block', block);
  }

  get cooperative(): boolean {
    return this.has(OPERATION_FLAG.isCooperative);
  }

  get threads(): Dimensions {
    const { x, y, z } = this.event.threads;
    return { x, y, z };
  }

  get code(): LaunchedCodeObject | undefined {
    const found = codeOfKernel(this.event.kernel.value.kernel_id);
    if (found.byte_count === 0n) return undefined;
    return {
      codeObjectId: kernelAt(found.kernel_object)?.codeObjectId ?? 0,
      image: { address: found.load_address, size: found.load_size },
      file: { address: found.bytes, size: found.byte_count },
    };
  }

  get dynamicLds(): number {
    return this.event.dynamic_lds;
  }

  set dynamicLds(bytes: number) {
    this.checkChangeable();
    this.event.dynamic_lds = Number(checkedInteger(bytes, 32, false, 'dynamicLds'));
  }

  get args(): KernelArgument[] {
    return this.#loadArguments().list;
  }

  get pointers(): ArgumentPointer[] {
    return this.#loadArguments().pointers();
  }

  get instrumented(): boolean {
    return this.#instrumented && !runsOriginal(this.event);
  }

  set instrumented(value: boolean) {
    if (typeof value !== 'boolean') refuse('instrumented', value, 'true or false');
    if (this.phase === PHASE.end) throw new TypeError('the call has been made already');
    this.#instrumented = value;
  }

  replace(code: Code, { name }: ReplaceOptions = {}): void {
    if (this.phase === PHASE.end) throw new TypeError('the call has been made already');
    checkNative(native.hipx_launch_replace(this.event.launch, ...nativeCode(code), name ?? null));
    this.header.requests |= REQUEST.replace;
    this.#instrumented = false;
  }

  snapshot(first: readonly MemoryRange[] | SnapshotCallback, second?: SnapshotCallback): void {
    const callback = (Array.isArray(first) ? second : first) as SnapshotCallback;
    this.checkRunning('snapshot', callback);
    const ranges = typeof first === 'function' ? this.pointers.filter(({ allocation }) => allocation) : first;
    const added = ranges.map((range) => {
      const size = checkedInteger(range.size, 64, false, "a range's size");
      const position = native.hipx_snapshot_add(this.event.launch, checkedAddress(range), size);
      checkNative(position);
      return { range, position };
    });
    this.#requestSnapshot({ added }, callback);
  }

  snapshotTouched(callback: SnapshotCallback): void {
    this.checkRunning('snapshotTouched', callback);
    this.header.requests |= REQUEST.touched;
    this.#requestSnapshot({ added: [], hasTouched: true }, callback);
  }

  protected shownProperties(): string[] {
    return ['kernel', 'index', 'inGraph', 'grid', 'block', 'dynamicLds', 'args'];
  }

  override after(callback: (operation: never) => unknown): void {
    this.checkWaitable('after', callback);
    super.after(callback);
  }

  protected override commit(): void {
    if (!this.#instrumented && this.phase !== PHASE.end) runOriginal(this.event);
    if (!this.#arguments?.takeChange()) return;
    memory.write(this.event.arguments, this.#arguments.bytes);
    this.header.requests |= REQUEST.arguments;
  }

  protected override rollBack(): void {
    this.#instrumented = true;
    this.#arguments?.rollBack();
  }

  #requestSnapshot(request: SnapshotRequest, callback: SnapshotCallback): void {
    this.header.requests |= REQUEST.snapshot;
    this.endCallbacks.push(() => callback(snapshotOf(this.event, request), this));
  }

  #loadArguments(): KernelArguments {
    const { arguments: address, argument_count: count } = this.event;
    return (this.#arguments ??= new KernelArguments(
      this.kernel,
      memory.read(address, bytesSpannedBy(this.kernel.parameters)),
      count,
      { checkChangeable: () => this.checkChangeable(), checkIdle: this.checkIdle },
      (pointer) => recentAllocationAt(pointer, this.pid, this.event.allocation_epoch),
    ));
  }

  /** An object that follows the event from phase to phase, and prints as plain data. */
  #live(name: 'grid' | 'block'): Dimensions {
    const inspect = { value: () => plainData(this.event[name]) };
    const target = Object.defineProperty(
      { x: 0, y: 0, z: 0 },
      Symbol.for('nodejs.util.inspect.custom'),
      inspect,
    );
    return new Proxy(target, {
      get: (plain, key): unknown =>
        Reflect.get(typeof key === 'string' && Object.hasOwn(plain, key) ? this.event[name] : plain, key),
      set: (_, key, value) => {
        this.checkChangeable();
        return Reflect.set(this.event[name], key, value);
      },
    });
  }

  #reshape(name: 'grid' | 'block', value: unknown): void {
    this.checkChangeable();
    if (typeof value !== 'object' || !value) refuse(name, value, 'an object with x, y and z');
    this.event[name] = { x: 1, y: 1, z: 1, ...value };
  }
}

export function readParameter(parameter: Readonly<hipx_parameter>): KernelParameter {
  const element = VALUE_TYPES[parameter.element];
  return {
    name: parameter.name ?? '',
    typeName: parameter.type_name ?? '',
    type: VALUE_TYPES[parameter.type] ?? 'bytes',
    element: element === 'bytes' || element === 'pointer' ? undefined : element,
    isConst: parameter.is_const !== 0,
    offset: parameter.offset,
    size: parameter.size,
  };
}

function readSignature({ kernel: { address, value: kernel } }: hipx_launch_event): KernelSignature {
  const first = kernel.parameters;
  const stated = {
    name: kernel.name ?? '',
    plainName: kernel.plain_name ?? '',
    mangledName: kernel.mangled_name ?? '',
    staticLds: kernel.static_lds,
    parameters: Array.from({ length: kernel.parameter_count }, (_, index) =>
      readParameter(first.at(index).value),
    ),
  };
  return withDeclarations(stated, address);
}

/** Calls `hook` before each launch of a kernel, or of those that `filter` names. It may change the launch. */
export function onLaunch(hook: LaunchHook): HookHandle;
export function onLaunch(filter: KernelFilter, hook: LaunchHook): HookHandle;
export function onLaunch(...parameters: [LaunchHook] | [KernelFilter, LaunchHook]): HookHandle {
  const [filter, hook] = parameters.length === 2 ? parameters : [undefined, parameters[0]];
  if (parameters.length === 2) checkedFilter('onLaunch', filter);
  requireFunction(hook, 'onLaunch');
  const title = filter ? `onLaunch(${filterText(filter)})` : 'onLaunch';
  const [place] = userFrames(new Error().stack);
  const selector = filter ? new KernelSelector(filter, place ? `${place}: ${title}` : title) : undefined;
  const signatures = new Map<string, KernelSignature>();
  let declarationsSeen = declarationsVersion;
  const keyOf = (event: hipx_launch_event): string =>
    `${waitingThread('onLaunch').pid} ${event.kernel.address}`;

  const follow = followPhases((event: hipx_launch_event) => {
    if (declarationsSeen !== declarationsVersion) signatures.clear();
    declarationsSeen = declarationsVersion;
    return new LiveLaunch(
      event,
      entryOf(signatures, keyOf(event), () => readSignature(event)),
    );
  }, hook);
  const source = { subscribe: 'hipx_on_launch', event: 'hipx_launch_event', title, hook } as const;
  const handle = listen(source, (event: hipx_launch_event) => {
    if (Number(event.operation.phase) !== PHASE.select) return follow(event);
    // After an exec, another kernel may be where one was.
    signatures.delete(keyOf(event));
    if (selector) selector.judge(event);
    else event.operation.requests |= REQUEST.kernel;
  });
  return {
    remove(): void {
      handle.remove();
      selector?.complaint.remove();
    },
  };
}
