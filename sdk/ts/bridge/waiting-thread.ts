import { bytesOf, formatAddress, type Memory } from '../api/storage.js';
import { ThreadEnded } from '../base/messages.js';
import type { Action } from './addon.js';
import type { Host } from './host.js';
import type { Subscription } from './subscription.js';

const MAX_TEXT_BYTES = 64 * 2 ** 20;
const CALL_HEADER_BYTES = 64;
const RESULT_OFFSET = 32;

let current: WaitingThread | undefined;

export function isInHook(): boolean {
  return current !== undefined;
}

/** The thread whose hook is running. */
export function waitingThread(user: string): WaitingThread {
  if (current) return current;
  throw new Error(`${user} works only inside a hook that the program waits for`);
}

/** Runs an observer, which has no thread to itself even if another hook is further up the stack. */
export function withoutThread(work: () => void): void {
  const outer = current;
  current = undefined;
  try {
    work();
  } finally {
    current = outer;
  }
}

/** A thread of the program, for as long as it waits for one hook. It makes the hook's copies and calls. */
export class WaitingThread implements Memory {
  private isWaiting = true;
  /** It is in a real function, and other threads' hooks run meanwhile. */
  private isBusy = false;
  private readonly outer = current;
  /** Its commands' data area. Hooks that run at once lie on one stack, and each has the next. */
  private readonly area: number = (this.outer?.area ?? -1) + 1;
  /** Blocks that `allocate` has made and `releaseSince` has not freed. */
  allocationCount = 0;
  /** No other thread's hook may run during its calls. */
  isAlone = false;
  /** An event comes with a copy of some memory, which holds until a command may have changed that. */
  hasEnclosure = false;

  constructor(
    private readonly host: Host,
    private readonly slot: number,
    private readonly at: number,
    readonly subscription: Subscription,
    /** Why HIP must not be called now, if so. */
    readonly holdsLocksFor: string | undefined,
  ) {
    // eslint-disable-next-line @typescript-eslint/no-this-alias -- `hip.*` and `memory.*` find it there
    current = this;
  }

  get pid(): number {
    this.checkValid();
    return this.host.view.getInt32(this.at + this.host.layout.slot.pid, true);
  }

  get tid(): number {
    this.checkValid();
    return this.host.view.getInt32(this.at + this.host.layout.slot.tid, true);
  }

  /** Differs for each process, and after each `exec`. */
  get connection(): number {
    return this.host.view.getUint32(this.at + this.host.layout.slot.connection, true);
  }

  /** The number of the first function of its process's build. */
  get build(): number {
    return this.host.view.getUint32(this.at + this.host.layout.slot.build, true);
  }

  invalidate(): void {
    this.isWaiting = false;
    current = this.outer;
  }

  checkValid(): void {
    if (!this.isWaiting)
      throw new Error("a hook's arguments are valid only until it returns; copy what you need");
    if (this.isBusy) throw new Error("a hook's arguments cannot be used from another thread's hook");
  }

  read(address: bigint, into: Uint8Array): void {
    if (this.hasEnclosure && this.readEnclosed(address, into)) return;
    this.inPieces(address, into, (from, piece) => {
      if (!this.command('Read', from, piece.length)) throw badAddress('read', address, into.length);
      piece.set(this.data(piece.length));
    });
  }

  write(address: bigint, bytes: Uint8Array): void {
    this.inPieces(address, bytes, (to, piece) => {
      this.data(piece.length).set(piece);
      if (!this.command('Write', to, piece.length)) throw badAddress('write', address, bytes.length);
    });
  }

  readText(address: bigint): string {
    const { dataBytes } = this.host.layout.slot;
    const pieces: Buffer[] = [];
    for (let done = 0; done < MAX_TEXT_BYTES; done += dataBytes) {
      if (!this.command('ReadText', address + BigInt(done), dataBytes)) {
        throw new RangeError(`the program cannot read text at ${formatAddress(address)}`);
      }
      const length = Number(this.reply('length'));
      pieces.push(Buffer.from(this.data(length)));
      if (length < dataBytes) return Buffer.concat(pieces).toString();
    }
    throw new RangeError(`the text at ${formatAddress(address)} is longer than ${MAX_TEXT_BYTES} bytes`);
  }

