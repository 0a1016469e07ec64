import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { HipxError } from '../setup/error.js';
import type { OutputFile } from './emit/output-file.js';

/**
 * Writes everything beside its place and only then renames, so that a failure leaves the last output whole.
 * A file that has not changed keeps its time, and so is not compiled again.
 */
export function writeOutput(outDir: string, files: readonly OutputFile[]): void {
  const drafts = new Map<string, string>();
  try {
    for (const { path, text } of files) {
      const destination = join(outDir, path);
      if (existsSync(destination) && readFileSync(destination, 'utf8') === text) continue;
      const draft = `${destination}.${process.pid}.new`;
      mkdirSync(dirname(destination), { recursive: true });
      drafts.set(draft, destination);
      writeFileSync(draft, text);
    }
  } catch (error) {
    for (const draft of drafts.keys()) rmSync(draft, { force: true });
    throw new HipxError(`cannot write to ${outDir}: ${(error as Error).message}`);
  }
  for (const [draft, destination] of drafts) renameSync(draft, destination);
}
