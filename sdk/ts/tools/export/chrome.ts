// Chrome's Trace Event format, whose times are microseconds.
import { jsonText } from '../../base/json.js';
import { TextOutput } from '../../base/text-output.js';
import { decimalText } from '../../base/units.js';
import type { ExportJob } from './exporter.js';
import { type Slice, type TimelineWriter, type Track, writeTimeline } from './timeline.js';

function placeText({ pid, tid }: Track, time: number): string {
  return `"pid":${pid},"tid":${tid},"ts":${decimalText(time, 3)}`;
}

class ChromeWriter implements TimelineWriter {
  private separator = '';
  private arrows = 0;

  constructor(private readonly output: TextOutput) {}

  process(pid: number, name: string): void {
    this.metadata('process_name', pid, 0, { name });
  }

  track({ kind, name, pid, tid }: Track): void {
    if (kind === 'counter') return;
    this.metadata('thread_name', pid, tid, { name });
    this.metadata('thread_sort_index', pid, tid, { sort_index: kind === 'thread' ? 0 : 1 });
  }

  slice({ track, name, category, time, duration, details, cause }: Slice): void {
    const shape = duration === undefined ? '"ph":"i","s":"t"' : `"ph":"X","dur":${decimalText(duration, 3)}`;
    this.event(
      `{${shape},"name":${jsonText(name)},"cat":"${category}",${placeText(track, time)},"args":${jsonText(details)}}`,
    );
    if (!cause) return;
    const arrow = `"name":"submit","cat":"flow","id":${++this.arrows}`;
    this.event(`{"ph":"s",${arrow},${placeText(cause.track, cause.time)}}`);
    this.event(`{"ph":"f","bp":"e",${arrow},${placeText(track, time)}}`);
  }

  counter(track: Track, time: number, value: number): void {
    this.event(
      `{"ph":"C","name":${jsonText(track.name)},${placeText(track, time)},"args":{"allocated":${value}}}`,
    );
  }

  private metadata(name: string, pid: number, tid: number, args: object): void {
    this.event(jsonText({ ph: 'M', name, pid, tid, args }));
  }

  private event(json: string): void {
    this.output.add(this.separator + json);
    this.separator = ',\n';
  }
}

export function write(job: ExportJob): void {
  const file = job.files.create(job.path);
  const output = new TextOutput(file.write);
  output.add('{"displayTimeUnit":"ns","traceEvents":[\n');
  writeTimeline(job, new ChromeWriter(output));
  const { complete, dropped, virtualGpu } = job.trace;
  output.add(`\n],"otherData":${jsonText({ complete, dropped, virtualGpu })}}\n`);
  output.flush();
  file.close();
}
