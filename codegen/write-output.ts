import { resolve } from 'node:path';

import { HipxError } from '../sdk/ts/base/error.js';
import { Drafts } from '../sdk/ts/base/files.js';

/** A failure leaves the last output whole. A file that has not changed keeps its time, and so is not compiled again. */
export function writeOutput(
  outDir: string,
  files: readonly { path: string; text: string | Uint8Array }[],
): void {
  const drafts = new Drafts();
  try {
    for (const { path, text } of files) drafts.write(resolve(outDir, path), text);
    drafts.publish();
  } catch (error) {
    throw new HipxError(`cannot write to ${outDir}: ${(error as Error).message}`);
  } finally {
    drafts.discard();
  }
}
