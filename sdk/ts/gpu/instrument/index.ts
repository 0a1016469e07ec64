// The public functions of instrumentation. All behind them is loaded on first use, so that other tools start no slower.
import { buildWithHsa } from '../../setup/platform.js';
import { userFrames } from '../../base/messages.js';
import type { Synchronous } from '../../bridge/subscription.js';
import type { KernelFilter } from '../operations/types.js';
import type {
  Channel,
  ChannelField,
  ChannelOrigin,
  ChannelValues,
  InstrumentedKernel,
  InstrumentHandle,
  InstrumentOptions,
  Probe,
} from './types.js';

/* eslint-disable @typescript-eslint/no-require-imports -- in the bundle, only `require` is both lazy and synchronous */
const instrumenter = (): typeof import('./instrumenter.js') => require('./instrumenter.js') as never;
const probes = (): typeof import('./probe.js') => require('./probe.js') as never;
const channels = (): typeof import('./channel.js') => require('./channel.js') as never;
const touched = (): typeof import('./touched.js') => require('./touched.js') as never;
/* eslint-enable @typescript-eslint/no-require-imports */

type InstrumentHook = (kernel: InstrumentedKernel) => Synchronous;

/**
 * Calls `hook` at the first launch of each kernel, or of those that `filter` names, on each GPU of each process. The
 * kernel then runs as a copy that has the probes of all hooks.
 */
export function onInstrument(hook: InstrumentHook, options?: InstrumentOptions): InstrumentHandle;
export function onInstrument(
  filter: KernelFilter,
  hook: InstrumentHook,
  options?: InstrumentOptions,
): InstrumentHandle;
export function onInstrument(...parameters: unknown[]): InstrumentHandle {
  buildWithHsa('instrumenting kernels');
  const hasFilter = typeof parameters[0] !== 'function' && parameters.length > 1;
  const [filter, hook, options] = hasFilter
    ? [parameters[0] ?? null, parameters[1], parameters[2]]
    : [undefined, ...parameters];
  return instrumenter().addHook(filter, hook as InstrumentHook, options as InstrumentOptions | undefined);
}

/** `source` is HIP C++ with one function that is marked `HIPX_PROBE`. It is compiled when it is first put into a kernel. */
export function compileProbe(source: string): Probe {
  return new (probes().SourceProbe)(source, userFrames(new Error().stack)[0]);
}

/** In an `onInstrument` hook: gives the kernel the probes that `launch.snapshotTouched` needs. */
export function markAccesses(kernel: InstrumentedKernel): void {
  touched().addMarks(kernel);
}

/** `receive` is called for each lane of each `send` in a probe, soon afterwards, and at the latest as the program ends. */
export function channel<const Fields extends readonly ChannelField[]>(
  fields: Fields,
  receive: (values: ChannelValues<Fields>, origin: ChannelOrigin) => unknown,
): Channel {
  return new (channels().LiveChannel)(fields, receive as never, userFrames(new Error().stack)[0]);
}
