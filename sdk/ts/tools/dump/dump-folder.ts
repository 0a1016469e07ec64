// A folder of code objects, each saved once as <crc32>.co or <crc32>.spv, with index.json.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import type { StoredCodeObject, StoredKernel } from '../../core.js';
import { HipxError } from '../../base/error.js';
import { makePrivateFolder, PRIVATE_FILE, replaceFile } from '../../base/files.js';
import { withTemporaryLock } from '../../base/lock.js';
import { jsonText } from '../../base/json.js';
import { crcText } from '../../base/crc-text.js';
import { SPIRV_TARGET } from '../../formats/code/spirv.js';
import { demangleAll } from './demangle.js';

const INDEX = 'index.json';

export interface IndexEntry {
  readonly file: string;
  readonly crc32: string;
  readonly size: number;
  readonly target: string | null;
  readonly kernels: readonly (StoredKernel & { readonly name?: string })[];
}

function isIndexEntry(entry: unknown): entry is IndexEntry {
  const { file, kernels } = (entry ?? {}) as Partial<IndexEntry>;
  return typeof file === 'string' && Array.isArray(kernels);
}

export class DumpFolder {
  /** Those of this dump, by file name. */
  readonly saved = new Map<string, IndexEntry>();

  constructor(private readonly path: string) {
    this.writing(() => makePrivateFolder(path));
    this.readIndex(); // a folder that cannot be used is refused before any work
  }

  save({ bytes, crc32, target, kernels }: StoredCodeObject): void {
    this.writing(() => {
      const file = this.nameFor(crcText(crc32), target === SPIRV_TARGET ? 'spv' : 'co', bytes);
      replaceFile(join(this.path, file), bytes, PRIVATE_FILE);
      this.saved.set(file, {
        file,
        crc32: crcText(crc32),
        size: bytes.length,
        target: target ?? null,
        kernels,
      });
    });
  }

  /** It also keeps what other dumps have put in the folder, be it a moment ago. */
  async writeIndex(): Promise<void> {
    const fresh = [...this.saved.values()];
    const names = demangleAll(fresh.flatMap(({ kernels }) => kernels.map(({ mangledName }) => mangledName)));
    const named = (kernel: StoredKernel): StoredKernel & { name: string } => ({
      name: names.get(kernel.mangledName) ?? kernel.mangledName,
      ...kernel,
    });
    await withTemporaryLock(join(this.path, `${INDEX}.lock`), () => {
      const codeObjects = [
        ...this.readIndex().filter(({ file }) => !this.saved.has(file) && existsSync(join(this.path, file))),
        ...fresh.map((entry) => ({ ...entry, kernels: entry.kernels.map(named) })),
      ];
      replaceFile(join(this.path, INDEX), `${jsonText({ codeObjects }, 2)}\n`, PRIVATE_FILE);
    }).catch((error: unknown) => this.fail(error));
  }

  private readIndex(): IndexEntry[] {
    const path = join(this.path, INDEX);
    if (!existsSync(path)) return [];
    try {
      const { codeObjects } = JSON.parse(readFileSync(path, 'utf8')) as { codeObjects: unknown[] };
      return codeObjects.filter(isIndexEntry);
    } catch {
      throw new HipxError(
        `${path} is not an index of code objects, and would be overwritten; name another folder`,
      );
    }
  }

  /** Another code object with the same CRC gets "-2". */
  private nameFor(crc: string, extension: string, bytes: Buffer): string {
    for (let twin = 1; ; twin++) {
      const name = twin === 1 ? `${crc}.${extension}` : `${crc}-${twin}.${extension}`;
      const path = join(this.path, name);
      if (!existsSync(path) || readFileSync(path).equals(bytes)) return name;
    }
  }

  private writing(work: () => unknown): void {
    try {
      work();
    } catch (error) {
      this.fail(error);
    }
  }

  private fail(error: unknown): never {
    throw new HipxError(`cannot write to ${this.path}: ${(error as Error).message}`);
  }
}
