/** The functions and types of one ROCm release, as the generator writes them to schema.json. */
export interface Schema {
  readonly hipVersion: { readonly major: number; readonly minor: number; readonly patch: number };
  /** In the order of the native function table, so a position here is an index there. */
  readonly functions: readonly FunctionSchema[];
  /** A regular expression for the functions that are wrapped if the headers declare them. */
  readonly wrappedNames: string;
  /** libhipx_sdk's own C ABI, which the TypeScript side calls as it calls HIP. */
  readonly natives: readonly Signature[];
  readonly records: Readonly<Record<string, RecordSchema>>;
  readonly enums: Readonly<Record<string, EnumSchema>>;
}

/** The little of a schema that registering a hook needs, as in outline.json. */
export interface Outline {
  /** In hexadecimal. It tells whether a libhipx_sdk has the same functions in the same order. */
  readonly digest: string;
  /** The HIP that the build is for. */
  readonly runtime: { readonly soname: string; readonly major: number; readonly minor: number };
  readonly functions: readonly Pick<FunctionSchema, 'name' | 'hookName'>[];
}

/** What a trace carries of a schema. An added library's has no more. */
export type CarriedSchema = Pick<Schema, 'hipVersion' | 'functions' | 'records' | 'enums'>;

export type Meaning = 'launch' | 'copy' | 'fill' | 'alloc' | 'free';

export interface Signature {
  readonly name: string;
  /** The arguments, laid out as a struct. */
  readonly args: RecordSchema;
  readonly result: Type;
  /** Sixteen hexadecimal digits that change with any layout that the function can reach. */
  readonly layoutHash: string;
}

export interface FunctionSchema extends Signature {
  /** The name of one of LIBRARIES, or of an added library. */
  readonly library: string;
  readonly symbol: string;
  /** The name in the user's source: hipMemcpy for hipMemcpy_spt. */
  readonly hookName: string;
  /** The runtime may hold its locks around this call, so a hook on it must not call HIP. */
  readonly underLocks: boolean;
  readonly captures: readonly Capture[];
  readonly meaning?: Meaning;
}

/** Memory behind a pointer argument that is copied when a call is recorded. */
export interface Capture {
  /** Position of the pointer among the arguments. */
  readonly argument: number;
  readonly when: 'before' | 'after';
  /** Bytes in one element, or 0 for text that ends at a zero byte. */
  readonly elementSize: number;
  /** Position of the argument that holds the number of elements. One element if absent. */
  readonly count?: number;
}

export interface RecordSchema {
  readonly size: number;
  readonly union: boolean;
  /** Members of anonymous structs and unions are listed in place, as C names them. */
  readonly fields: readonly Field[];
}

export interface Field {
  readonly name: string;
  readonly type: Type;
  readonly offset: number;
  /** For a bit-field: its first bit, counted from `offset`, and its width. */
  readonly bits?: { readonly shift: number; readonly width: number };
}

export interface EnumSchema {
  readonly size: number;
  readonly signed: boolean;
  readonly values: Readonly<Record<string, number>>;
}

export type Type =
  | { readonly kind: 'void' | 'bool' | 'char' }
  /** An untyped pointer, or a pointer to a function. */
  | { readonly kind: 'address' }
  /** A `const char*`. */
  | { readonly kind: 'string' }
  | { readonly kind: 'int'; readonly size: number; readonly signed: boolean }
  | { readonly kind: 'float'; readonly size: number }
  /** Eight opaque bytes: a pointer to an undefined struct, or HSA's struct around a `handle`. */
  | { readonly kind: 'handle'; readonly name: string }
  | { readonly kind: 'enum' | 'record'; readonly name: string }
  | { readonly kind: 'array'; readonly element: Type; readonly length: number }
  | { readonly kind: 'pointer'; readonly target: Type; readonly constant: boolean };

export type TypeTables = Pick<Schema, 'records' | 'enums'>;

export function definitionOf<T>(table: Readonly<Record<string, T>>, name: string): T {
  if (!Object.hasOwn(table, name)) throw new Error(`the schema does not define ${name}`);
  return table[name] as T;
}

export function paddedTo8(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}

export function sizeOf(type: Type, tables: TypeTables): number {
  switch (type.kind) {
    case 'void':
      return 0;
    case 'bool':
    case 'char':
      return 1;
    case 'int':
    case 'float':
      return type.size;
    case 'enum':
      return definitionOf(tables.enums, type.name).size;
    case 'record':
      return definitionOf(tables.records, type.name).size;
    case 'array':
      return type.length * sizeOf(type.element, tables);
    case 'address':
    case 'string':
    case 'handle':
    case 'pointer':
      return 8;
  }
}
