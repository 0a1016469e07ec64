// Prints a saved trace.
import { isatty } from 'node:tty';

import { printable } from '../../sdk/ts/base/messages.js';
import type { TracedProcess } from '../../sdk/ts/core.js';
import { mergedEvents } from '../../sdk/ts/formats/trace/merge.js';
import type { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { filterFor, type FilterOptions } from './filter.js';
import { RegistrationFolder } from '../../sdk/ts/tools/export/folding.js';
import { eventText, processText, threadText } from '../../sdk/ts/tools/export/lines.js';
import { troubleText } from '../../sdk/ts/tools/export/trouble.js';
import { readTrace } from './reading.js';
import { TextOutput } from '../../sdk/ts/base/text-output.js';
import { decimalText } from '../../sdk/ts/base/units.js';

function headingOf(process: TracedProcess): string {
  const { command, hipVersion, virtualGpu, finished, dropped, missing } = process;
  const notes = [
    hipVersion && `HIP ${hipVersion}`,
    virtualGpu && 'virtual GPU',
    process.description.attached === true && 'attached while it ran',
    (!finished || dropped > 0 || missing > 0) && 'incomplete',
    dropped > 0 && `${dropped} records dropped`,
  ];
  return `# ${processText(process)} (${notes.filter(Boolean).join(', ')}): ${printable(command.join(' '))}\n`;
}

/** Each line has the start in seconds, the thread, the correlation id and the event. */
export function printTrace(trace: SavedTrace, options: FilterOptions): Promise<void> {
  const isWanted = filterFor(trace, options);
  const output = TextOutput.to(1);
  const folder =
    options.events === undefined ? new RegistrationFolder((line) => output.add(line)) : undefined;
  const labels = new Map(
    trace.processes.map((each) => [each, trace.processes.length > 1 ? `${processText(each)} ` : '']),
  );
  return readTrace(trace, isatty(1) ? undefined : 'reading', (reading) => {
    for (const process of trace.processes) output.add(headingOf(process));
    for (const event of mergedEvents(trace.sources, reading)) {
      // Markers are there already, as the calls that made them.
      if ('nested' in event || !isWanted(event)) continue;
      const prefix = `${decimalText(event.time, 9)} [${labels.get(event.process) ?? ''}${threadText(event)}] #${event.callId} `;
      if (!folder?.folds(event, prefix)) output.add(`${prefix}${eventText(event, true)}\n`);
    }
    folder?.finish();
    output.add(troubleText(trace.faults, trace.unfinishedKernels()));
    output.flush();
  });
}
