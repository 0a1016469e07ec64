// Chrome's Trace Event format, whose times are microseconds.
import { jsonText } from '../../base/json.js';
import { ByteOutput } from './byte-output.js';
import type { ExportJob } from './exporter.js';
import { type Label, type Slice, type TimelineWriter, type Track, writeTimeline } from './timeline.js';

const [CORRELATION, DURATION] = [Buffer.from(',"correlation_id":'), Buffer.from(',"dur":')];
const [MINUS, POINT, CLOSE] = [0x2d, 0x2e, 0x7d];

class ChromeWriter implements TimelineWriter {
  private separator = '';
  private arrows = 0;
  /** The text from the end of an event's `args` to its time. */
  private readonly places = new Map<Track, Buffer>();

  constructor(private readonly output: ByteOutput) {}

  process(pid: number, name: string): void {
    this.places.clear();
    this.metadata('process_name', pid, 0, { name });
  }

  track(track: Track): void {
    const { kind, name, pid, tid } = track;
    this.places.set(track, Buffer.from(`},"pid":${pid},"tid":${tid},"ts":`));
    if (kind === 'counter') return;
    this.metadata('thread_name', pid, tid, { name });
    this.metadata('thread_sort_index', pid, tid, { sort_index: kind === 'thread' ? 0 : 1 });
  }

  /** The start of an event, with its `args` left open. */
  encode({ name, category, details, isInstant }: Label): Uint8Array {
    const shape = isInstant ? '"ph":"i","s":"t"' : '"ph":"X"';
    const args = jsonText(details).slice(0, -1);
    return Buffer.from(`,\n{${shape},"name":${jsonText(name)},"cat":"${category}","args":${args}`);
  }

  slice({ track, label, time, duration, correlationId, cause }: Slice): void {
    const { output } = this;
    output.bytes(label);
    if (correlationId !== undefined) {
      output.bytes(CORRELATION);
      output.decimal(correlationId);
    }
    this.endEvent(track, time, duration);
    if (!cause) return;
    const arrow = `"name":"submit","cat":"flow","id":${++this.arrows},"args":{`;
    output.text(`,\n{"ph":"s",${arrow}`);
    this.endEvent(cause.track, cause.time);
    output.text(`,\n{"ph":"f","bp":"e",${arrow}`);
    this.endEvent(track, time);
  }

  counter(track: Track, time: number, value: number): void {
    this.output.text(`,\n{"ph":"C","name":${jsonText(track.name)},"args":{"allocated":${value}`);
    this.endEvent(track, time);
  }

  private metadata(name: string, pid: number, tid: number, args: object): void {
    this.output.text(this.separator + jsonText({ ph: 'M', name, pid, tid, args }));
    this.separator = ',\n';
  }

  private endEvent(track: Track, time: number, duration?: number): void {
    const { output } = this;
    output.bytes(this.places.get(track) as Buffer);
    this.microseconds(time);
    if (duration !== undefined) {
      output.bytes(DURATION);
      this.microseconds(duration);
    }
    output.byte(CLOSE);
  }

  private microseconds(nanoseconds: number): void {
    const { output } = this;
    if (nanoseconds < 0) output.byte(MINUS);
    const magnitude = Math.min(Math.abs(nanoseconds), Number.MAX_SAFE_INTEGER);
    const whole = Math.floor(magnitude / 1000);
    output.decimal(whole);
    output.byte(POINT);
    output.digits((magnitude - whole * 1000) | 0, 3);
  }
}

export function write(job: ExportJob): void {
  const file = job.files.create(job.path);
  const output = new ByteOutput(file.write);
  output.text('{"displayTimeUnit":"ns","traceEvents":[\n');
  writeTimeline(job, new ChromeWriter(output));
  const { complete, dropped, virtualGpu } = job.trace;
  output.text(`\n],"otherData":${jsonText({ complete, dropped, virtualGpu })}}\n`);
  output.flush();
  file.close();
}
