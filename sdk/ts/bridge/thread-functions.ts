// The addon's functions for borrowing a thread of another process, from sdk/addon/attach/borrowing.cpp.

export interface StoppedThread {
  readonly pc: bigint;
  readonly sp: bigint;
  /** The number of the system call that it is in, or -1. */
  readonly call: number;
  readonly args: readonly bigint[];
  /** That call was blocked, has done nothing yet, and will start again. */
  readonly isWaiting: boolean;
}

export const DETOUR_FUNCTIONS = [
  'pthread_create',
  'pthread_detach',
  '__errno_location',
  'dlopen',
  'dlsym',
  'dlerror',
] as const;

/** Addresses are the other process's. */
export interface Detour extends Readonly<Record<(typeof DETOUR_FUNCTIONS)[number], bigint>> {
  /** Unused room for `codeBytes` of code. */
  readonly code: bigint;
  /** A page that is not mapped. It then starts with a pointer to the text of a refusal, and pthread_create's error. */
  readonly page: bigint;
  /** 0n to have `library` opened. */
  readonly hipx_attach: bigint;
  readonly library: string;
  readonly channel: string;
}

export interface ThreadFunctions {
  readonly codeBytes: number;
  /** Asks a thread to stop. Gives an errno, or 0. */
  interrupt(thread: number): number;
  /** Waits only a moment. A thread that has ended, or got a signal, has been released. */
  awaitStop(thread: number): StoppedThread | 'running' | 'released';
  /** Has a stopped thread start hipx in its process once it is released, and then go on as it was. */
  divert(thread: number, detour: Detour): boolean;
  release(thread: number): void;
}
