// Writing files so that readers see the old content or the new, and noticing when files change.
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

/** Leaves the file and its time alone when it already has this content. */
export function replaceFile(path: string, content: string | Uint8Array, mode?: number): void {
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(content))) return;
  mkdirSync(dirname(path), { recursive: true });
  const unfinished = `${path}.${process.pid}.tmp`;
  writeFileSync(unfinished, content, { mode });
  renameSync(unfinished, path);
}

/** Every file under `dir`, relative to it and sorted. Links to folders are not followed: hsa/hsa is one to itself. */
export function filesUnder(dir: string): string[] {
  if (!existsSync(dir)) return [];
  return readdirSync(dir, { withFileTypes: true })
    .flatMap((entry) => {
      const path = join(dir, entry.name);
      if (entry.isDirectory()) return filesUnder(path).map((file) => join(entry.name, file));
      return statSync(path, { throwIfNoEntry: false })?.isFile() ? [entry.name] : [];
    })
    .sort();
}

export function digest(parts: readonly (string | Uint8Array)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest('hex').slice(0, 24);
}

/** Changes when a file in one of the folders is added, removed, renamed or edited. */
export function digestOfFolders(dirs: readonly string[]): string {
  return digest(
    dirs.flatMap((dir) => filesUnder(dir).flatMap((file) => [file, readFileSync(join(dir, file))])),
  );
}
