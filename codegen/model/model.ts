// The one description from which every output is emitted: the schema, plus what only emitters need.
import type { Header, Library, LibraryRow } from '../../sdk/ts/api/libraries.js';
import type { Capture, Field, Meaning, Schema, Type } from '../../sdk/ts/api/schema.js';

/** Starts each name in hipx's own C ABI. */
export const NATIVE_PREFIX = 'hipx_';

export interface Member extends Field {
  readonly doc: string;
}

export interface Parameter extends Member {
  /** As the header spells it. */
  readonly spelling: string;
}

export interface RecordModel<M extends Member = Member> {
  readonly size: number;
  readonly union: boolean;
  readonly fields: readonly M[];
}

export interface Named {
  readonly name: string;
  /** An expression that names the type in C++, even if it has no name there. */
  readonly cppType: string;
  readonly doc: string;
}

export interface EnumModel extends Named {
  readonly size: number;
  readonly signed: boolean;
  readonly values: readonly { readonly name: string; readonly value: number; readonly doc: string }[];
}

/** A function's C signature. */
export interface Api {
  readonly name: string;
  readonly hookName: string;
  readonly doc: string;
  readonly args: RecordModel<Parameter>;
  readonly result: Type;
  readonly resultSpelling: string;
  readonly layoutHash: string;
}

/** A place in one of the dispatch tables through which HIP and HSA route their own exports. */
export interface TableSlot {
  readonly table: string;
  readonly offset: number;
}

/** Where the value of a role lies. */
export interface Binding {
  readonly role: string;
  readonly size: number;
  /** Among the arguments, or else in each element behind the pointer at `pointerOffset`. */
  readonly offset: number;
  readonly pointerOffset: number;
  /** The size of such an element; 0 if the value is among the arguments. */
  readonly stride: number;
}

/** What a function does, and where its operands lie: its entry in data/meanings.ts, with this release's offsets. */
export interface FunctionTraits {
  readonly meaning: Meaning;
  readonly memory: string;
  readonly elementSize: number;
  readonly isAsync: boolean;
  readonly isCooperative: boolean;
  /** Its null stream is the thread's own. */
  readonly isPerThread: boolean;
  readonly bindings: readonly Binding[];
}

/** One symbol of one library. Several may share an `Api`. */
export interface Export {
  readonly api: Api;
  readonly library: Library;
  readonly symbol: string;
  readonly slot?: TableSlot;
  /** It is an old spelling of another function, and `slot` is that function's. */
  readonly borrowsSlot: boolean;
  readonly underLocks: boolean;
  readonly returnsStatus: boolean;
  readonly setsLastError: boolean;
  readonly captures: readonly Capture[];
  readonly traits?: FunctionTraits;
}

export interface DispatchTable {
  readonly name: string;
  /** 0 if the release has no such table. */
  readonly size: number;
  readonly majorVersion: number;
}

export interface Model {
  readonly hipVersion: Schema['hipVersion'];
  readonly libraries: readonly LibraryRow[];
  /** Those that this release has. */
  readonly headers: readonly Header[];
  readonly apis: readonly Api[];
  readonly exports: readonly Export[];
  readonly roles: readonly string[];
  readonly natives: readonly Api[];
  readonly tables: readonly DispatchTable[];
  readonly tableOnly: readonly (TableSlot & { readonly name: string })[];
  readonly records: readonly (Named & RecordModel)[];
  readonly enums: readonly EnumModel[];
  readonly handles: readonly string[];
  readonly constants: readonly { readonly name: string; readonly value: number }[];
}
