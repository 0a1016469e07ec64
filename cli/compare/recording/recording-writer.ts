import { rmSync } from 'node:fs';

import { TraceFileWriter } from '../../../sdk/ts/trace/container/index.js';
import { ContentWriter } from './content-writer.js';
import type { Draft, Ending, Outcome } from './model.js';
import { contentsPathFor, RECORDING_CONTENT, RecordingRecord } from './records.js';

export interface WriterOptions {
  readonly command: readonly string[];
  readonly virtualGpu: boolean;
  /** The most bytes of contents to store. */
  readonly budget?: number;
}

export class RecordingWriter {
  readonly contents: ContentWriter;
  private readonly records: TraceFileWriter;
  private operationCount = 0;

  constructor(directory: string, { command, virtualGpu, budget }: WriterOptions) {
    this.records = new TraceFileWriter(directory, {
      content: RECORDING_CONTENT,
      pid: process.pid,
      command,
      virtualGpu,
    });
    this.contents = new ContentWriter(contentsPathFor(this.records.path), budget);
  }

  get path(): string {
    return this.records.path;
  }

  /** Why records could not be written, if so. */
  get failure(): string | undefined {
    return this.records.failure;
  }

  /** Gives its id. */
  add(operation: Draft): number {
    this.write(RecordingRecord.Operation, { id: this.operationCount, ...operation });
    return this.operationCount++;
  }

  addOutcome(id: number, outcome: Outcome): void {
    this.write(RecordingRecord.Outcome, { id, ...outcome });
  }

  /** After this, a kill loses nothing that has been added. */
  flush(): void {
    this.records.flush();
  }

  /** Without an ending, the recording is marked as cut short. */
  close(ending?: Ending): void {
    if (ending) this.write(RecordingRecord.Ending, { status: ending.status, signal: ending.signal });
    this.records.close({ finished: ending !== undefined });
    this.contents.close();
  }

  discard(): void {
    this.close();
    for (const path of [this.path, contentsPathFor(this.path)]) rmSync(path);
  }

  private write(kind: number, record: object): void {
    this.records.append(kind, Buffer.from(JSON.stringify(record)));
  }
}
