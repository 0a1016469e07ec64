import { type Command, Option } from 'commander';

import { warn } from '../../sdk/ts/base/messages.js';
import { runProgram } from '../../sdk/ts/core.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { buildWithHsa } from '../../sdk/ts/setup/platform.js';
import { callgrindLines, jsonLines, lcovLines } from '../../sdk/ts/tools/profile/formats.js';
import { startProfile } from '../../sdk/ts/tools/profile/profile.js';
import { omissionText, reportLines } from '../../sdk/ts/tools/profile/report.js';
import { parseExpression } from '../options.js';
import { openOutput } from '../output-file.js';
import { addProgramOptions, prepareToRun, type ProgramOptions } from '../program.js';

const FORMATS = { text: reportLines, json: jsonLines, callgrind: callgrindLines, lcov: lcovLines };

interface Options extends ProgramOptions {
  readonly kernel?: RegExp;
  readonly format: keyof typeof FORMATS;
  readonly output?: string;
}

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('[options] -- PROGRAM...')
    .description("Count what each instruction and source line of a program's kernels did.")
    .option('-k, --kernel <REGEX>', 'profile only the kernels that match', parseExpression)
    .addOption(
      new Option('-f, --format <FORMAT>', 'lcov gives coverage')
        .choices(Object.keys(FORMATS))
        .default('text'),
    )
    .option(
      '-o, --output <FILE>',
      '"-" is stdout; by default text goes to stderr, and others to hipx-profile.FORMAT',
    )
    .action(async (options: Options) => {
      await prepareToRun(command, program);
      buildWithHsa('hipx profile');
      const { format, kernel, vgpu, output } = options;
      const path = output ?? (format === 'text' ? undefined : `hipx-profile.${format}`);
      const write = openOutput(path, output !== undefined);
      const finish = startProfile(kernel, format !== 'lcov');
      const end = await runProgram({ command: program, vgpu });
      const profile = finish();
      write(FORMATS[format](profile, program));
      if (path !== undefined)
        for (const omission of profile.omissions) warn(`the profile leaves out ${omissionText(omission)}`);
      if (format === 'lcov' && profile.kernels.length === 0)
        warn('no launch was counted, so there is no coverage');
      else if (format === 'lcov' && profile.kernels.every(({ lines }) => lines.length === 0))
        warn('no kernel that ran has lines of source, so there is no coverage; compile with -g');
      endLike(end);
    });
}
