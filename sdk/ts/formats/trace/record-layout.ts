// Offsets in the records of a trace, from the start of each. runtime/trace/format.h has the structs.

export const HEAD = { thread: 8, flags: 12, depth: 14, id: 16, start: 24, end: 32, bytes: 40 } as const;

export const CALL_FAILED = 1;
export const CALL_HAS_DETAILS = 2;
/** From the end of a call that has details. */
export const DETAILS = { argumentsSize: -12, kernel: -8, stack: -4, bytes: 12 } as const;
export const STACK = {
  frames: 8,
  offset: 8,
  moduleTime: 16,
  module: 24,
  function: 28,
  frameBytes: 32,
} as const;

export const ACTIVITY = {
  fixedSize: 40,
  counterCount: 44,
  annotationSize: 48,
  name: 52,
  submitted: 56,
  stream: 64,
  device: 72,
  agent: 76,
  sourceDevice: 80,
  sourceAgent: 84,
  destinationDevice: 88,
  destinationAgent: 92,
  byteCount: 96,
  queueId: 104,
  dispatchId: 112,
  kernelId: 120,
  grid: 124,
  block: 136,
  lds: 148,
  staticLds: 152,
  scratch: 156,
  vgprs: 160,
  agprs: 164,
  sgprs: 168,
  direction: 172,
  /** What every record has. Those of early traces end here. */
  bytes: 176,
  streamId: 176,
  libraryCallId: 184,
  libraryFunction: 192,
  libraryArgumentsSize: 196,
  allocatedRegisters: 200,
} as const;
export const COUNTER = { value: 8, bytes: 16 } as const;
/** An activity's flags, beside those of the C ABI. */
export const HAS_ARGUMENTS = 0x4000;
export const CALL_TRACED = 0x8000;

export const ALLOCATION = {
  address: 40,
  byteCount: 48,
  device: 56,
  agent: 60,
  memory: 64,
  bytes: 72,
} as const;

export const ALLOCATION_KINDS = ['alloc', 'free'] as const;

/** The difference of two 64-bit times, without the cost of a bigint. Exact up to 104 days. */
export function timeBetween(view: DataView, startAt: number, endAt: number): number {
  const high = view.getUint32(endAt + 4, true) - view.getUint32(startAt + 4, true);
  return high * 2 ** 32 + (view.getUint32(endAt, true) - view.getUint32(startAt, true));
}
