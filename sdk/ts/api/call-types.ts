// The types of what a hook is given.
import type { HookTable } from '#generated/internal';

import type { CallStack } from './call-stack.js';

export type FunctionName = keyof HookTable;

/** A name, or a glob in which `*` is any run of characters and `?` is any one. */
export type Pattern = FunctionName | `${string}${'*' | '?'}${string}`;

type Shape<Glob extends string> = Glob extends `${infer Head}${'*' | '?'}${infer Tail}`
  ? `${Shape<Head>}${string}${Shape<Tail>}`
  : Glob;

/** The functions that a pattern may match. */
export type Matching<P extends Pattern> = P extends FunctionName ? P : Extract<FunctionName, Shape<P>>;

export type ArgsOf<Name extends FunctionName> = HookTable[Name]['args'];
export type ResultOf<Name extends FunctionName> = HookTable[Name]['result'];

export interface Call<Name extends FunctionName = FunctionName> {
  /** As in the user's source: hipMemcpy. */
  readonly name: Name;
  /** As the program is linked: hipMemcpy_spt. */
  readonly symbol: string;
  /** Unique in its process, and the same on entry and exit. */
  readonly id: bigint;
  readonly pid: number;
  readonly thread: number;
}

export interface BlockedCall<Name extends FunctionName = FunctionName> extends Call<Name> {
  /** Starts empty, and is the same object for all hooks of this call. */
  readonly state: Record<string, unknown>;
  /** It costs nothing unless it is read, and can be kept. */
  readonly stack: CallStack;
}

export interface EnterCall<Name extends FunctionName = FunctionName> extends BlockedCall<Name> {
  /** The function is not called, and the program gets `result`. Later enter hooks do not run. */
  skip(result: ResultOf<Name>): void;
}

export interface ExitCall<Name extends FunctionName = FunctionName> extends BlockedCall<Name> {
  /** What the program gets. A hook may change it. */
  result: ResultOf<Name>;
  /** An enter hook skipped the function. */
  readonly skipped: boolean;
}

export interface ObservedCall<Name extends FunctionName = FunctionName> extends Call<Name> {
  readonly result: ResultOf<Name>;
  readonly skipped: boolean;
}
