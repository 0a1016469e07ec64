import { type Command, Option } from 'commander';

import { warn } from '../../sdk/ts/base/messages.js';
import { openFiles } from '../../sdk/ts/formats/container/index.js';
import { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { EXPORT_FORMATS, type ExportOptions, exportTrace } from '../../sdk/ts/tools/export/index.js';
import { readTrace } from '../trace/reading.js';

export function define(command: Command): void {
  command
    .description("Convert a trace to a timeline, to rocprofv3's CSV files or database, or to Parquet.")
    .argument('<DIR>', 'the folder that `hipx trace -o` wrote, or one file of it')
    .addOption(new Option('-f, --format <FORMAT>').choices(EXPORT_FORMATS).makeOptionMandatory())
    .requiredOption('-o, --output <PATH>', 'a file, or "-" for the standard output; for csv, a folder')
    .option('-T, --truncate-kernels', 'name kernels without namespaces and arguments')
    .option('--force', 'replace files that exist')
    .action(async (directory: string, options: ExportOptions) => {
      const trace = new SavedTrace(openFiles(directory));
      await readTrace(trace, 'exporting', ({ onProgress }) => exportTrace(trace, { ...options, onProgress }));
      if (options.format === 'csv' && trace.virtualGpu) {
        warn('this ran on the virtual GPU, whose times say nothing of hardware; CSV has no mark for that');
      }
    });
}
