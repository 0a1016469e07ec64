// All of `import ... from 'hipx'` that does not depend on the ROCm release.
export type * from './api/values.js';
export type * from './call-types.js';
export type { HookHandle, Synchronous } from './bridge/subscription.js';
export { onFinish, type ProgramEnd } from './finish.js';
export { hip, hsa } from './functions.js';
export { onEnter, onExit } from './hooks.js';
export { type Address, memory, type ScalarName } from './memory.js';
export { observe, type ObserveOptions, type Observer } from './observe.js';
export { deviceMemory } from './operations/device-memory.js';
export { onLaunch } from './operations/launch.js';
export { onAlloc, onCopy, onFill, onFree } from './operations/memory-operations.js';
export type * from './operations/types.js';
export type { Attachment } from './session/attachments.js';
export { type RunOptions, runProgram, type RunResult, withoutTimeLimit } from './session/run-program.js';
export { type Activity, type KernelActivity, onActivity, type TransferActivity } from './activity.js';
export { counters, type SelectOptions } from './counters/counters.js';
export * from './trace/index.js';
