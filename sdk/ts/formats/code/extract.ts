// Finds the code objects in a file, with no ROCm.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { crc32 } from 'node:zlib';

import { cannotRead, HipxError } from '../../base/error.js';
import { bundleEntries, type BundleEntry, isBundle } from './bundle.js';
import { type Contents, contentsOf, targetIn } from './contents.js';
import { ELF_MAGIC, isGpuElf, sectionsOf } from './elf.js';
import { KPACK_MAGIC, KPACK_SECTION, kpackArchivesOf, kpackEntries, kpackReferenceIn } from './kpack.js';
import { Region } from './region.js';
import { SPIRV_MAGIC, spirvContentsOf } from './spirv.js';

const ARCHIVE_MAGIC = '!<arch>\n';
const MEMBER_HEADER_BYTES = 60;
/** LLVM bitcode and SPIR-V, which a bundle may hold for AMD's runtime to compile. */
const INTERMEDIATE_MAGICS = ['BC\xc0\xde', SPIRV_MAGIC];
/** The ids of such entries vary with LLVM's version, so the ELF header decides, and these only tell damage. */
const AMD_GPU_ID = /amdg(cn|pu)|gfx/;
const CHIPSTAR_ID = /^hip-spirv?64(?!.*amd)/;

type Found = Generator<StoredCodeObject, void, void>;

export interface StoredCodeObject extends Contents {
  readonly bytes: Buffer;
  /** zlib's CRC-32 of the bytes. */
  readonly crc32: number;
}

function codeObjectOf(code: Region, bundleId?: string): StoredCodeObject {
  const contents = code.startsWith(SPIRV_MAGIC) ? spirvContentsOf(code) : contentsOf(code);
  const bytes = code.read(0, code.size, 'a code object');
  return { ...contents, target: contents.target ?? targetIn(bundleId), bytes, crc32: crc32(bytes) };
}

function* inEntries(entries: Iterable<BundleEntry>): Found {
  for (const { id, content } of entries) {
    if (CHIPSTAR_ID.test(id) && !content.startsWith(SPIRV_MAGIC))
      throw content.damage(0, `the code for ${id.slice(0, 100)} is no SPIR-V module`);
    if (isGpuElf(content) || CHIPSTAR_ID.test(id)) yield codeObjectOf(content, id);
    else if (AMD_GPU_ID.test(id) && !INTERMEDIATE_MAGICS.some((magic) => content.startsWith(magic)))
      throw content.damage(0, `the code for ${id.slice(0, 100)} is no GPU ELF file`);
  }
}

/** `library` is the path of the file that has this section. */
function* inKpackArchives(section: Region, library?: string): Found {
  const reference = kpackReferenceIn(section);
  const archives = library === undefined ? [] : kpackArchivesOf(library, reference);
  let isFound = false;
  for (const archive of archives) {
    for (const found of inFile(archive, (file) => inEntries(kpackEntries(file, reference.name)))) {
      isFound = true;
      yield found;
    }
  }
  if (isFound) return;
  const problem =
    archives.length > 0
      ? `${reference.name} is not in ${archives.join(' or ')}`
      : `none was found at ${reference.searchPaths.join(' or ')}, counted from its folder. ` +
        "Install ROCm's package for your GPU, or name the archive with ROCM_KPACK_PATH";
  throw new HipxError(`${library ?? 'the library'} keeps its GPU code in kpack archives, and ${problem}`);
}

function* inElf(file: Region, path?: string): Found {
  if (isGpuElf(file)) return yield codeObjectOf(file);
  const sections = sectionsOf(file);
  // Such a library's .hip_fatbin holds only scraps.
  const reference = sections.find(({ name }) => name === KPACK_SECTION);
  if (reference) return yield* inKpackArchives(reference.content(), path);
  for (const { name, content } of sections) {
    if (name === '.hip_fatbin') yield* inEntries(bundleEntries(content()));
  }
}

function* inArchive(file: Region): Found {
  for (let at = ARCHIVE_MAGIC.length; at < file.size; at += at % 2) {
    const header = file.read(at, MEMBER_HEADER_BYTES, "an archive member's header").toString('latin1');
    const size = /^\d+ *`\n$/.test(header.slice(48)) ? parseInt(header.slice(48), 10) : undefined;
    if (size === undefined) throw file.damage(at, "an archive member's header is damaged");
    const member = file.part(at + MEMBER_HEADER_BYTES, size, 'an archive member');
    if (member.startsWith(ELF_MAGIC)) yield* inElf(member);
    at += MEMBER_HEADER_BYTES + size;
  }
}

function* inSpirv(file: Region): Found {
  yield codeObjectOf(file);
}

function inAnything(file: Region, path?: string): Found {
  if (file.startsWith(SPIRV_MAGIC)) return inSpirv(file);
  if (file.startsWith(ELF_MAGIC)) return inElf(file, path);
  if (file.startsWith(ARCHIVE_MAGIC)) return inArchive(file);
  if (file.startsWith(KPACK_MAGIC)) return inEntries(kpackEntries(file));
  if (isBundle(file)) return inEntries(bundleEntries(file));
  throw file.damage(0, 'this is no executable, library, offload bundle, kpack archive or code object');
}

function open(path: string): number {
  try {
    // Without O_NONBLOCK, opening a pipe would wait for its writer.
    return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    throw cannotRead(path, error);
  }
}

function* inFile(path: string, find: (file: Region, path: string) => Found): Found {
  const descriptor = open(path);
  try {
    const status = fstatSync(descriptor);
    if (!status.isFile()) throw new HipxError(`cannot read ${path}: it is not a regular file`);
    yield* find(Region.ofFile(descriptor, status.size, path), path);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * The code objects in an executable, a library, an object file, a bundle, a kpack archive or a bare code object,
 * given by its path or its bytes. Damage is thrown when it is reached, with its offset.
 */
export function* extractCodeObjects(source: string | Uint8Array): Generator<StoredCodeObject, void, void> {
  yield* typeof source === 'string'
    ? inFile(source, inAnything)
    : inAnything(Region.ofBytes(source, 'the code'));
}
