import type { Command } from 'commander';

import { openFiles, type TraceFile } from '../../sdk/ts/trace/container/index.js';
import { SavedTrace } from '../../sdk/ts/trace/trace.js';
import { HipxError } from '../../setup/error.js';
import { listingLines } from '../compare/listing.js';
import { printLines } from '../compare/print.js';
import { isRecording, openRecordingFile, readRecording } from '../compare/recording/recording-reader.js';
import { addFilterOptions, type FilterOptions } from '../trace/filter.js';
import { printTrace } from '../trace/print.js';
import { whileOutputIsOpen } from '../trace/reading.js';

async function printRecordings(
  files: readonly TraceFile[],
  { events, failed }: FilterOptions,
): Promise<void> {
  if (events !== undefined || failed)
    throw new HipxError('-e and --failed are for traces, and this is a recording');
  for (const { path } of files) await printLines(listingLines(readRecording(openRecordingFile(path))));
}

export function define(command: Command): void {
  addFilterOptions(command)
    .description('Print a trace, in the order in which its events ended, or a recording.')
    .argument('<DIR>', 'the folder that `hipx trace -o` or `hipx record -o` wrote, or one file of it')
    .action(async (path: string, options: FilterOptions) => {
      const opened = openFiles(path);
      if (opened.files.some(isRecording)) return printRecordings(opened.files, options);
      whileOutputIsOpen(() => {
        printTrace(new SavedTrace(opened), options);
      });
    });
}
