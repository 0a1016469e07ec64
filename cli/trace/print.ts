// Prints a saved trace.
import { isatty } from 'node:tty';

import { printable } from '../../sdk/ts/base/messages.js';
import type { TracedProcess } from '../../sdk/ts/core.js';
import { mergedEvents } from '../../sdk/ts/formats/trace/merge.js';
import type { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { filterFor, type FilterOptions } from './filter.js';
import { eventText, processText } from '../../sdk/ts/tools/export/lines.js';
import { readTrace } from './reading.js';
import { TextOutput } from '../../sdk/ts/base/text-output.js';
import { decimalText } from '../../sdk/ts/base/units.js';

function headingOf(process: TracedProcess): string {
  const { command, hipVersion, virtualGpu, finished, dropped, missing } = process;
  const notes = [
    hipVersion && `HIP ${hipVersion}`,
    virtualGpu && 'virtual GPU',
    (!finished || dropped > 0 || missing > 0) && 'incomplete',
    dropped > 0 && `${dropped} records dropped`,
  ];
  return `# ${processText(process)} (${notes.filter(Boolean).join(', ')}): ${printable(command.join(' '))}\n`;
}

/** Each line has the start in seconds, the thread, the correlation id and the event. */
export function printTrace(trace: SavedTrace, options: FilterOptions): Promise<void> {
  const isWanted = filterFor(trace, options);
  const output = TextOutput.to(1);
  const labels = new Map(
    trace.processes.map((each) => [each, trace.processes.length > 1 ? `${processText(each)} ` : '']),
  );
  return readTrace(trace, isatty(1) ? undefined : 'reading', (reading) => {
    for (const process of trace.processes) output.add(headingOf(process));
    for (const event of mergedEvents(trace.sources, reading)) {
      // Markers are there already, as the calls that made them.
      if ('nested' in event || !isWanted(event)) continue;
      const place = `[${labels.get(event.process) ?? ''}${event.thread}] #${event.callId}`;
      output.add(`${decimalText(event.time, 9)} ${place} ${eventText(event, true)}\n`);
    }
    output.flush();
  });
}
