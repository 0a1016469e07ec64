// Chrome's Trace Event format, whose times are microseconds.
import { jsonText } from '../../base/json.js';
import { ByteOutput, type Literal, literal, putDecimal, putDigits, putLiteral } from './byte-output.js';
import type { ExportJob } from './exporter.js';
import {
  type Details,
  type Label,
  type Slice,
  type TimelineWriter,
  type Track,
  writeTimeline,
} from './timeline.js';

const [CORRELATION, DURATION] = [literal(',"correlation_id":'), literal(',"dur":')];
const [MINUS, POINT, CLOSE] = [0x2d, 0x2e, 0x7d];

const LARGEST = Number.MAX_SAFE_INTEGER;
/** JSON needs no escape for these. */
const PLAIN = /^[ !#-[\]-~]*$/;

const valueText = (value: Details[string]): string =>
  typeof value === 'string' && PLAIN.test(value) ? `"${value}"` : jsonText(value);

function putMicroseconds(view: DataView, at: number, nanoseconds: number): number {
  view.setUint8(at, MINUS);
  const magnitude = Math.min(Math.abs(nanoseconds), LARGEST);
  const whole = Math.floor(magnitude / 1000);
  const point = putDecimal(view, nanoseconds < 0 ? at + 1 : at, whole);
  view.setUint8(point, POINT);
  return putDigits(view, point + 1, (magnitude - whole * 1000) | 0, 3);
}

class ChromeWriter implements TimelineWriter {
  private separator = '';
  private arrows = 0;
  /** The text from the end of an event's `args` to its time. */
  private readonly places = new Map<Track, Literal>();

  constructor(private readonly output: ByteOutput) {}

  process(pid: number, name: string): void {
    this.places.clear();
    this.metadata('process_name', pid, 0, { name });
  }

  track(track: Track): void {
    const { kind, name, pid, tid } = track;
    this.places.set(track, literal(`},"pid":${pid},"tid":${tid},"ts":`));
    if (kind === 'counter') return;
    this.metadata('thread_name', pid, tid, { name });
    this.metadata('thread_sort_index', pid, tid, { sort_index: kind === 'thread' ? 0 : 1 });
  }

  /** The start of an event, with its `args` left open. */
  encode({ name, category, details, isInstant }: Label): Uint8Array {
    const shape = isInstant ? '"ph":"i","s":"t"' : '"ph":"X"';
    let args = '';
    for (const key in details) args += `${args && ','}${valueText(key)}:${valueText(details[key] ?? '')}`;
    return Buffer.from(`,\n{${shape},"name":${valueText(name)},"cat":"${category}","args":{${args}`);
  }

  slice({ track, label, time, duration, correlationId, cause }: Slice): void {
    const { output } = this;
    const at = output.bytes(label);
    if (correlationId !== undefined)
      output.end = putDecimal(
        output.view,
        putLiteral(output.view, at, CORRELATION),
        Math.min(correlationId, LARGEST),
      );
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
    const { view } = output;
    let at = putMicroseconds(
      view,
      putLiteral(view, output.reserve(), this.places.get(track) as Literal),
      time,
    );
    if (duration !== undefined) at = putMicroseconds(view, putLiteral(view, at, DURATION), duration);
    view.setUint8(at, CLOSE);
    output.end = at + 1;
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
