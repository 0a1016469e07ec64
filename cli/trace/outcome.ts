import { warn } from '../../sdk/ts/base/messages.js';
import { openFiles, ownFileNames } from '../../sdk/ts/formats/container/directory.js';
import { DESCRIPTION_LOG } from '../../sdk/ts/formats/container/layout.js';
import { jobPlace } from '../../sdk/ts/formats/container/ranks.js';
import type { TraceFile } from '../../sdk/ts/formats/container/reader.js';
import { HipxError } from '../../sdk/ts/base/error.js';

function isEmpty(file: TraceFile): boolean {
  const logs = [...file.logs.values()].filter(({ id }) => id !== DESCRIPTION_LOG);
  const hasRecords = (position?: number): boolean =>
    position !== undefined && !!file.readChunk(position)?.header.used;
  return (
    file.dropped === 0 &&
    !logs.some(({ sealed, open, inFlight }) => sealed.length > 0 || hasRecords(open) || hasRecords(inFlight))
  );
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