  lend(bytes: Uint8Array): bigint {
    return this.copyIn('AllocateForCall', bytes);
  }

  /** Like `lend`, but freed by `releaseSince`, or when the hook returns. */
  allocate(bytes: Uint8Array): bigint {
    this.allocationCount++;
    return this.copyIn('Allocate', bytes);
  }

  /** Like `allocate`, for zeroed memory that the program fills. */
  reserve(length: number): bigint {
    this.allocationCount++;
    return this.obtain('Allocate', length);
  }

  releaseSince(allocationCount: number): void {
    if (this.allocationCount > allocationCount)
      this.command('Release', 0n, this.allocationCount - allocationCount);
    this.allocationCount = allocationCount;
  }

  /** Gives the bytes of the result, or nothing if the process lacks the function. */
  call(action: 'Call' | 'CallNative', index: number, args: Uint8Array): Uint8Array | undefined {
    this.data(CALL_HEADER_BYTES + args.length).set(args, CALL_HEADER_BYTES);
    if (!this.command(action, BigInt(index), 0)) return undefined;
    return this.data(CALL_HEADER_BYTES).slice(RESULT_OFFSET);
  }

  private readEnclosed(address: bigint, into: Uint8Array): boolean {
    this.checkValid();
    const {
      view,
      layout: { slot },
    } = this.host;
    const size = view.getUint32(this.at + slot.enclosedSize, true);
    const offset = Number(address - view.getBigUint64(this.at + slot.enclosedAddress, true));
    if (offset < 0 || offset + into.length > size) return false;
    into.set(bytesOf(view, this.at + slot.payload + slot.payloadBytes - size + offset, into.length));
    return true;
  }

  private obtain(action: Action, length: number): bigint {
    if (!this.command(action, 0n, length))
      throw new RangeError(`the program cannot allocate ${length} bytes`);
    return this.reply('address');
  }

  private copyIn(action: Action, bytes: Uint8Array): bigint {
    const address = this.obtain(action, bytes.length);
    this.write(address, bytes);
    return address;
  }

  private inPieces(
    address: bigint,
    bytes: Uint8Array,
    copy: (address: bigint, piece: Uint8Array) => void,
  ): void {
    const { dataBytes } = this.host.layout.slot;
    for (let done = 0; done < bytes.length; done += dataBytes) {
      copy(address + BigInt(done), bytes.subarray(done, done + dataBytes));
    }
  }

  private data(length: number): Uint8Array {
    this.checkValid();
    const { channel, slot } = this.host.layout;
    return bytesOf(this.host.view, channel.dataAreas + this.area * slot.dataBytes, length);
  }

  private reply(field: 'address' | 'length'): bigint {
    return this.host.view.getBigUint64(this.at + this.host.layout.slot[field], true);
  }

  private command(action: Action, address: bigint, length: number): boolean {
    this.checkValid();
    if (BigInt.asUintN(64, address) !== address) return false;
    this.hasEnclosure = false;
    const { view, layout } = this.host;
    view.setUint32(this.at + layout.slot.action, layout.actions[action], true);
    view.setBigUint64(this.at + layout.slot.address, address, true);
    view.setBigUint64(this.at + layout.slot.length, BigInt(length), true);
    view.setUint32(this.at + layout.slot.area, this.area, true);
    const mayBlock = !this.isAlone && (action === 'Call' || action === 'CallNative');
    this.isBusy = true;
    const hasReplied = this.host.runCommand(this.slot, mayBlock && this.area + 1 < layout.slot.areaCount);
    this.isBusy = false;
    if (!hasReplied) throw new ThreadEnded();
    return view.getUint32(this.at + layout.slot.failed, true) === 0;
  }
}

function badAddress(verb: string, address: bigint, length: number): RangeError {
  return new RangeError(`the program cannot ${verb} ${length} bytes at ${formatAddress(address)}`);
}
