/**
 * All of `import ... from 'hipx'` that does not depend on the ROCm release.
 * @module hipx/core
 */
// A name here can never be taken back, and that holds for every type in the modules that are exported whole.
export { HipxError } from './base/error.js';
export { onActivity, streamIdOf } from './gpu/activity.js';
export type { Activity, KernelActivity, LibraryCall, TransferActivity } from './api/activity-record.js';
export type { Direction, MemoryKind } from './api/enums.js';
export type { Gap, GapKind } from './api/gap.js';
export type * from './api/kernel-types.js';
export type { PassedArgument } from './api/passed-arguments.js';
export type { Readable, TypedArray, TypedArrayKind } from './api/readable.js';
export type { Meaning } from './api/schema.js';
export type * from './api/values.js';
export type { HookHandle, Synchronous } from './bridge/subscription.js';
export type * from './api/call-types.js';
export { type CodeKernel, type CodeObject, kernelAt, onCodeObject } from './gpu/code-objects.js';
export type { StoredKernel } from './formats/code/contents.js';
export { type Device, onDeviceReady, onShutdown, type SharedBuffer } from './gpu/device.js';
export { extractCodeObjects, type StoredCodeObject } from './formats/code/extract.js';
export type { Code, ReplaceOptions } from './gpu/tool-code.js';
export { counters, type SelectOptions } from './gpu/counters.js';
export { channel, compileProbe, markAccesses, onInstrument } from './gpu/instrument/index.js';
export type * from './gpu/instrument/types.js';
export { endProcess } from './hooks/end-process.js';
export { afterHook } from './hooks/after-hook.js';
export { onFinish, type ProgramEnd } from './hooks/finish.js';
export { functionsOf, hip, hsa } from './hooks/functions.js';
export { gaps, reportGap } from './hooks/gaps.js';
export { onEnter, onExit } from './hooks/hooks.js';
export { type Address, memory, type ScalarName, type ScalarValue } from './hooks/memory.js';
export { observe, type ObserveOptions, type Observer } from './hooks/observe.js';
export { declareBuffer, declaredBuffers } from './gpu/operations/declared-buffers.js';
export { currentProcess, type HookedProcess, withoutOtherHooks } from './hooks/process.js';
export { declareKernel } from './gpu/operations/declared-kernels.js';
export { deviceMemory } from './gpu/operations/device-memory.js';
export { onLaunch } from './gpu/operations/launch.js';
export { onAlloc, onCopy, onFill, onFree } from './gpu/operations/memory-operations.js';
export type * from './gpu/operations/types.js';
export type { CallStack, StackFrame } from './api/call-stack.js';
export { LaunchError } from './session/launch-error.js';
export { type RunOptions, runProgram } from './session/run-program.js';
export { withoutTimeLimit } from './hooks/time-limit.js';
export { openTrace } from './formats/trace/trace.js';
export type * from './formats/trace/types.js';
export type { Domain } from './api/libraries.js';
