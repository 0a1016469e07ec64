import type { Codec } from './codec.js';
import { checkedInteger, refuse } from './scalars.js';
import { formatAddress, type Memory, RemoteStorage } from './storage.js';

/** What `Pointer`, `ConstPointer` and `CharPointer` are at run time. */
export class ProgramPointer {
  readonly #memory: Memory;
  readonly #target: Codec;
  readonly #constant: boolean;

  constructor(
    readonly address: bigint,
    memory: Memory,
    target: Codec,
    constant: boolean,
  ) {
    this.#memory = memory;
    this.#target = target;
    this.#constant = constant;
  }

  get isNull(): boolean {
    return this.address === 0n;
  }

  get value(): unknown {
    return this.#target.read(this.#storage(), 0);
  }

  set value(value: unknown) {
    this.#target.write(this.#storage(), 0, value, 'value');
  }

  get text(): string {
    return this.#memory.readText(this.address);
  }

  set text(text: unknown) {
    this.#memory.write(this.address, terminated(text, 'text'));
  }

  at(index: number): ProgramPointer {
    const distance = checkedInteger(index, 64, true, 'index') * BigInt(this.#target.size);
    return new ProgramPointer(this.address + distance, this.#memory, this.#target, this.#constant);
  }

  toString(): string {
    return formatAddress(this.address);
  }

  toJSON(): string {
    return this.toString();
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `Pointer(${this.toString()})`;
  }

  #storage(): RemoteStorage {
    if (this.isNull) throw new TypeError('the pointer is null');
    return new RemoteStorage(this.#memory, this.address, this.#constant);
  }
}

/** Text as C has it. */
export function terminated(text: unknown, name: string): Uint8Array {
  if (typeof text !== 'string' || text.includes('\0')) refuse(name, text, 'a string with no zero character');
  return Buffer.from(`${text}\0`);
}

/** The address that a pointer, or null, stands for. Anything else is left for the caller to refuse. */
export function addressOf(value: unknown): unknown {
  if (value === null) return 0n;
  return typeof value === 'object' && 'address' in value ? value.address : value;
}
