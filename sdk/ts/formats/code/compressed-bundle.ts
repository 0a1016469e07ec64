// Clang's compressed offload bundles, in versions 1 to 3.
import { createHash } from 'node:crypto';
import { inflateSync } from 'node:zlib';

import { HipxError } from '../../base/error.js';
import { MAX_PIECE_BYTES, readUint64, Region } from './region.js';
import { decompressZstd, zstdFrameSize } from './zstd.js';

export const COMPRESSED_MAGIC = 'CCOB';

const ZLIB = 0;
const ZSTD = 1;
const HASH_BYTES = 8;

interface Header {
  readonly bytes: number;
  readonly method: number;
  /** With the header. Version 1 leaves it to the compressed stream. */
  readonly totalSize: number | undefined;
  readonly unpackedSize: number;
  readonly hash: Buffer;
}

function readHeader(region: Region): Header {
  const what = "a compressed bundle's header";
  const version = region.read(0, 8, what).readUInt16LE(4);
  const bytes = { 1: 20, 2: 24, 3: 32 }[version];
  if (!bytes) throw region.damage(4, `a compressed bundle has version ${version}, and only 1 to 3 are known`);
  const header = region.read(0, bytes, what);
  const method = header.readUInt16LE(6);
  if (method !== ZLIB && method !== ZSTD) throw region.damage(6, `compression method ${method} is unknown`);

  const sizeAt = (offset: number): number =>
    version === 3 ? readUint64(header, offset) : header.readUInt32LE(offset);
  const totalSize = version === 1 ? undefined : sizeAt(8);
  const unpackedSize = sizeAt(bytes - HASH_BYTES - (version === 3 ? 8 : 4));
  if (totalSize !== undefined && totalSize <= bytes) {
    throw region.damage(8, `a compressed bundle cannot have ${totalSize} bytes`);
  }
  if (unpackedSize === 0 || unpackedSize > MAX_PIECE_BYTES) {
    throw region.damage(
      0,
      `a compressed bundle unpacks to ${unpackedSize} bytes, not 1 to ${MAX_PIECE_BYTES}`,
    );
  }
  return { bytes, method, totalSize, unpackedSize, hash: header.subarray(-HASH_BYTES) };
}

/** Gives the unpacked bytes, and how many of `stream` they took. */
function decompress(stream: Region, { method, unpackedSize }: Header): [Uint8Array, number] {
  if (method === ZSTD) {
    const frame = stream.read(0, zstdFrameSize(stream), 'the compressed data');
    return [decompressZstd(frame, unpackedSize), frame.length];
  }
  // Deflate grows nothing by more than a fraction.
  const input = stream.peek(0, Math.min(2 * unpackedSize + 1024, MAX_PIECE_BYTES));
  const { buffer, engine } = inflateSync(input, { info: true, maxOutputLength: unpackedSize }) as unknown as {
    buffer: Buffer;
    engine: { bytesWritten: number };
  };
  return [buffer, engine.bytesWritten];
}

/** Unpacks the bundle at the start of `region`, in which it takes `size` bytes. */
export function unpackBundle(region: Region): { unpacked: Region; size: number } {
  const header = readHeader(region);
  const whole = region.part(0, header.totalSize ?? region.size, 'a compressed bundle');
  try {
    const [bytes, used] = decompress(whole.from(header.bytes), header);
    const hash = createHash('md5').update(bytes).digest().subarray(0, HASH_BYTES);
    if (!hash.equals(header.hash)) throw new Error('its checksum does not match');
    const unpacked = Region.ofBytes(bytes, `${region.place(0)}: in the compressed bundle, once unpacked`);
    return { unpacked, size: header.totalSize ?? header.bytes + used };
  } catch (error) {
    if (error instanceof HipxError) throw error;
    throw region.damage(0, `a compressed bundle is damaged: ${(error as Error).message}`);
  }
}
