// The host's side of `--uninitialized`. An allocation's bits lie behind its padding, where kernels set and test them.
import { deviceMemory, withoutOtherHooks } from '../../../core.js';
import type { Block } from './memory-map.js';

const PIECE_BYTES = 2 ** 22;
/** Probes read the bits in words, and one word ahead. */
export const BITS_ALIGNMENT = 8n;

export const bytesOfBits = (size: bigint): bigint => size / 8n + 2n * BITS_ALIGNMENT;

function* pieces(from: bigint, end: bigint): Generator<[address: bigint, length: number]> {
  for (let at = from; at < end; at += BigInt(PIECE_BYTES))
    yield [at, Math.min(Number(end - at), PIECE_BYTES)];
}

function fill(from: bigint, end: bigint, value: number): void {
  for (const [address, length] of pieces(from, end)) deviceMemory.write(address, Buffer.alloc(length, value));
}

/** The addresses of the bytes of bits that lie wholly within the range. */
function wholeBytesOf({ address, bits = 0n }: Block, start: bigint, end: bigint): [bigint, bigint] {
  return [bits + (start - address + 7n) / 8n, bits + (end - address) / 8n];
}

export function clearBits({ address, end, bits }: Block): void {
  if (bits !== undefined) fill(bits, bits + bytesOfBits(end - address), 0);
}

/** A kernel that sets a neighbouring bit meanwhile would lose it. So unless `isIdle`, whole bytes of bits are set. */
export function markWritten(block: Block, start: bigint, end: bigint, isIdle: boolean): void {
  const { address, bits } = block;
  if (bits === undefined || end <= start) return;
  if (!isIdle) return fill(bits + (start - address) / 8n, bits + (end - address + 7n) / 8n, 255);
  fill(...wholeBytesOf(block, start, end), 255);
  for (const edge of new Set([start, end].filter((each) => each % 8n !== 0n).map((each) => each & ~7n))) {
    const [from, to] = [Math.max(0, Number(start - edge)), Math.min(8, Number(end - edge))];
    const place = bits + (edge - address) / 8n;
    withoutOtherHooks(() => {
      const old = deviceMemory.read(place, 1).readUInt8();
      deviceMemory.write(place, Uint8Array.of(old | ((1 << to) - (1 << from))));
    });
  }
}

/** The first of eight aligned bytes of which none has been written. Fewer may be a struct's padding. */
export function firstUnwritten(block: Block, start: bigint, end: bigint): bigint | undefined {
  if (block.bits === undefined) return undefined;
  for (const [address, length] of pieces(...wholeBytesOf(block, start, end))) {
    const index = deviceMemory.read(address, length).indexOf(0);
    if (index >= 0) return block.address + 8n * (address + BigInt(index) - block.bits);
  }
  return undefined;
}

/** For a copy whose ends lie at the same distance from a multiple of eight. What is left at its edges stays as it is. */
export function copyBits(from: Block, source: bigint, to: Block, destination: bigint, size: bigint): void {
  const [first, end] = wholeBytesOf(from, source, source + size);
  const [target] = wholeBytesOf(to, destination, destination + size);
  for (const [address, length] of pieces(first, end))
    deviceMemory.write(target + address - first, deviceMemory.read(address, length));
}
