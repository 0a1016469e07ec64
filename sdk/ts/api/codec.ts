import type { Storage } from './storage.js';

/** Turns one C type into its TypeScript value, and back. */
export interface Codec {
  readonly size: number;
  read(storage: Storage, offset: number): unknown;
  /** `name` is for the message if the value does not fit. */
  write(storage: Storage, offset: number, value: unknown, name: string): void;
}

/** A struct or array whose members are read as they are asked for. */
export abstract class LiveValue {
  /** A plain copy of its members. */
  abstract toJSON(): unknown;

  [Symbol.for('nodejs.util.inspect.custom')](): unknown {
    return this.toJSON();
  }
}

/** Plain data that stays valid after a hook has returned. Pointers in it stay pointers. */
export function snapshot(value: unknown): unknown {
  return value instanceof LiveValue ? value.toJSON() : value;
}
