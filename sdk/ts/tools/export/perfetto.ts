// Perfetto's protobuf: a Trace message is its packets one after another, so it can be streamed.
import { PbfWriter } from 'pbf';

import { entryOf } from '../../base/group.js';
import { ByteOutput, literal, putLiteral, putVarint, varintSize } from './byte-output.js';
import type { ExportJob } from './exporter.js';
import {
  type Details,
  type Label,
  type Slice,
  type TimelineWriter,
  type Track,
  writeTimeline,
} from './timeline.js';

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

/** Work that ends more than half as many launches after its own may get its arrow from other work. */
const HELD_CALLS = 8192;

const WIRE = { varint: 0, fixed64: 1, bytes: 2 };
const tagOf = (field: number, wire: keyof typeof WIRE): number => (field << 3) | WIRE[wire];
/** Those that are written for every slice, without the library. All but the last take one byte. */
const TAG = {
  packet: tagOf(TRACE.packet, 'bytes'),
  sequenceId: tagOf(PACKET.sequenceId, 'varint'),
  timestamp: tagOf(PACKET.timestamp, 'varint'),
  trackEvent: tagOf(PACKET.trackEvent, 'bytes'),
  type: tagOf(EVENT.type, 'varint'),
  trackUuid: tagOf(EVENT.trackUuid, 'varint'),
  annotation: tagOf(EVENT.annotation, 'bytes'),
  flowId: tagOf(EVENT.flowId, 'fixed64'),
};
const FLOW_BYTES = 10;
/** The annotation up to its value. */
const CORRELATION = literal(
  Buffer.concat([
    Uint8Array.of(tagOf(ANNOTATION.name, 'bytes'), 'correlation_id'.length),
    Buffer.from('correlation_id'),
    Uint8Array.of(tagOf(ANNOTATION.int, 'varint')),
  ]),
);
/** The fields with which a packet starts, up to its time. */
const PACKET_START = TAG.sequenceId | (1 << 8) | (TAG.timestamp << 16);

const clamped = (value: number): number => Math.min(Math.max(0, value), Number.MAX_SAFE_INTEGER);

/** Tracks' own ids start above any process id. */
const uuidOfProcess = (pid: number): number => 2 ** 32 + pid;

function writeAnnotation([name, value]: [string, Details[string]], pbf: PbfWriter): void {
  pbf.writeStringField(ANNOTATION.name, name);
  if (typeof value === 'string') pbf.writeStringField(ANNOTATION.string, value);
  else if (typeof value === 'boolean') pbf.writeBooleanField(ANNOTATION.bool, value);
  else if (Number.isSafeInteger(value)) pbf.writeVarintField(ANNOTATION.int, value);
  else pbf.writeDoubleField(ANNOTATION.double, value);
}

class PerfettoWriter implements TimelineWriter {
  private readonly pbf = new PbfWriter();
  private processes = 0;
  /** By the id of a call that submits work. */
  private readonly causes = new Map<number, { call?: Slice; pieces: number }>();

  constructor(private readonly output: ByteOutput) {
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
        // Perfetto shows the id beside the name, and calls a thread without a name "Thread".
        if (name !== `Thread ${tid}`) pbf.writeStringField(THREAD.name, name);
      });
    });
  }

  // Perfetto joins all slices that have one id, in the order of time. So each piece of a graph's work gets an id of
  // its own, and the launch is held back until it is known how many it needs.
  slice(slice: Slice): void {
    if (!slice.submits && !slice.cause) return this.writeSlice(slice, 0, 0);
    const cause = entryOf(this.causes, slice.correlationId ?? 0, () => ({ pieces: 0 }));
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
    const field = this.encoded(() => this.pbf.writeVarintField(EVENT.counterValue, clamped(value)));
    this.startEvent(track, time, EVENT_TYPE.counter, field.length);
    this.output.bytes(field);
  }

  encode({ name, category, details }: Label): Uint8Array {
    const { pbf } = this;
    return this.encoded(() => {
      pbf.writeStringField(EVENT.category, category);
      pbf.writeStringField(EVENT.name, name);
      for (const key in details)
        pbf.writeMessage(EVENT.annotation, writeAnnotation, [key, details[key] ?? '']);
    });
  }

  private writeSlice(slice: Slice, firstArrow: number, arrows: number): void {
    const { output } = this;
    const { track, label, time, duration, correlationId } = slice;
    const id = clamped(correlationId ?? 0);
    const noteBytes = correlationId === undefined ? 0 : 2 + CORRELATION.length + varintSize(id);
    const type = duration === undefined ? EVENT_TYPE.instant : EVENT_TYPE.begin;
    this.startEvent(track, time, type, label.length + noteBytes + arrows * FLOW_BYTES);
    const { view } = output;
    const at = output.bytes(label);
    if (noteBytes > 0) {
      view.setUint16(at, TAG.annotation | ((noteBytes - 2) << 8), true);
      output.end = putVarint(view, putLiteral(view, at + 2, CORRELATION), id);
    }
    for (let arrow = firstArrow; arrow < firstArrow + arrows; arrow++) {
      const place = putVarint(view, output.reserve(), TAG.flowId);
      view.setUint32(place, id, true);
      // Call ids repeat from process to process.
      view.setUint32(place + 4, (this.processes << 20) ^ arrow ^ (id / 2 ** 32), true);
      output.end = place + 8;
    }
    if (duration !== undefined) this.startEvent(track, time + duration, EVENT_TYPE.end, 0);
  }

  /** The caller then writes `moreBytes` of further fields of the event. */
  private startEvent(track: Track, time: number, type: number, moreBytes: number): void {
    const { output } = this;
    const { view } = output;
    const timestamp = clamped(time);
    const eventBytes = 3 + varintSize(track.id) + moreBytes;
    let at = output.reserve();
    view.setUint8(at, TAG.packet);
    at = putVarint(view, at + 1, 4 + varintSize(timestamp) + varintSize(eventBytes) + eventBytes);
    view.setInt32(at, PACKET_START, true);
    at = putVarint(view, at + 3, timestamp);
    view.setUint8(at, TAG.trackEvent);
    at = putVarint(view, at + 1, eventBytes);
    view.setInt32(at, TAG.type | (type << 8) | (TAG.trackUuid << 16), true);
    output.end = putVarint(view, at + 3, track.id);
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
    const write = (): void => {
      this.pbf.writeVarintField(PACKET.sequenceId, 1);
      fill();
    };
    this.output.bytes(this.encoded(() => this.message(TRACE.packet, write)));
  }

  private encoded(fill: () => void): Uint8Array {
    this.pbf.pos = 0;
    fill();
    return Buffer.from(this.pbf.buf.subarray(0, this.pbf.pos));
  }

  private message(field: number, fill: () => void): void {
    this.pbf.writeMessage(field, fill, undefined);
  }
}

export function write(job: ExportJob): void {
  const file = job.files.create(job.path);
  const output = new ByteOutput(file.write);
  const writer = new PerfettoWriter(output);
  writeTimeline(job, writer);
  writer.releaseCalls();
  output.flush();
  file.close();
}
