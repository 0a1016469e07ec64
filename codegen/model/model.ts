// The one description from which every output is emitted: the schema, plus what only emitters need.
import type { Capture, Field, Library, Schema, Type } from '../../sdk/ts/api/schema.js';
import type { Header } from '../data/notes.js';

export interface Member extends Field {
  readonly doc: string;
}

export interface Parameter extends Member {
  /** The C++ type, as the header spells it. */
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

export interface TableSlot {
  readonly table: string;
  readonly offset: number;
}

/** One symbol of one library. Several may share an `Api`. */
export interface Export {
  readonly api: Api;
  readonly library: Library;
  readonly symbol: string;
  readonly slot?: TableSlot;
  /** It passes through `slot`, but that slot is another function's. */
  readonly borrowsSlot: boolean;
  readonly underLocks: boolean;
  readonly setsLastError: boolean;
  readonly captures: readonly Capture[];
}

export interface DispatchTable {
  readonly name: string;
  /** 0 if the release has no such table. */
  readonly size: number;
  readonly majorVersion: number;
}

export interface Model {
  readonly hipVersion: Schema['hipVersion'];
  readonly headers: readonly Header[];
  readonly apis: readonly Api[];
  readonly exports: readonly Export[];
  readonly natives: readonly Api[];
  readonly tables: readonly DispatchTable[];
  readonly tableOnly: readonly (TableSlot & { readonly name: string })[];
  readonly records: readonly (Named & RecordModel)[];
  readonly enums: readonly EnumModel[];
  readonly handles: readonly string[];
  readonly constants: readonly { readonly name: string; readonly value: number }[];
}
