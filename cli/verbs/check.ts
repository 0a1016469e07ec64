import { type Command, InvalidArgumentError, Option } from 'commander';

import { jsonText } from '../../sdk/ts/base/json.js';
import { runProgram } from '../../sdk/ts/core.js';
import { jobPlace } from '../../sdk/ts/formats/container/ranks.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { loadTools } from '../../sdk/ts/session/tools.js';
import { buildWithHsa } from '../../sdk/ts/setup/platform.js';
import { type CheckOptions, startCheck } from '../../sdk/ts/tools/check/check.js';
import { reportLines } from '../../sdk/ts/tools/check/report.js';
import { readSuppressions } from '../../sdk/ts/tools/check/suppressions.js';
import { parseBytes, parseExpression } from '../options.js';
import { openOutput } from '../output-file.js';
import { addProgramOptions, prepareToRun, type ProgramOptions } from '../program.js';
import { repeatable } from '../verb.js';

interface Options extends ProgramOptions, Partial<Omit<CheckOptions, 'suppressions'>> {
  readonly budget: number;
  readonly json?: string;
  readonly suppressions?: string[];
  readonly errorExitcode: number;
}

function parseStatus(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 255) return Number(text);
  throw new InvalidArgumentError('It must be from 0 to 255.');
}

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('[options] [TOOL...] -- PROGRAM...')
    .description(
      "Find bad accesses, copies and frees in a program. End with the program's status, or with 1 if that is 0 and something was found.",
    )
    .argument('[TOOL...]', 'tools to run as well, such as one that declares the buffers in a pool')
    .option('--uninitialized', 'also find reads of device memory and LDS that nothing has written')
    .option('--races', 'also find races in LDS, and barriers that only a part of a block reaches')
    .option('--leaks', 'also find allocations that are never freed')
    .option('-k, --kernel <REGEX>', 'check only the kernels that match', parseExpression)
    .option('--json <FILE>', 'also write the report as JSON; "-" is stdout')
    .option(
      '--suppressions <FILE>',
      'leave out the findings that it lists; may be repeated',
      repeatable(String),
    )
    .option('--error-exitcode <N>', 'the status to end with if something was found', parseStatus, 1)
    .addOption(
      new Option('--budget <SIZE>', 'memory for padding, and as much again for delaying reuse')
        .argParser(parseBytes)
        .default(2 ** 28, '256M'),
    )
    .action(async (tools: string[], options: Options) => {
      await prepareToRun(command, program);
      buildWithHsa('hipx check');
      const suppressions = (options.suppressions ?? []).flatMap((path) => readSuppressions(path));
      const writeJson = options.json === undefined ? undefined : openOutput(options.json);
      // Their hooks come first, so that they see what the program asks for, and declare buffers before a launch.
      await loadTools(tools);
      const finish = startCheck({
        kernel: undefined,
        uninitialized: false,
        races: false,
        leaks: false,
        ...options,
        suppressions,
      });
      const end = await runProgram({ command: program, tools, vgpu: options.vgpu });
      const report = finish();
      openOutput(undefined)(reportLines(report, jobPlace()?.rank));
      writeJson?.([jsonText(report, 2)]);
      endLike(
        end.status === 0 && report.findings.length > 0 ? { ...end, status: options.errorExitcode } : end,
      );
    });
}
