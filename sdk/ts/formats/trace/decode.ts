// From a chunk's records to events.
import { ACTIVITY_KINDS } from '../../api/enums.js';
import { isWholeActivity, RecordedActivity } from './activity.js';
import type { Chunk } from '../container/chunk.js';
import { CHUNK_HEADER, RecordKind } from '../container/layout.js';
import type { Log } from '../container/reader.js';
import { RecordedAllocation, RecordedCall } from './events.js';
import { ALLOCATION, ALLOCATION_KINDS, HEAD } from './record-layout.js';
import type { Source } from './source.js';

export type StoredEvent = RecordedCall | RecordedActivity | RecordedAllocation;

/** Undefined for a record that is damaged, which is reported, or of a kind that a later version added. */
export function eventAt(
  source: Source,
  chunk: Chunk,
  at: number,
  lastHeard?: number,
): StoredEvent | undefined {
  const size = chunk.sizeAt(at);
  const detail = chunk.detailAt(at);
  switch (chunk.kindAt(at)) {
    case RecordKind.Call: {
      const traced = source.functions[detail];
      if (traced && size >= HEAD.bytes) return new RecordedCall(source, chunk, at, traced, lastHeard);
      break;
    }
    case RecordKind.Activity: {
      const kind = ACTIVITY_KINDS[detail - 1]; // a file counts them from 1
      if (isWholeActivity(chunk, at, size)) return kind && new RecordedActivity(source, chunk, at, kind);
      break;
    }
    case RecordKind.Allocation: {
      const kind = ALLOCATION_KINDS[detail - 1];
      if (size >= ALLOCATION.bytes) return kind && new RecordedAllocation(source, chunk, at, kind);
      break;
    }
    default:
      return undefined;
  }
  source.file.report('some records cannot be read, and are left out');
  return undefined;
}

function* callsIn(source: Source, chunk: Chunk | undefined, lastHeard?: number): Generator<RecordedCall> {
  for (let at: number = CHUNK_HEADER.bytes; chunk && at < chunk.end; at = chunk.after(at)) {
    const event = eventAt(source, chunk, at, lastHeard);
    if (event?.kind === 'call') yield event;
  }
}

/** The calls that a log's thread has not returned from, innermost first. */
export function callsInFlight(source: Source, log: Log, lastHeard: number): RecordedCall[] {
  if (log.inFlight === undefined) return [];
  const calls = [...callsIn(source, source.file.readChunk(log.inFlight), lastHeard)].reverse();
  if (calls.length === 0) return calls;
  // A process that died between the two steps of finishing a call has it in both places.
  const finished = new Set<bigint>();
  for (const position of [log.sealed.at(-1), log.open]) {
    const chunk = position === undefined ? undefined : source.file.readChunk(position);
    for (const call of callsIn(source, chunk)) finished.add(call.callId);
  }
  return calls.filter((call) => !finished.has(call.callId));
}
