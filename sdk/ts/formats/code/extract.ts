// Finds the code objects in a file, with no ROCm.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { crc32 } from 'node:zlib';

import { cannotRead, HipxError } from '../../base/error.js';
import { bundleEntries, isBundle } from './bundle.js';
import { type Contents, contentsOf, targetIn } from './contents.js';
import { ELF_MAGIC, isGpuElf, sectionsOf } from './elf.js';
import { Region } from './region.js';

const ARCHIVE_MAGIC = '!<arch>\n';
const MEMBER_HEADER_BYTES = 60;
/** LLVM bitcode and SPIR-V, which a bundle may hold for the runtime to compile. */
const INTERMEDIATE_MAGICS = ['BC\xc0\xde', '\x03\x02\x23\x07'];

export interface StoredCodeObject extends Contents {
  readonly bytes: Buffer;
  /** zlib's CRC-32 of the bytes. */
  readonly crc32: number;
}

function codeObjectOf(code: Region, bundleId?: string): StoredCodeObject {
  const contents = contentsOf(code);
  const bytes = code.read(0, code.size, 'a code object');
  return { ...contents, target: contents.target ?? targetIn(bundleId), bytes, crc32: crc32(bytes) };
}

function* inBundles(region: Region): Generator<StoredCodeObject, void, void> {
  for (const { id, content } of bundleEntries(region)) {
    if (!id.includes('amdgcn') || INTERMEDIATE_MAGICS.some((magic) => content.startsWith(magic))) continue;
    if (!isGpuElf(content)) throw content.damage(0, `the code for ${id.slice(0, 100)} is no GPU ELF file`);
    yield codeObjectOf(content, id);
  }
}

function* inElf(file: Region): Generator<StoredCodeObject, void, void> {
  if (isGpuElf(file)) return yield codeObjectOf(file);
  for (const { name, content } of sectionsOf(file)) {
    if (name === '.hip_fatbin') yield* inBundles(content());
  }
}

function* inArchive(file: Region): Generator<StoredCodeObject, void, void> {
  for (let at = ARCHIVE_MAGIC.length; at < file.size; at += at % 2) {
    const header = file.read(at, MEMBER_HEADER_BYTES, "an archive member's header").toString('latin1');
    const size = /^\d+ *`\n$/.test(header.slice(48)) ? parseInt(header.slice(48), 10) : undefined;
    if (size === undefined) throw file.damage(at, "an archive member's header is damaged");
    const member = file.part(at + MEMBER_HEADER_BYTES, size, 'an archive member');
    if (member.startsWith(ELF_MAGIC)) yield* inElf(member);
    at += MEMBER_HEADER_BYTES + size;
  }
}

function inAnything(file: Region): Generator<StoredCodeObject, void, void> {
  if (file.startsWith(ELF_MAGIC)) return inElf(file);
  if (file.startsWith(ARCHIVE_MAGIC)) return inArchive(file);
  if (isBundle(file)) return inBundles(file);
  throw file.damage(0, 'this is no executable, library, offload bundle or code object');
}

function open(path: string): number {
  try {
    // Without O_NONBLOCK, opening a pipe would wait for its writer.
    return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    throw cannotRead(path, error);
  }
}

/**
 * The code objects in an executable, a library, an object file, a bundle or a bare code object, given by its
 * path or its bytes. Damage is thrown when it is reached, with its offset.
 */
export function* extractCodeObjects(source: string | Uint8Array): Generator<StoredCodeObject, void, void> {
  if (typeof source !== 'string') return yield* inAnything(Region.ofBytes(source, 'the code'));
  const descriptor = open(source);
  try {
    const status = fstatSync(descriptor);
    if (!status.isFile()) throw new HipxError(`cannot read ${source}: it is not a regular file`);
    yield* inAnything(Region.ofFile(descriptor, status.size, source));
  } finally {
    closeSync(descriptor);
  }
}
