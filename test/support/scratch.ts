// Folders that are removed when the run ends.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** The first process to ask owns the folder. Under vitest that is the main one, as workers are killed. */
export function scratchRoot(): string {
  if (process.env.HIPX_TEST_SCRATCH) return process.env.HIPX_TEST_SCRATCH;
  const root = mkdtempSync(join(tmpdir(), 'hipx-test-'));
  process.env.HIPX_TEST_SCRATCH = root;
  process.on('exit', () => {
    rmSync(root, { recursive: true, force: true });
  });
  return root;
}

/** A new folder outside the checkout, holding `files` (relative path: content). */
export function scratchDir(files: Record<string, string | Uint8Array> = {}): string {
  const dir = mkdtempSync(join(scratchRoot(), 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** The path of a new file, alone in its folder. */
export function scratchFile(name: string, content: string | Uint8Array): string {
  return join(scratchDir({ [name]: content }), name);
}
