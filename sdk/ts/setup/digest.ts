// Noticing when files change.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder } from '../base/files.js';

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
