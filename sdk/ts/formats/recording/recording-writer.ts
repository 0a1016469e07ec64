import { rmSync } from 'node:fs';

import type { Gap } from '../../api/gap.js';
import { contentsPathFor, TraceFileWriter } from '../container/index.js';
import { jobPlace } from '../container/ranks.js';
import { ContentWriter } from './content-writer.js';
import type { Draft, Ending, Kernel, Outcome } from './model.js';
import { RECORDING_CONTENT, RECORDING_VERSION, RecordingRecord } from './records.js';

export interface WriterOptions {
  readonly command: readonly string[];
  readonly virtualGpu: boolean;
  /** The most bytes of contents to store. */
  readonly budget?: number;
}

export class RecordingWriter {
  readonly contents: ContentWriter;
  private readonly records: TraceFileWriter;
  private readonly isRank = jobPlace() !== undefined;
  /** What the next `flush` does, in order. */
  private readonly backlog: (() => void)[] = [];
  private operationCount = 0;
  private kernelCount = 0;
  private abandonedFor: string | undefined;

  constructor(directory: string, { command, virtualGpu, budget }: WriterOptions) {
    const description = {
      content: RECORDING_CONTENT,
      recordingVersion: RECORDING_VERSION,
      pid: process.pid,
      command,
      virtualGpu,
      budget,
    };
    this.records = new TraceFileWriter(directory, description);
    this.contents = new ContentWriter(contentsPathFor(this.records.path), budget);
  }

  get path(): string {
    return this.records.path;
  }

  /** Why the recording stops short, if that is the recorder's doing. */
  get failure(): string | undefined {
    return this.abandonedFor;
  }

  /** Gives its id. */
  add(operation: Draft): number {
    this.write(RecordingRecord.Operation, { id: this.operationCount, time: this.now(), ...operation });
    return this.operationCount++;
  }

  /** Gives its position. */
  addKernel(kernel: Kernel): number {
    this.write(RecordingRecord.Kernel, kernel);
    return this.kernelCount++;
  }

  addOutcome(id: number, outcome: Outcome): void {
    this.write(RecordingRecord.Outcome, { id, time: this.now(), ...outcome });
  }

  /** Has `store` called before any later record is encoded, so it may fill in the next one. */
  defer(store: () => void): void {
    // Another thread's hook may have been under way when the recording failed.
    if (this.abandonedFor === undefined) this.backlog.push(store);
  }

  /** After this, a kill loses nothing that has been added. Throws if it could not be written. */
  flush(): void {
    this.catchUp();
    this.records.flush();
    if (this.records.failure) throw new Error(this.records.failure);
  }

  /**
   * Ends the records with a mark that tells this from a kill; where there is no room for that, the file's header
   * counts it as dropped. False if that has been done already.
   */
  abandon(reason: string): boolean {
    if (this.abandonedFor !== undefined) return false;
    try {
      this.catchUp();
    } catch {
      // What has failed may fail again, and the records then end before it.
    }
    this.append(RecordingRecord.Failure, { reason });
    this.records.close({ finished: false });
    this.abandonedFor = reason;
    return true;
  }

  /** Without an ending, the recording is marked as cut short. */
  close(ending?: Ending, gaps: readonly Gap[] = []): void {
    this.catchUp();
    this.contents.close();
    if (this.abandonedFor !== undefined) return;
    if (gaps.length > 0) this.records.describe({ gaps });
    if (ending) this.append(RecordingRecord.Ending, { status: ending.status, signal: ending.signal });
    this.records.close({ finished: ending !== undefined });
    this.abandonedFor = this.records.failure;
  }

  discard(): void {
    this.close();
    for (const path of [this.path, contentsPathFor(this.path)]) rmSync(path);
  }

  /** Only the ranks of a job have a use for times, which put their work in one order. */
  private now(): number | undefined {
    return this.isRank ? performance.timeOrigin + performance.now() : undefined;
  }

  private write(kind: number, record: object): void {
    this.defer(() => this.append(kind, record));
  }

  private append(kind: number, record: object): void {
    this.records.append(kind, Buffer.from(JSON.stringify(record)));
  }

  private catchUp(): void {
    for (const step of this.backlog.splice(0)) step();
  }
}
