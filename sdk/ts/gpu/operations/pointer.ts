// An operation's pointer, through which a hook reads and writes the program's memory.
import type { ElementType } from '../../api/kernel-types.js';
import { elementSizeOf, ReadableBytes } from '../../api/readable.js';
import { formatAddress } from '../../api/storage.js';
import { deviceMemory, readDeviceBytes } from './device-memory.js';
import type { Allocation, DeclaredBuffer, DevicePointer } from './types.js';

export interface PointerFacts {
  readonly address: bigint;
  readonly size: bigint;
  readonly allocation: Allocation | undefined;
  readonly element?: ElementType | undefined;
  readonly buffer: DeclaredBuffer | undefined;
  readonly isConst: boolean;
}

/** Its facts are plain data, which stay valid after the hook. */
export class OperationPointer extends ReadableBytes implements DevicePointer {
  readonly address: bigint;
  readonly allocation: Allocation | undefined;
  readonly buffer: DeclaredBuffer | undefined;
  readonly offset: bigint;
  readonly isConst: boolean;
  readonly #checkIdle: () => void;

  constructor({ address, size, allocation, buffer, element, isConst }: PointerFacts, checkIdle: () => void) {
    super(size, buffer?.element ?? element);
    this.address = address;
    this.allocation = allocation;
    this.buffer = buffer;
    this.offset = allocation && address ? address - allocation.address : 0n;
    this.isConst = isConst;
    this.#checkIdle = checkIdle;
  }

  write(data: ArrayBufferView, start: number | bigint = 0): void {
    const elementSize = elementSizeOf(data instanceof DataView ? Uint8Array : data.constructor);
    const { offset } = this.locate(elementSize, data.byteLength / elementSize, start);
    deviceMemory.write(this.address + offset, data);
  }

  override toString(): string {
    return formatAddress(this.address);
  }

  toJSON(): string {
    return this.toString();
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    const { allocation, offset } = this;
    const home = allocation ? `, ${offset} into ${allocation.size} bytes of ${allocation.kind} memory` : '';
    return `Pointer(${this.toString()}${home})`;
  }

  protected checkReachable(): void {
    this.#checkIdle();
    if (this.allocation?.kind === 'array') throw new RangeError('an array has no address to read or write');
    if (!this.allocation && !this.size) throw new RangeError(`${this.toString()} leads into no allocation`);
  }

  protected copy(offset: bigint, into: Uint8Array): void {
    readDeviceBytes(this.address + offset, into);
  }
}
