import { gapText } from '../../api/gap.js';
import { warn } from '../../base/messages.js';
import { openFiles, ownFileNames } from '../../formats/container/directory.js';
import { DESCRIPTION_LOG } from '../../formats/container/layout.js';
import { jobPlace } from '../../formats/container/ranks.js';
import type { TraceFile } from '../../formats/container/reader.js';
import { TraceFileWriter } from '../../formats/container/writer.js';
import { gapsIn } from '../../formats/trace/trace.js';
import { HipxError } from '../../base/error.js';
import { type Gap, gaps } from '../../core.js';

function isEmpty(file: TraceFile): boolean {
  const logs = [...file.logs.values()].filter(({ id }) => id !== DESCRIPTION_LOG);
  const hasRecords = (position?: number): boolean =>
    position !== undefined && !!file.readChunk(position)?.header.used;
  return (
    file.dropped === 0 &&
    !logs.some(({ sealed, open, inFlight }) => sealed.length > 0 || hasRecords(open) || hasRecords(inFlight))
  );
}

/** Gaps of the other kinds concern only hooks. */
export function gapsOfTrace(hasDeviceWork: boolean): Gap[] {
  return gaps().filter(
    ({ kind }) => kind === 'process' || kind === 'calls' || (kind === 'deviceWork' && hasDeviceWork),
  );
}

/** Writes those that no process has stored, as it had no file or did not end by `exit`, to a file of their own. */
export function storeGaps(directory: string, missed: readonly Gap[]): void {
  if (missed.length === 0) return;
  try {
    const stored = ownFileNames(directory).length > 0 ? gapsIn(openFiles(directory, ownFileNames).files) : [];
    const rest = missed.filter((gap) => !stored.some(({ reason }) => reason === gap.reason));
    for (const gap of missed) warn(`the trace is incomplete: ${gapText(gap)}`);
    if (rest.length === 0) return;
    const writer = new TraceFileWriter(directory, {
      content: 'trace',
      pid: process.pid,
      launcher: true,
      gaps: rest,
    });
    writer.close();
    if (writer.failure) throw new Error(writer.failure);
  } catch (error) {
    warn(`cannot note in the trace what it lacks: ${(error as Error).message}`);
  }
}

/** An empty trace must not look fine. A rank reads only its own files, as the others may still be at work. */
export function reportIfEmpty(directory: string, reason: string): void {
  const place = jobPlace();
  const trace = place ? `trace of rank ${place.rank}` : 'trace';
  try {
    if (openFiles(directory, ownFileNames).files.every(isEmpty)) warn(`the ${trace} is empty: ${reason}`);
  } catch (error) {
    if (!(error instanceof HipxError)) throw error;
    warn(`there is no ${trace}: ${error.message}`);
  }
}
