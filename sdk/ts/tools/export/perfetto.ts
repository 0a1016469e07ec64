// Perfetto's protobuf: a Trace message is its packets one after another, so it can be streamed.
import { PbfWriter } from 'pbf';

import { entryOf } from '../../base/group.js';
import type { ExportJob } from './exporter.js';
import type { OutputFile } from './output-files.js';
import { type Details, type Slice, type TimelineWriter, type Track, writeTimeline } from './timeline.js';

// Field numbers, from protos/perfetto/trace.
const TRACE = { packet: 1 };
const PACKET = { timestamp: 8, sequenceId: 10, trackEvent: 11, sequenceFlags: 13, trackDescriptor: 60 };
const TRACK = { uuid: 1, name: 2, process: 3, thread: 4, parentUuid: 5, counter: 8 };
const PROCESS = { pid: 1, name: 6 };
const THREAD = { pid: 1, tid: 2, name: 5 };
const EVENT = { annotation: 4, type: 9, trackUuid: 11, category: 22, name: 23, counterValue: 30, flowId: 47 };
const ANNOTATION = { bool: 2, int: 4, double: 5, string: 6, name: 10 };
const EVENT_TYPE = { begin: 1, end: 2, instant: 3, counter: 4 };
const STATE_CLEARED = 1;

const FLUSH_BYTES = 1 << 18;
/** Work that ends more than half as many launches after its own may get its arrow from other work. */
const HELD_CALLS = 8192;
const FIXED_64 = 1;

/** Tracks' own ids start above any process id. */
const uuidOfProcess = (pid: number): number => 2 ** 32 + pid;

class PerfettoWriter implements TimelineWriter {
  private readonly pbf = new PbfWriter(new Uint8Array(2 * FLUSH_BYTES));
  private processes = 0;
  /** By the id of a call that submits work. */
  private readonly causes = new Map<bigint, { call?: Slice; pieces: number }>();

  constructor(private readonly file: OutputFile) {
    this.packet(() => this.pbf.writeVarintField(PACKET.sequenceFlags, STATE_CLEARED));
  }

  process(pid: number, name: string): void {
    const { pbf } = this;
    this.releaseCalls();
    this.processes++;
    this.describe(uuidOfProcess(pid), () => {
      this.message(TRACK.process, () => {
        pbf.writeVarintField(PROCESS.pid, pid);
        pbf.writeStringField(PROCESS.name, name);
      });
    });
  }

  track({ id, kind, name, pid, tid }: Track): void {
    const { pbf } = this;
    this.describe(id, () => {
      pbf.writeVarintField(TRACK.parentUuid, uuidOfProcess(pid));
      if (kind === 'counter') this.message(TRACK.counter, () => undefined);
      if (kind !== 'thread') {
        pbf.writeStringField(TRACK.name, name);
        return;
      }
      this.message(TRACK.thread, () => {
        pbf.writeVarintField(THREAD.pid, pid);
        pbf.writeVarintField(THREAD.tid, tid);
        pbf.writeStringField(THREAD.name, name);
      });
    });
  }

  // Perfetto joins all slices that have one id, in the order of time. So each piece of a graph's work gets an id of
  // its own, and the launch is held back until it is known how many it needs.
  slice(slice: Slice): void {
    if (slice.callId === undefined) return this.writeSlice(slice);
    const cause = entryOf(this.causes, slice.callId, () => ({ pieces: 0 }));
    if (slice.cause) this.writeSlice(slice, cause.pieces++, 1);
    else cause.call = slice;
    if (this.causes.size > HELD_CALLS) this.releaseCalls(HELD_CALLS / 2);
  }

  releaseCalls(count = Infinity): void {
    const kept = this.causes.size - count;
    for (const [callId, { call, pieces }] of this.causes) {
      if (this.causes.size <= kept) return;
      if (call) this.writeSlice(call, 0, Math.max(1, pieces));
      this.causes.delete(callId);
    }
  }

  counter(track: Track, time: number, value: number): void {
    this.event(track, time, EVENT_TYPE.counter, () => {
      this.pbf.writeVarintField(EVENT.counterValue, Math.min(value, Number.MAX_SAFE_INTEGER));
    });
  }

  flush(): void {
    this.file.write(this.pbf.buf.subarray(0, this.pbf.pos));
    this.pbf.pos = 0;
  }

  private writeSlice(
    { track, name, category, time, duration, details, callId = 0n }: Slice,
    firstArrow = 0,
    arrows = 0,
  ): void {
    const { pbf } = this;
    this.event(track, time, duration === undefined ? EVENT_TYPE.instant : EVENT_TYPE.begin, () => {
      pbf.writeStringField(EVENT.category, category);
      pbf.writeStringField(EVENT.name, name);
      this.annotate(details);
      for (let arrow = firstArrow; arrow < firstArrow + arrows; arrow++) {
        // Call ids repeat from process to process.
        pbf.writeTag(EVENT.flowId, FIXED_64);
        pbf.writeFixed32(Number(callId & 0xffffffffn));
        pbf.writeFixed32(((this.processes << 20) ^ arrow ^ Number(callId >> 32n)) >>> 0);
      }
    });
    if (duration !== undefined) this.event(track, time + duration, EVENT_TYPE.end);
  }

  private annotate(details: Details): void {
    const { pbf } = this;
    for (const [name, value] of Object.entries(details)) {
      this.message(EVENT.annotation, () => {
        pbf.writeStringField(ANNOTATION.name, name);
        if (typeof value === 'string') pbf.writeStringField(ANNOTATION.string, value);
        else if (typeof value === 'boolean') pbf.writeBooleanField(ANNOTATION.bool, value);
        else if (Number.isSafeInteger(value)) pbf.writeVarintField(ANNOTATION.int, value);
        else pbf.writeDoubleField(ANNOTATION.double, value);
      });
    }
  }

  private event(track: Track, time: number, type: number, fill?: () => void): void {
    this.packet(() => {
      this.pbf.writeVarintField(PACKET.timestamp, Math.min(Math.max(0, time), Number.MAX_SAFE_INTEGER));
      this.message(PACKET.trackEvent, () => {
        this.pbf.writeVarintField(EVENT.type, type);
        this.pbf.writeVarintField(EVENT.trackUuid, track.id);
        fill?.();
      });
    });
  }

  private describe(uuid: number, fill: () => void): void {
    this.packet(() => {
      this.message(PACKET.trackDescriptor, () => {
        this.pbf.writeVarintField(TRACK.uuid, uuid);
        fill();
      });
    });
  }

  private packet(fill: () => void): void {
    this.message(TRACE.packet, () => {
      this.pbf.writeVarintField(PACKET.sequenceId, 1);
      fill();
    });
    if (this.pbf.pos >= FLUSH_BYTES) this.flush();
  }

  private message(field: number, fill: () => void): void {
    this.pbf.writeMessage(field, fill, undefined);
  }
}

export function write(job: ExportJob): void {
  const file = job.files.create(job.path);
  const writer = new PerfettoWriter(file);
  writeTimeline(job, writer);
  writer.releaseCalls();
  writer.flush();
  file.close();
}
