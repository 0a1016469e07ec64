// ROCm's kpack archives, to which TheRock's builds move the GPU code of their libraries. An archive has a header
// (magic, version, offset of the index), the code objects, and an index in MessagePack.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';

import type { BundleEntry } from './bundle.js';
import { asMap, type Metadata, messagePackIn } from './message-pack.js';
import { MAX_PIECE_BYTES, readUint64, Region } from './region.js';
import { decompressZstd, zstdContentSize } from './zstd.js';

export const KPACK_MAGIC = 'KPAK';
/** In place of its code, a library has this section. */
export const KPACK_SECTION = '.rocm_kpack_ref';

const HEADER_BYTES = 16;
const VERSION = 1;
const ANY_TARGET = '@GFXARCH@';

export interface KpackReference {
  /** What the archives' indexes call the library. */
  readonly name: string;
  /** From the library's folder. */
  readonly searchPaths: readonly string[];
}

export function kpackReferenceIn(section: Region): KpackReference {
  const { kernel_name: name, kpack_search_paths: paths } = messagePackIn(section, 'the kpack reference');
  const isPath = (path: unknown): path is string => typeof path === 'string' && !path.includes('\0');
  if (typeof name === 'string' && Array.isArray(paths) && paths.every(isPath))
    return { name, searchPaths: paths };
  throw section.damage(0, 'the kpack reference lacks its name or its paths');
}

/** The archives of every target, where HIP would look for them. */
export function kpackArchivesOf(library: string, { searchPaths }: KpackReference): string[] {
  const listed = (variable: string): string[] =>
    process.env[variable]?.split(delimiter).filter(Boolean) ?? [];
  const own = searchPaths.map((path) => resolve(dirname(realpathSync(library)), path));
  const chosen = listed('ROCM_KPACK_PATH');
  const patterns = chosen.length > 0 ? chosen : [...listed('ROCM_KPACK_PATH_PREFIX'), ...own];
  const paths = patterns.flatMap((pattern) => {
    const folder = dirname(pattern);
    const [start = '', end] = basename(pattern).split(ANY_TARGET);
    if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
    const fits = (name: string): boolean =>
      end === undefined ? name === start : name.startsWith(start) && name.slice(start.length).endsWith(end);
    return readdirSync(folder)
      .filter(fits)
      .sort()
      .map((name) => join(folder, name));
  });
  return [...new Set(paths)];
}

function unpacked(frame: Region, expectedSize: unknown): Region {
  const size = zstdContentSize(frame);
  if (!size || size > MAX_PIECE_BYTES || size !== (expectedSize ?? size))
    throw frame.damage(0, 'a compressed code object does not have the size that the index gives');
  const compressed = frame.read(0, frame.size, 'a compressed code object');
  try {
    const bytes = decompressZstd(compressed, size);
    if (bytes.length !== size) throw new Error('it does not unpack to its size');
    return Region.ofBytes(bytes, `${frame.place(0)}: in the compressed code object, once unpacked`);
  } catch (error) {
    throw frame.damage(0, `a compressed code object is damaged: ${(error as Error).message}`);
  }
}

/** The code objects as they are stored, by ordinal. */
function storedIn(archive: Region, index: Metadata, indexAt: number): Region[] {
  const part = (offset: unknown, size: unknown): Region => {
    const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;
    if (isCount(offset) && isCount(size)) return archive.part(offset, size, 'the stored code');
    throw archive.damage(indexAt, 'the index does not say where the code is');
  };
  const { compression_scheme: scheme = 'none', blobs } = index;
  if (scheme === 'none')
    return (Array.isArray(blobs) ? blobs : []).map(asMap).map(({ offset, size }) => part(offset, size));
  if (scheme !== 'zstd-per-kernel')
    throw archive.damage(indexAt, `the compression scheme ${JSON.stringify(scheme)} is unknown`);

  // A count, then each frame after its size.
  const list = part(index.zstd_offset, index.zstd_size);
  const numberAt = (at: number): number => list.read(at, 4, 'the list of compressed code').readUInt32LE();
  const frames: Region[] = [];
  for (let left = numberAt(0), at = 4; left > 0; left--) {
    const frame = list.part(at + 4, numberAt(at), 'a compressed code object');
    frames.push(frame);
    at += 4 + frame.size;
  }
  return frames;
}

/** Those of the library that the index calls `name`, or of all libraries. Each one's id is its target. */
export function* kpackEntries(archive: Region, name?: string): Generator<BundleEntry> {
  if (!archive.startsWith(KPACK_MAGIC)) throw archive.damage(0, 'this is no kpack archive');
  const header = archive.read(0, HEADER_BYTES, "a kpack archive's header");
  const version = header.readUInt32LE(4);
  if (version !== VERSION)
    throw archive.damage(4, `a kpack archive has version ${version}, and only ${VERSION} is known`);
  const indexAt = readUint64(header, 8);
  const index = messagePackIn(archive.from(indexAt), 'the index');
  if (!index.toc) throw archive.damage(indexAt, 'the index has no table of contents');
  const stored = storedIn(archive, index, indexAt);

  // A library has a key for each of its translation units: "lib/librocblas.so#0".
  for (const [key, byTarget] of Object.entries(asMap(index.toc))) {
    if (name !== undefined && key.replace(/#\d+$/, '') !== name) continue;
    for (const [id, entry] of Object.entries(asMap(byTarget))) {
      const { ordinal, original_size: size } = asMap(entry);
      const code = typeof ordinal === 'number' ? stored[ordinal] : undefined;
      if (!code) throw archive.damage(indexAt, `the index gives no code for ${key.slice(0, 100)}`);
      yield { id, content: index.compression_scheme === 'zstd-per-kernel' ? unpacked(code, size) : code };
    }
  }
}
