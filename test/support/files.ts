// Finds and reads the files that tests look at. Needs no ROCm.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder } from '../../sdk/ts/base/files.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

export const demoSource: string = join(packageRoot, 'examples/demo/app.hip');

export function keptRecording(name: string): string {
  return join(packageRoot, 'test/fixtures/recordings', name);
}

/** The path of the folder's first file whose name has this ending. */
export function fileIn(folder: string, ending: string): string {
  const name = readdirSync(folder).find((each) => each.endsWith(ending));
  if (name === undefined) throw new Error(`no file in ${folder} ends with ${ending}`);
  return join(folder, name);
}

export function bytesIn(folder: string): number {
  return readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
}

/** The text of each file under the folder, by its path there. */
export function textsIn(folder: string): Record<string, string> {
  return Object.fromEntries(
    filesUnder(folder).map((file) => [file, readFileSync(join(folder, file), 'utf8')]),
  );
}

/** The number of the line that ends with the comment `// WORD`. */
export function markedLine(source: string, word: string): number {
  const lines = readFileSync(source, 'utf8').split('\n');
  const index = lines.findIndex((line) => line.endsWith(`// ${word}`));
  if (index < 0) throw new Error(`no line of ${source} is marked ${word}`);
  return index + 1;
}
