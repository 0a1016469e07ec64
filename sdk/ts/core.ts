// All of `import ... from 'hipx'` that does not depend on the ROCm release. A name here can never be taken back.
export { HipxError } from './base/error.js';
export { onActivity } from './gpu/activity.js';
export type { Activity, KernelActivity, TransferActivity } from './api/activity-record.js';
export type { Direction, MemoryKind } from './api/enums.js';
export type { Dimensions, ElementType } from './api/kernel-types.js';
export type { Readable, TypedArray, TypedArrayKind } from './api/readable.js';
export type { Meaning } from './api/schema.js';
export type {
  AddressArgument,
  CharPointer,
  ConstPointer,
  FixedArray,
  Frozen,
  Handle,
  Initializer,
  Pointer,
  PointerArgument,
} from './api/values.js';
export type { HookHandle, Synchronous } from './bridge/subscription.js';
export type {
  ArgsOf,
  BlockedCall,
  Call,
  EnterCall,
  ExitCall,
  FunctionName,
  Matching,
  ObservedCall,
  Pattern,
  ResultOf,
} from './api/call-types.js';
export { type CodeKernel, type CodeObject, kernelAt, onCodeObject } from './gpu/code-objects.js';
export type { StoredKernel } from './formats/code/contents.js';
export { type Device, onDeviceReady, onShutdown, type SharedBuffer } from './gpu/device.js';
export { extractCodeObjects, type StoredCodeObject } from './formats/code/extract.js';
export type { Code, ReplaceOptions } from './gpu/tool-code.js';
export { counters, type SelectOptions } from './gpu/counters.js';
export { endProcess } from './hooks/end-process.js';
export { onFinish, type ProgramEnd } from './hooks/finish.js';
export { hip, hsa } from './hooks/functions.js';
export { onEnter, onExit } from './hooks/hooks.js';
export { type Address, memory, type ScalarName, type ScalarValue } from './hooks/memory.js';
export { observe, type ObserveOptions, type Observer } from './hooks/observe.js';
export { deviceMemory } from './gpu/operations/device-memory.js';
export { onLaunch } from './gpu/operations/launch.js';
export { onAlloc, onCopy, onFill, onFree } from './gpu/operations/memory-operations.js';
export type {
  Alloc,
  AllocRequest,
  Allocation,
  ArgumentPointer,
  CallStack,
  Copy,
  DevicePointer,
  Fill,
  Free,
  KeptSnapshot,
  KernelArgument,
  KernelFilter,
  KernelParameter,
  KernelSignature,
  Launch,
  MemoryRange,
  Operation,
  PendingOperation,
  Region,
  Snapshot,
  SnapshotBuffer,
  StackFrame,
  Transfer,
} from './gpu/operations/types.js';
export { LaunchError } from './session/launch-error.js';
export { type RunOptions, runProgram } from './session/run-program.js';
export { withoutTimeLimit } from './hooks/time-limit.js';
export { openTrace } from './formats/trace/trace.js';
export type {
  TimedEvent,
  Trace,
  TraceActivity,
  TraceAllocation,
  TraceCall,
  TracedProcess,
  TraceEvent,
  TraceMarker,
} from './formats/trace/types.js';
export type { Domain } from './api/libraries.js';
