// A trace in version 1 of the format, from test/programs/trace/device.hip's `basic` case, with a counter.
// It is never written again: every later version must read it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

import { type RawRecord, TraceFile, TraceFileWriter } from '../../../../sdk/ts/formats/container/index.js';
import { scratchDir } from '../../../support/scratch.js';

export const fixtureBytes: Buffer = gunzipSync(readFileSync(join(import.meta.dirname, 'version-1.hipx.gz')));

export function fixtureFolder(): string {
  return scratchDir({ 'fixture.hipx': fixtureBytes });
}

export const fixtureRecords: readonly RawRecord[] = [
  ...new TraceFile(join(fixtureFolder(), 'fixture.hipx')).records(),
];

/** Writes a file whose checksums are right, whatever its records hold. */
export function writeRecords(
  records: readonly Omit<RawRecord, 'position'>[],
  folder = scratchDir(),
  pid = 1,
): string {
  const writer = new TraceFileWriter(folder, { content: 'trace', pid });
  for (const { kind, payload, detail } of records)
    writer[kind < 16 ? 'define' : 'append'](kind, payload, detail);
  writer.close();
  return folder;
}
