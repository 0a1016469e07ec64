import type { Command } from 'commander';

import { openFiles } from '../../sdk/ts/formats/container/index.js';
import { Summary } from '../../sdk/ts/formats/trace/summary.js';
import { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { jsonText } from '../../sdk/ts/base/json.js';
import { readTrace } from '../trace/reading.js';
import { statsData, statsText } from '../../sdk/ts/tools/export/stats-report.js';

const USUAL_TERMINAL_WIDTH = 120;

export function define(command: Command): void {
  command
    .description("Sum up a trace's calls, kernels, copies and fills, longest first.")
    .argument('<DIR>', 'the folder that `hipx trace -o` wrote, or one file of it')
    .option('--json', 'print JSON, with times in nanoseconds')
    .action(async (path: string, { json }: { json?: boolean }) => {
      const trace = new SavedTrace(openFiles(path));
      const summary = new Summary();
      await readTrace(trace, 'reading', (reading) => {
        for (const source of trace.sources) summary.add(source, reading);
      });
      const width = process.stdout.isTTY ? process.stdout.columns || USUAL_TERMINAL_WIDTH : undefined;
      process.stdout.write(
        json ? `${jsonText(statsData(trace, summary), 2)}\n` : statsText(trace, summary, width),
      );
    });
}
