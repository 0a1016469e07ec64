// The addon's functions for starting a program and ending with it, from sdk/addon/process_functions.cpp.

export interface LaunchRequest {
  /** Strings that each end with a 0. */
  readonly command: Buffer;
  readonly environment: Buffer;
  /** These stay open. A standard one that is not among them is closed. */
  readonly descriptors: readonly number[];
  /** Bit 0 is signal 1. */
  readonly ignoredSignals: bigint;
  readonly blockedSignals: bigint;
  /** 0 keeps this process's. */
  readonly openFileLimit: number;
  /** The path of the signal-witness program. */
  readonly witness: string;
  /** The witness removes it if this process is killed. May be empty. */
  readonly temporaryFolder: string;
}

export interface ProcessFunctions {
  /** Gives the program's pid, or minus an errno. */
  launch(request: LaunchRequest): number;
  /** In place of `launch`: the program is the process that started this one, and holds the socket's other end. */
  followStarter(socket: number): void;
  /** Keeps Node running until it has called `listener`, with -1 for no status and 0 for no signal. */
  onProgramEnd(listener: (status: number, signal: number) => void): void;
  /** Points a descriptor at /dev/null. */
  redirectToNull(descriptor: number): void;
  makeBlocking(descriptor: number): void;
  /** Locks an open file for as long as it is open. False if another process has. */
  tryToLock(descriptor: number): boolean;
  /** Without Node's clean-up, which would undo the program's changes to the terminal. */
  endNow(status: number, signal: number): never;
}
