import { type Command, Option } from 'commander';

import { warn } from '../../sdk/ts/messages.js';
import { openFiles } from '../../sdk/ts/trace/container/index.js';
import { SavedTrace } from '../../sdk/ts/trace/trace.js';
import type { Exporter } from '../trace/export/exporter.js';
import { OutputFiles } from '../trace/export/output-files.js';
import { readTrace, whileOutputIsOpen } from '../trace/reading.js';

const FORMATS = {
  perfetto: () => import('../trace/export/perfetto.js'),
  chrome: () => import('../trace/export/chrome.js'),
  csv: () => import('../trace/export/csv.js'),
  parquet: () => import('../trace/export/parquet.js'),
} satisfies Record<string, () => Promise<Exporter>>;

interface ExportOptions {
  readonly format: keyof typeof FORMATS;
  readonly output: string;
  readonly force?: boolean;
}

export function define(command: Command): void {
  command
    .description("Convert a trace to a timeline, to rocprofv3's CSV files, or to Parquet.")
    .argument('<DIR>', 'the folder that `hipx trace -o` wrote, or one file of it')
    .addOption(new Option('-f, --format <FORMAT>').choices(Object.keys(FORMATS)).makeOptionMandatory())
    .requiredOption('-o, --output <PATH>', 'a file, or "-" for the standard output; for csv, a folder')
    .option('--force', 'replace files that exist')
    .action(async (directory: string, { format, output, force = false }: ExportOptions) => {
      const trace = new SavedTrace(openFiles(directory));
      const exporter: Exporter = await FORMATS[format]();
      const files = new OutputFiles(force);
      try {
        whileOutputIsOpen(() => {
          readTrace(trace, 'exporting', (reading) => {
            exporter.write({ trace, reading, files, path: output });
          });
        });
        files.publish();
      } finally {
        files.removeDrafts();
      }
      if (format === 'csv' && trace.virtualGpu) {
        warn('this ran on the virtual GPU, whose times say nothing of hardware; CSV has no mark for that');
      }
    });
}
