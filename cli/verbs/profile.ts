import { closeSync, fstatSync, ftruncateSync, openSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { type Command, Option } from 'commander';

import { HipxError } from '../../sdk/ts/base/error.js';
import { PRIVATE_FILE } from '../../sdk/ts/base/files.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { TextOutput } from '../../sdk/ts/base/text-output.js';
import { runProgram } from '../../sdk/ts/core.js';
import { jobPlace, rankPrefix } from '../../sdk/ts/formats/container/ranks.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { buildWithHsa } from '../../sdk/ts/setup/platform.js';
import { callgrindLines, jsonLines, lcovLines } from '../../sdk/ts/tools/profile/formats.js';
import { startProfile } from '../../sdk/ts/tools/profile/profile.js';
import { omissionText, reportLines } from '../../sdk/ts/tools/profile/report.js';
import { parseExpression } from '../options.js';
import { addProgramOptions, prepareToRun, type ProgramOptions } from '../program.js';

const FORMATS = { text: reportLines, json: jsonLines, callgrind: callgrindLines, lcov: lcovLines };

interface Options extends ProgramOptions {
  readonly kernel?: RegExp;
  readonly format: keyof typeof FORMATS;
  readonly output?: string;
}

function writing<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw new HipxError(`cannot write ${path}: ${(error as Error).message}`);
  }
}

/** A file is opened before the program runs, so that a wrong path costs no run, and emptied only afterwards. */
function openOutput({ format, output }: Options): { name: string; descriptor: number; isFile: boolean } {
  if (output === '-') return { name: 'the output', descriptor: 1, isFile: false };
  if (output === undefined && format === 'text') return { name: 'the report', descriptor: 2, isFile: false };
  const path = output ?? `hipx-profile.${format}`;
  const name = path.startsWith('/dev/') ? path : join(dirname(path), rankPrefix(jobPlace()) + basename(path));
  const descriptor = writing(name, () => openSync(name, 'a', PRIVATE_FILE));
  return { name, descriptor, isFile: !path.startsWith('/dev/') && fstatSync(descriptor).isFile() };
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
      const { format, kernel, vgpu } = options;
      const { name, descriptor, isFile } = openOutput(options);
      const finish = startProfile(kernel, format !== 'lcov');
      const end = await runProgram({ command: program, vgpu });
      const profile = finish();
      const text = TextOutput.to(descriptor);
      if (isFile) writing(name, () => ftruncateSync(descriptor));
      for (const line of FORMATS[format](profile, program)) writing(name, () => text.add(`${line}\n`));
      writing(name, () => text.flush());
      if (descriptor > 2) closeSync(descriptor);
      if (descriptor !== 2)
        for (const omission of profile.omissions) warn(`the profile leaves out ${omissionText(omission)}`);
      if (format === 'lcov' && profile.kernels.length === 0)
        warn('no launch was counted, so there is no coverage');
      else if (format === 'lcov' && profile.kernels.every(({ lines }) => lines.length === 0))
        warn('no kernel that ran has lines of source, so there is no coverage; compile with -g');
      if (isFile && options.output !== name) warn(`wrote ${name}`);
      endLike(end);
    });
}
