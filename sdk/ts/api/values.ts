// How C values look in TypeScript. Types only, with no imports: the generator copies this file to its output.

/** An opaque runtime object. Handles of different kinds do not mix; `0n` is the null handle of every kind. */
export type Handle<Name extends string> = (bigint & { readonly __handle: Name }) | 0n;

/** A pointer into the program's memory that may only be read. */
export interface ConstPointer<T> {
  readonly address: bigint;
  readonly isNull: boolean;
  /** What it points to. Throws if the program could not read it either. */
  readonly value: Frozen<T>;
  /** The pointer `index` elements further on. */
  at(index: number): ConstPointer<T>;
}

/** A pointer into the program's memory. */
export interface Pointer<T> {
  readonly address: bigint;
  readonly isNull: boolean;
  /** What it points to. A struct is live: assigning to a field writes the program's memory. */
  value: T;
  /** The pointer `index` elements further on. */
  at(index: number): Pointer<T>;
}

/** A `char*`, which may or may not hold text. */
export interface CharPointer extends Pointer<number> {
  /** The text up to the first zero byte. When assigning, the buffer must have room for it. */
  text: string;
}

/** A C array inside a struct. */
export interface FixedArray<T> extends Iterable<T> {
  [index: number]: T;
  readonly length: number;
}

/** `T` with nothing writable, at any depth. */
export type Frozen<T> = T extends bigint | number | boolean | string | null
  ? T
  : T extends FixedArray<infer Element>
    ? Readonly<FixedArray<Frozen<Element>>>
    : T extends (...parameters: never[]) => unknown
      ? T
      : { readonly [Key in keyof T]: Frozen<T[Key]> };

/** Plain data for a `T`. Fields that are left out are zero. */
export type Initializer<T> = T extends bigint | number | boolean | string | null
  ? T
  : T extends { readonly address: bigint; readonly isNull: boolean }
    ? T | bigint | null
    : T extends FixedArray<infer Element>
      ? ArrayLike<Initializer<Element>>
      : { [Key in keyof T]?: Initializer<T[Key]> };

/** An address in the program, or bytes that are lent to it for the call and copied back. */
export type AddressArgument = bigint | null | { readonly address: bigint } | ArrayBufferView;

/** As well as an address: `{ value }` or an array, which are lent to the program and filled in by the call. */
export type PointerArgument<T> =
  bigint | null | ArrayBufferView | ConstPointer<T> | { value: Initializer<T> } | Initializer<T>[];
