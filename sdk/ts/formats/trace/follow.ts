// Reads the files in a folder while their processes write them, and removes each when its process has ended.
import { existsSync, rmSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';

import { withFile } from '../../base/files.js';
import { entryOf } from '../../base/group.js';
import type { Chunk } from '../container/chunk.js';
import { traceFileNames } from '../container/directory.js';
import { CHUNK_HEADER, FILE_HEADER } from '../container/layout.js';
import { type Log, TraceFile } from '../container/reader.js';
import { callsInFlight, eventAt, type StoredEvent } from './decode.js';
import type { RecordedCall } from './events.js';
import { logsOf } from './merge.js';
import { type SharedTables, Source } from './source.js';
import type { TracedFault, UnfinishedKernel } from './types.js';
import { faultsOf, Submissions } from './unfinished.js';

// The files of processes that are idle, or were killed, stay and may be many.
const IDLE_AFTER_LOOKS = 100;
const IDLE_LOOK_INTERVAL = 10;

/** How far a log has been read. */
interface Bookmark {
  sequence: number;
  at: number;
}

interface Unread {
  readonly chunk: Chunk;
  readonly from: number;
}

function isRunning(pid: number): boolean {
  return existsSync(`/proc/${pid}`);
}

class FollowedFile {
  private readonly bookmarks = new Map<Log, Bookmark>();

  /** Looks in a row that found nothing. */
  idleLooks = 0;

  readonly submissions: Submissions;

  constructor(readonly source: Source) {
    this.submissions = new Submissions(source);
  }

  takeNew(into: StoredEvent[]): void {
    const { source } = this;
    source.file.refresh();
    const readTo = source.file.indexedTo;
    const unread = logsOf(source).flatMap((log) => this.unreadOf(log));
    if (unread.length === 0) return;
    this.idleLooks = 0;
    this.reportConsumed(readTo);
    // An open chunk may use names that were defined a moment ago.
    source.file.refresh();
    source.readDefinitions();
    for (const { chunk, from } of unread) {
      for (let at = from; at < chunk.end; at = chunk.after(at)) {
        const event = eventAt(source, chunk, at);
        if (event) into.push(event);
        this.submissions.noteEnd(chunk, at);
        this.submissions.noteStart(chunk, at);
      }
    }
  }

  callsInFlight(): RecordedCall[] {
    this.source.readDefinitions(); // the first call of an added library may be among them
    return logsOf(this.source).flatMap((log) => callsInFlight(this.source, log, 0));
  }

  /** Its process has ended in good order. */
  get hasEnded(): boolean {
    return this.source.file.finished && !isRunning(this.source.process.pid);
  }

  private unreadOf(log: Log): Unread[] {
    const bookmark = entryOf(this.bookmarks, log, () => ({ sequence: 0, at: CHUNK_HEADER.bytes }));
    const unread: Unread[] = [];
    for (const position of log.sealed.splice(0)) {
      const chunk = this.source.file.readChunk(position);
      if (chunk) unread.push({ chunk, from: bookmark.at });
      Object.assign(bookmark, { sequence: bookmark.sequence + 1, at: CHUNK_HEADER.bytes });
    }
    // If the writer has moved on meanwhile, these records come in a sealed chunk next time.
    const open = log.open === undefined ? undefined : this.source.file.readChunk(log.open);
    if (open?.isWhole && open.header.sequence === bookmark.sequence && open.end > bookmark.at) {
      unread.push({ chunk: open, from: bookmark.at });
      bookmark.at = open.end;
    }
    return unread;
  }

  /** The writer waits for this, and gives back the space before it. */
  private reportConsumed(position: number): void {
    const bytes = BigUint64Array.of(BigInt(position));
    withFile(this.source.file.path, 'r+', (file) => writeSync(file, bytes, 0, 8, FILE_HEADER.consumed));
  }
}

export class TraceFollower {
  private readonly files = new Map<string, FollowedFile>();
  private readonly tables: SharedTables = new Map();
  private origin?: bigint;
  /** Some process had no room for its records. */
  hasDropped = false;

  constructor(private readonly directory: string) {}

  /** The events that have been added since the last time, in the order in which they ended. */
  takeNew({ fromIdleFiles = true } = {}): StoredEvent[] {
    for (const name of traceFileNames(this.directory)) if (!this.files.has(name)) this.tryToFollow(name);
    const events: StoredEvent[] = [];
    for (const [name, file] of this.files) {
      const looks = file.idleLooks++;
      if (!fromIdleFiles && looks >= IDLE_AFTER_LOOKS && looks % IDLE_LOOK_INTERVAL !== 0) continue;
      const { hasEnded } = file;
      file.takeNew(events);
      this.hasDropped ||= file.source.file.dropped > 0;
      if (!hasEnded || file.callsInFlight().length > 0 || file.source.file.missing > 0) continue;
      rmSync(file.source.file.path);
      this.files.delete(name);
    }
    return events.sort((a, b) => a.time + a.duration - (b.time + b.duration));
  }

  callsInFlight(): RecordedCall[] {
    return [...this.files.values()].flatMap((file) => file.callsInFlight());
  }

  unfinishedKernels(): UnfinishedKernel[] {
    return [...this.files.values()].flatMap(({ submissions }) => submissions.unfinished());
  }

  faults(): TracedFault[] {
    return [...this.files.values()].flatMap(({ source }) => (source.readDefinitions(), faultsOf(source)));
  }

  private tryToFollow(name: string): void {
    const path = join(this.directory, name);
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) < FILE_HEADER.bytes) return;
    const source = new Source(new TraceFile(path), this.tables);
    this.hasDropped ||= source.file.dropped > 0;
    // Its writer is still describing it.
    if (!source.table) return;
    source.startAt((this.origin ??= source.describedTime('started')));
    this.files.set(name, new FollowedFile(source));
  }
}
