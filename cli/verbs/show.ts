import type { Command } from 'commander';

import { gapText } from '../../sdk/ts/api/gap.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { type OpenedFiles, openFiles } from '../../sdk/ts/formats/container/directory.js';
import { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { listingLines } from '../../sdk/ts/tools/diff/listing.js';
import { printLines } from '../print.js';
import { isRecording, readRecording } from '../../sdk/ts/formats/recording/recording-reader.js';
import { addFilterOptions, type FilterOptions } from '../trace/filter.js';
import { printTrace } from '../trace/print.js';

function printRecordings({ files, unreadable }: OpenedFiles, { events, failed }: FilterOptions): void {
  if (events !== undefined || failed)
    throw new HipxError('-e and --failed are for traces, and this is a recording');
  for (const problem of unreadable) warn(problem);
  for (const file of files) {
    const recording = isRecording(file) ? readRecording(file) : undefined;
    const problems = recording?.problems ?? [`${file.path} is a trace among recordings; name it to see it`];
    for (const problem of problems) warn(problem);
    for (const gap of recording?.gaps ?? []) warn(`${file.path} is incomplete: ${gapText(gap)}`);
    if (recording) printLines(listingLines(recording));
  }
}

export function define(command: Command): void {
  addFilterOptions(command)
    .description('Print a trace or a recording.')
    .argument('<DIR>', 'the folder that `hipx trace -o` or `hipx record -o` wrote, or one file of it')
    .action((path: string, options: FilterOptions) => {
      const opened = openFiles(path);
      if (opened.files.some(isRecording)) return printRecordings(opened, options);
      return printTrace(new SavedTrace(opened), options);
    });
}
