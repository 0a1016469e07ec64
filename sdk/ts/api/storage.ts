// Where the bytes of a C value are: at hand, or behind a pointer in the program.

/** The memory that pointers lead into. Each method throws if it cannot do as asked. */
export interface Memory {
  /** Throws if values from this memory may no longer be used. */
  checkValid(): void;
  read(address: bigint, into: Uint8Array): void;
  write(address: bigint, bytes: Uint8Array): void;
  readText(address: bigint): string;
  /** Puts a copy of the bytes where the program can use it until the call ends. */
  lend(bytes: Uint8Array): bigint;
}

export interface Storage {
  readonly memory: Memory;
  readonly view: DataView;
  /** Makes a range current in `view`, and gives its position there. */
  load(offset: number, size: number): number;
  /** The same, for a range that is about to be changed. */
  edit(offset: number, size: number): number;
  /** Follows the change. */
  save(offset: number, size: number): void;
}

export function bytesOf(view: ArrayBufferView, at = 0, size = view.byteLength - at): Uint8Array {
  if (at < 0 || at + size > view.byteLength) throw new RangeError('a value lies outside its bytes');
  return new Uint8Array(view.buffer, view.byteOffset + at, size);
}

export function formatAddress(address: bigint): string {
  return `0x${address.toString(16)}`;
}

export class LocalStorage implements Storage {
  constructor(
    readonly memory: Memory,
    readonly view: DataView,
    private readonly start = 0,
    private readonly writable = true,
  ) {}

  load(offset: number): number {
    this.memory.checkValid();
    return this.start + offset;
  }

  edit(offset: number): number {
    if (!this.writable) throw new TypeError('a recorded call cannot be changed');
    return this.load(offset);
  }

  save(): void {
    // The view is the value itself.
  }
}

/** Each access goes to the program, so a struct stays live. */
export class RemoteStorage implements Storage {
  view = new DataView(new ArrayBuffer(8));

  constructor(
    readonly memory: Memory,
    private readonly address: bigint,
    private readonly constant: boolean,
  ) {}

  load(offset: number, size: number): number {
    if (size > this.view.byteLength) this.view = new DataView(new ArrayBuffer(size));
    this.memory.read(this.address + BigInt(offset), bytesOf(this.view, 0, size));
    return 0;
  }

  edit(offset: number, size: number): number {
    if (this.constant) throw new TypeError('what a const pointer leads to cannot be changed');
    return this.load(offset, size);
  }

  save(offset: number, size: number): void {
    this.memory.write(this.address + BigInt(offset), bytesOf(this.view, 0, size));
  }
}
