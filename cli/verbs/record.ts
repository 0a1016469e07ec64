import { rmdirSync } from 'node:fs';

import { type Command, Option } from 'commander';

import { runProgram } from '../../sdk/ts/core.js';
import { loadTools } from '../../sdk/ts/session/tools.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { claimDirectory } from '../../sdk/ts/formats/container/claim.js';
import { parseAmount, parseBytes, parseExpression } from '../options.js';
import { makeDefaultDirectory } from '../../sdk/ts/tools/record/location.js';
import { startRecorder } from '../../sdk/ts/tools/record/recorder.js';
import { addProgramOptions, prepareToRun, type ProgramOptions } from '../program.js';
import { repeatable } from '../verb.js';

const DEFAULT_WAIT_SECONDS = 5;

interface Options extends ProgramOptions {
  readonly output?: string;
  readonly force?: boolean;
  readonly kernel?: RegExp[];
  readonly maxBytes?: number;
  readonly maxBuffer?: number;
  readonly hashesOnly?: boolean;
  readonly originalCode?: boolean;
  readonly wait: number;
}

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('[options] -- PROGRAM...')
    .description(
      'Record what each kernel, copy and fill of a program does to memory, for hipx diff and hipx replay.',
    )
    .option('-o, --output <DIR>', 'by default <program>-<N>.trace under HIP_TRACE_LOCATION')
    .option('--force', 'replace an earlier recording in DIR')
    .option(
      '-k, --kernel <REGEX>',
      'keep the memory only of kernels that match; may be repeated',
      repeatable(parseExpression),
    )
    .option('--max-bytes <SIZE>', 'store this much of the contents, and then only hashes', parseBytes)
    .option(
      '--max-buffer <SIZE>',
      "leave out larger copies, and more than this of a kernel's allocation",
      parseBytes,
    )
    .addOption(new Option('--hashes-only', 'store no contents').conflicts('maxBytes'))
    .option(
      '--original-code',
      'run kernels without probes, and save the whole allocations that they are given',
    )
    .option(
      '--wait <SECONDS>',
      'how long to hold the program for a kernel to end',
      parseAmount,
      DEFAULT_WAIT_SECONDS,
    )
    .action(async (options: Options) => {
      await prepareToRun(command, program);
      await loadTools(); // a mistake in one must not cost the earlier recording
      const { output, force = false, vgpu } = options;
      const directory = output ?? makeDefaultDirectory(program[0] ?? '');
      const release = await claimDirectory(directory, { force });
      const writer = startRecorder(directory, {
        command: program,
        virtualGpu: vgpu !== undefined,
        budget: options.hashesOnly ? 0 : options.maxBytes,
        kernels: options.kernel ?? [],
        originalCode: options.originalCode ?? false,
        maxBufferBytes: options.maxBuffer ?? Infinity,
        waitSeconds: options.wait,
      });
      const end = await runProgram({ command: program, vgpu })
        .finally(release)
        .catch((error: unknown) => {
          // The program never started, and an empty recording would be in the way of the next attempt.
          writer.discard();
          if (output === undefined) rmdirSync(directory);
          throw error;
        });
      if (writer.failure && end.status === 0)
        throw new HipxError('the program succeeded, but recording it did not');
      endLike(end);
    });
}
