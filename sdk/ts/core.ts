// All of `import ... from 'hipx'` that does not depend on the ROCm release. A name here can never be taken back.
export { HipxError } from '../../setup/error.js';
export { onActivity } from './activity.js';
export type { Activity, KernelActivity, TransferActivity } from './activity-record.js';
export type { Direction, MemoryKind } from './api/enums.js';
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
} from './call-types.js';
export { type CodeKernel, type CodeObject, kernelAt, onCodeObject } from './code/code-objects.js';
export type { StoredKernel } from './code/contents.js';
export { type Device, onDeviceReady, onShutdown, type SharedBuffer } from './code/device.js';
export { extractCodeObjects, type StoredCodeObject } from './code/extract.js';
export type { Code, ReplaceOptions } from './code/tool-code.js';
export { counters, type SelectOptions } from './counters/counters.js';
export { endProcess } from './end-process.js';
export { onFinish, type ProgramEnd } from './finish.js';
export { hip, hsa } from './functions.js';
export { onEnter, onExit } from './hooks.js';
export { type Address, memory, type ScalarName, type ScalarValue, type TypedArrayKind } from './memory.js';
export { observe, type ObserveOptions, type Observer } from './observe.js';
export { deviceMemory } from './operations/device-memory.js';
export { onLaunch } from './operations/launch.js';
export { onAlloc, onCopy, onFill, onFree } from './operations/memory-operations.js';
export type {
  Alloc,
  AllocRequest,
  Allocation,
  ArgumentPointer,
  CallStack,
  Copy,
  DevicePointer,
  Dimensions,
  ElementType,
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
  Readable,
  Region,
  Snapshot,
  SnapshotBuffer,
  StackFrame,
  Transfer,
  TypedArray,
} from './operations/types.js';
export { LaunchError } from './session/launch-error.js';
export { type RunOptions, runProgram } from './session/run-program.js';
export { withoutTimeLimit } from './time-limit.js';
export { openTrace } from './trace/trace.js';
export type {
  Domain,
  TimedEvent,
  Trace,
  TraceActivity,
  TraceAllocation,
  TraceCall,
  TracedProcess,
  TraceEvent,
  TraceMarker,
} from './trace/types.js';
