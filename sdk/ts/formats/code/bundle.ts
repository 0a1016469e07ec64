// Clang's offload bundles, which hold a code object for each target.
import { COMPRESSED_MAGIC, unpackBundle } from './compressed-bundle.js';
import { readUint64, type Region } from './region.js';

const BUNDLE_MAGIC = '__CLANG_OFFLOAD_BUNDLE__';
const HEADER_BYTES = BUNDLE_MAGIC.length + 8;
const ENTRY_BYTES = 24;
const PADDING_STEP = 4096;

export interface BundleEntry {
  /** "hipv4-amdgcn-amd-amdhsa--gfx90a" */
  readonly id: string;
  readonly content: Region;
}

export function isBundle(region: Region): boolean {
  return region.startsWith(BUNDLE_MAGIC) || region.startsWith(COMPRESSED_MAGIC);
}

/** Yields the entries of the plain bundle at the start of `region`, and returns its size. */
function* plainEntries(region: Region): Generator<BundleEntry, number> {
  const count = readUint64(region.read(0, HEADER_BYTES, "a bundle's header"), BUNDLE_MAGIC.length);
  region.part(HEADER_BYTES, count * ENTRY_BYTES, `a bundle's list of ${count} entries`);
  let at = HEADER_BYTES;
  let end = at;
  for (let index = 0; index < count; index++) {
    const entry = region.read(at, ENTRY_BYTES, "a bundle's entry");
    const [offset, size, idSize] = [readUint64(entry, 0), readUint64(entry, 8), readUint64(entry, 16)];
    const id = region.read(at + ENTRY_BYTES, idSize, "an entry's name").toString();
    at += ENTRY_BYTES + idSize;
    if (size > 0) yield { id, content: region.part(offset, size, `the code for ${id.slice(0, 100)}`) };
    end = Math.max(end, at, size > 0 ? offset + size : 0);
  }
  return end;
}

function skipPadding(region: Region, start: number): number {
  for (let at = start; at < region.size; at += PADDING_STEP) {
    const found = region.peek(at, PADDING_STEP).findIndex((byte) => byte !== 0);
    if (found >= 0) return at + found;
  }
  return region.size;
}

/** Those of each bundle in `region`. A linker lays bundles end to end, with zeros between. */
export function* bundleEntries(region: Region): Generator<BundleEntry> {
  for (let at = skipPadding(region, 0); at < region.size; at = skipPadding(region, at)) {
    const rest = region.from(at);
    if (rest.startsWith(BUNDLE_MAGIC)) {
      at += yield* plainEntries(rest);
    } else if (rest.startsWith(COMPRESSED_MAGIC)) {
      const { unpacked, size } = unpackBundle(rest);
      if (!unpacked.startsWith(BUNDLE_MAGIC)) throw unpacked.damage(0, 'no bundle starts here');
      yield* plainEntries(unpacked);
      at += size;
    } else {
      throw region.damage(at, 'a bundle should start here, and none does');
    }
  }
}

/** A plain bundle. */
export function makeBundle(entries: readonly { id: string; bytes: Uint8Array }[]): Buffer {
  const words = (...values: number[]): Buffer => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
  let offset = entries.reduce((sum, { id }) => sum + ENTRY_BYTES + Buffer.byteLength(id), HEADER_BYTES);
  const list = entries.flatMap(({ id, bytes }) => {
    offset += bytes.length;
    return [words(offset - bytes.length, bytes.length, Buffer.byteLength(id)), Buffer.from(id)];
  });
  const contents = entries.map(({ bytes }) => bytes);
  return Buffer.concat([Buffer.from(BUNDLE_MAGIC), words(entries.length), ...list, ...contents]);
}
