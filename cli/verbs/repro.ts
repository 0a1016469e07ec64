import type { Command } from 'commander';

import { warn } from '../../sdk/ts/base/messages.js';
import { withProgress } from '../../sdk/ts/base/progress.js';
import { storedForm } from '../../sdk/ts/formats/recording/open-recording.js';
import { titleOf } from '../../sdk/ts/tools/replay/choose.js';
import { whyMemoryMayLack } from '../../sdk/ts/tools/replay/repro-program.js';
import { writeRepro } from '../../sdk/ts/tools/replay/repro.js';
import { parseWholeNumber } from '../options.js';

interface Options {
  readonly launch: number;
  readonly output: string;
  readonly force?: boolean;
}

export function define(command: Command): void {
  command
    .description('Write one recorded launch as a small HIP program, with its code, its data and a Makefile.')
    .argument('<DIR>', 'a recording')
    .requiredOption('--launch <N>', 'the launch that diff and show call Kernel #N', parseWholeNumber)
    .requiredOption('-o, --output <FOLDER>', 'where to write it')
    .option('--force', 'write into a folder that is not empty')
    .action(async (directory: string, { launch: number, output, force = false }: Options) => {
      const launch = await withProgress('writing', () =>
        writeRepro(storedForm(directory), number, output, force),
      );
      const doubt = whyMemoryMayLack(launch);
      warn(`wrote ${titleOf(launch)} to ${output}, where \`make\` builds ./repro`);
      if (doubt) warn(`some of the memory that it touches may be lacking, since ${doubt}`);
    });
}
