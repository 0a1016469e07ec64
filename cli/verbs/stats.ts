import { type Command, Option } from 'commander';

import { jsonText } from '../../sdk/ts/base/json.js';
import { openFiles } from '../../sdk/ts/formats/container/index.js';
import { SavedTrace } from '../../sdk/ts/formats/trace/trace.js';
import { troubleText } from '../../sdk/ts/tools/export/trouble.js';
import { comparisonData, comparisonText } from '../../sdk/ts/tools/stats/comparison.js';
import { statsData, statsText, VIRTUAL_GPU_NOTE } from '../../sdk/ts/tools/stats/report.js';
import { type Grouping, GROUPINGS, Summary } from '../../sdk/ts/tools/stats/summary.js';
import { readTrace } from '../trace/reading.js';

const USUAL_TERMINAL_WIDTH = 120;

interface Options {
  readonly json?: boolean;
  readonly by?: Grouping;
}

async function summarize(trace: SavedTrace, by?: Grouping): Promise<Summary> {
  const summary = new Summary(by);
  await readTrace(trace, 'reading', (reading) => {
    for (const source of trace.sources) summary.add(source, reading);
  });
  return summary;
}

async function report(path: string, otherPath: string | undefined, { json, by }: Options): Promise<string> {
  const width = process.stdout.isTTY ? process.stdout.columns || USUAL_TERMINAL_WIDTH : undefined;
  const trace = new SavedTrace(openFiles(path));
  const other = otherPath === undefined ? undefined : new SavedTrace(openFiles(otherPath));
  const a = await summarize(trace, by);
  if (!other && json) return `${jsonText(statsData(trace, a), 2)}\n`;
  if (!other) {
    const trouble = troubleText(trace.faults, trace.unfinishedKernels());
    return statsText(trace, a, width) + (trouble && `\n${trouble}`);
  }

  const b = await summarize(other, by);
  if (json)
    return `${jsonText({ a: statsData(trace, a), b: statsData(other, b), changes: comparisonData(a, b) }, 2)}\n`;
  const notes = trace.virtualGpu || other.virtualGpu ? [VIRTUAL_GPU_NOTE] : [];
  return [...comparisonText(a, b, width), ...notes].join('\n');
}

export function define(command: Command): void {
  command
    .description(
      "Sum up a trace's calls and device work, and say how busy each GPU was. With two, say what changed.",
    )
    .argument('<DIR>', 'the folder that `hipx trace -o` wrote, or one file of it')
    .argument('[OTHER]', 'a second trace, to compare with the first')
    .addOption(
      new Option('--by <WHAT>', 'what to sum up kernels by; name by default').choices(Object.keys(GROUPINGS)),
    )
    .option('--json', 'print JSON, with times in nanoseconds')
    .action(async (path: string, other: string | undefined, options: Options) => {
      process.stdout.write(await report(path, other, options));
    });
}
