// Any memory that a GPU can reach, from a hook. A bad address is an exception here, not a fault there.
import type { hipx_allocation } from '#generated/internal';

import { arrayToFill, type TypedArrayKind } from '../../api/readable.js';
import { bytesOf } from '../../api/storage.js';
import { waitingThread } from '../../bridge/waiting-thread.js';
import { checkNative, native } from '../../hooks/functions.js';
import { type Address, checkedAddress, checkedBytes } from '../../hooks/memory.js';
import { allocationOf } from './allocation.js';
import type { Allocation, MemoryRange } from './types.js';

/** How much is in transit at a time, in the program's own memory. */
const PIECE_BYTES = 4 * 2 ** 20;

/** Goes through `bytes` in pieces, with a buffer in the program that can hold one. */
function staged(
  user: string,
  bytes: Uint8Array,
  move: (staging: bigint, piece: Uint8Array, at: bigint) => void,
): void {
  const thread = waitingThread(user);
  const allocationsBefore = thread.allocationCount;
  try {
    const staging = thread.reserve(Math.min(bytes.length, PIECE_BYTES));
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      move(staging, bytes.subarray(at, at + PIECE_BYTES), BigInt(at));
    }
  } finally {
    thread.releaseSince(allocationsBefore);
  }
}

export function readDeviceBytes(address: bigint, into: Uint8Array): void {
  staged('deviceMemory.read', into, (staging, piece, at) => {
    checkNative(native.hipx_device_read(staging, address + at, BigInt(piece.length)));
    waitingThread('deviceMemory.read').read(staging, piece);
  });
}

function lookUp(find: (found: { value: object }) => void): Allocation | undefined {
  const found = { value: {} };
  find(found);
  return allocationOf(found.value as hipx_allocation);
}

/** These copy at once, without waiting for any stream, and work in every hook that the program waits for. */
export const deviceMemory = {
  /** A copy of `length` bytes. */
  read(address: Address, length: number | bigint): Buffer {
    return Buffer.from(deviceMemory.readArray(Uint8Array, address, length).buffer);
  },

  /** A copy of `count` elements: `deviceMemory.readArray(Float32Array, address, 16)`. */
  readArray<T extends ArrayBufferView>(Kind: TypedArrayKind<T>, address: Address, count: number | bigint): T {
    const array = arrayToFill(Kind, count);
    readDeviceBytes(checkedAddress(address), bytesOf(array));
    return array;
  },

  write(address: Address, data: ArrayBufferView): void {
    const start = checkedAddress(address);
    staged('deviceMemory.write', checkedBytes(data), (staging, piece, at) => {
      waitingThread('deviceMemory.write').write(staging, piece);
      checkNative(native.hipx_device_write(start + at, staging, BigInt(piece.length)));
    });
  },

  /** The live allocation that holds the address. */
  allocationAt(address: Address): Allocation | undefined {
    const { holdsLocksFor } = waitingThread('deviceMemory.allocationAt');
    if (holdsLocksFor) {
      throw new Error(
        `deviceMemory.allocationAt could deadlock here: HIP may hold its locks during ${holdsLocksFor}`,
      );
    }
    return lookUp((found) => native.hipx_allocation_at(checkedAddress(address), found));
  },

  /** The range of `hipMemAddressReserve` that holds the address. */
  reservationAt(address: Address): MemoryRange | undefined {
    const range = lookUp((found) => native.hipx_reservation_at(checkedAddress(address), found));
    return range && { address: range.address, size: range.size };
  },

  /** The accessible memory that is mapped in a reservation. */
  mappedIn(reservation: MemoryRange): Allocation[] {
    const all: Allocation[] = [];
    const end = reservation.address + reservation.size;
    for (let from = reservation.address; from < end;) {
      const next = lookUp((found) => native.hipx_first_mapped_in(from, end - from, found));
      if (!next) break;
      all.push(next);
      from = next.address + next.size;
    }
    return all;
  },
};

const MAX_RECENT_ALLOCATIONS = 64;
let recent = { pid: 0, epoch: 0n, allocations: [] as Allocation[] };

/** As `allocationAt`, which takes several steps in the program. Most launches point where the last ones did. */
export function recentAllocationAt(address: bigint, pid: number, epoch: bigint): Allocation | undefined {
  if (recent.pid !== pid || recent.epoch !== epoch || recent.allocations.length >= MAX_RECENT_ALLOCATIONS)
    recent = { pid, epoch, allocations: [] };
  // Other threads' hooks run during a look-up, and may start a new list.
  const { allocations } = recent;
  const known = allocations.find((each) => each.address <= address && address < each.address + each.size);
  const found = known ?? deviceMemory.allocationAt(address);
  // Mapped pieces join and part without being allocated or freed.
  if (!known && found?.id && found.kind !== 'mapped') allocations.push(found);
  return found && { ...found };
}
