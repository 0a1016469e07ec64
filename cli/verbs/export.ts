import { type Command, Option } from 'commander';

import { warn } from '../../sdk/ts/base/messages.js';
import { openFiles } from '../../sdk/ts/formats/container/index.js';
import { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import type { Exporter } from '../../sdk/ts/tools/export/exporter.js';
import { OutputFiles } from '../../sdk/ts/tools/export/output-files.js';
import { readTrace, whileOutputIsOpen } from '../trace/reading.js';

const FORMATS = {
  perfetto: () => import('../../sdk/ts/tools/export/perfetto.js'),
  chrome: () => import('../../sdk/ts/tools/export/chrome.js'),
  csv: () => import('../../sdk/ts/tools/export/csv.js'),
  parquet: () => import('../../sdk/ts/tools/export/parquet.js'),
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
