import { once } from 'node:events';

import { printable } from '../../sdk/ts/messages.js';

const BATCH_CHARACTERS = 1 << 16;

async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

/** Kernels' names are the program's text, and must not drive the terminal. */
export async function printLines(lines: Iterable<string>): Promise<void> {
  let batch = '';
  for (const line of lines) {
    batch += `${printable(line)}\n`;
    if (batch.length < BATCH_CHARACTERS) continue;
    await write(batch);
    batch = '';
  }
  await write(batch);
}
