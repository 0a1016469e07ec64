import { warn } from '../../sdk/ts/messages.js';
import { jobPlace, openFiles } from '../../sdk/ts/trace/container/directory.js';
import { DESCRIPTION_LANE } from '../../sdk/ts/trace/container/layout.js';
import type { TraceFile } from '../../sdk/ts/trace/container/reader.js';
import { HipxError } from '../../setup/error.js';

function isEmpty(file: TraceFile): boolean {
  const lanes = [...file.lanes.values()].filter(({ id }) => id !== DESCRIPTION_LANE);
  const hasRecords = (position?: number): boolean =>
    position !== undefined && !!file.readChunk(position)?.header.used;
  return (
    file.dropped === 0 &&
    !lanes.some(({ sealed, open, inFlight }) => sealed.length > 0 || hasRecords(open) || hasRecords(inFlight))
  );
}

/** An empty trace must not look fine. A rank does not read the whole job's files to find out. */
export function reportIfEmpty(directory: string, reason: string): void {
  if (jobPlace()) return;
  try {
    if (openFiles(directory).files.every(isEmpty)) warn(`the trace is empty: ${reason}`);
  } catch (error) {
    if (!(error instanceof HipxError)) throw error;
    warn(`there is no trace: ${error.message}`);
  }
}
