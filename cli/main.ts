// First, since it puts the environment back as it was before bin/hipx.
import '../sdk/ts/session/inheritance.js';

import { Command, CommanderError } from 'commander';

import { withLimit } from '../sdk/ts/base/limits.js';
import { warn } from '../sdk/ts/base/messages.js';
import { LaunchError } from '../sdk/ts/session/launch-error.js';
import { useBlockingStreams } from '../sdk/ts/base/standard-streams.js';
import { askedStatus, exitNow } from '../sdk/ts/base/tool-status.js';
import { HIPX_FAILED, HipxError } from '../sdk/ts/base/error.js';
import { packageVersion } from '../sdk/ts/base/installation.js';
import { missingProgram, type Verb } from './verb.js';

/** What follows "--" is given to the verb's `define`. For other verbs, "--" only ends the options. */
const TAKES_PROGRAM = true;

type VerbEntry = readonly [summary: string, load: () => Promise<Verb>, takesProgram?: true];

/** Only the verb that is used gets loaded. One with no summary is not for users. */
const VERBS: Record<string, VerbEntry> = {
  run: ['run a program under tools', () => import('./verbs/run.js'), TAKES_PROGRAM],
  record: ['record what each kernel does to memory', () => import('./verbs/record.js'), TAKES_PROGRAM],
  diff: ['find where two recorded runs part', () => import('./verbs/diff.js')],
  replay: ['run recorded kernels again, and compare their outputs', () => import('./verbs/replay.js')],
  repro: ['write a recorded launch as a small HIP program', () => import('./verbs/repro.js')],
  trace: [
    'print or record the calls and device work of a program',
    () => import('./verbs/trace.js'),
    TAKES_PROGRAM,
  ],
  show: ['print a trace or a recording', () => import('./verbs/show.js')],
  stats: ["sum up a trace's calls, kernels and copies", () => import('./verbs/stats.js')],
  export: [
    'convert a trace to Perfetto, Chrome JSON, CSV, rocpd or Parquet',
    () => import('./verbs/export.js'),
  ],
  profile: [
    'count what each instruction and source line of a kernel did',
    () => import('./verbs/profile.js'),
    TAKES_PROGRAM,
  ],
  check: ['find memory errors and races in kernels', () => import('./verbs/check.js'), TAKES_PROGRAM],
  dump: ['save the code objects of a run, or of a file', () => import('./verbs/dump.js'), TAKES_PROGRAM],
  list: ['name the functions that can be hooked', () => import('./verbs/list.js')],
  api: ['wrap another C library, such as rocBLAS', () => import('./verbs/api.js')],
  counters: ['list the hardware counters of the GPU', () => import('./verbs/counters.js')],
  doctor: ['say what was found, and what is wrong', () => import('./verbs/doctor.js'), TAKES_PROGRAM],
  build: ['generate and compile hipx for a ROCm', () => import('./verbs/build.js')],
  prefix: ['print the folder that holds include/ and lib/', () => import('./verbs/prefix.js')],
  host: ['', () => import('./verbs/host.js'), TAKES_PROGRAM],
};

function rootCommand(): Command {
  return new Command('hipx')
    .description('Stand in front of every HIP and HSA call of an unmodified AMD GPU program.')
    .version(packageVersion())
    .exitOverride()
    .configureOutput({
      outputError(message) {
        warn(message.replace(/^error: /, '').trimEnd());
      },
    });
}

/** A word too many is then most likely the program. */
function hintAtSeparator(command: Command): void {
  if (command.registeredArguments.some(({ variadic }) => variadic)) return;
  command.allowExcessArguments().hook('preAction', () => {
    if (command.args.length > command.registeredArguments.length) throw missingProgram(command);
  });
}

let failureStatus = HIPX_FAILED;

function statusFor(error: unknown): number {
  if (error instanceof CommanderError) return failureStatus;
  const { message = String(error), stack = message } = error as Partial<Error>;
  const explained = withLimit(message);
  warn(error instanceof HipxError || explained !== message ? explained : `internal error: ${stack}`);
  return error instanceof LaunchError ? error.status : askedStatus() || failureStatus;
}

async function main(words: readonly string[]): Promise<void> {
  const separator = words.includes('--') ? words.indexOf('--') : words.length;
  // --vgpu takes a number only after "=", or it would swallow the name of a tool.
  const own = words.slice(0, separator).map((word) => (word === '--vgpu' ? '--vgpu=1' : word));
  const program = words.slice(separator + 1);
  const chosen = own[0] === 'help' ? own[1] : own[0];
  try {
    const root = rootCommand();
    for (const [name, [summary, load, takesProgram]] of Object.entries(VERBS)) {
      const command = root.command(name, { hidden: !summary }).summary(summary);
      if (name !== chosen) continue;
      const verb = await load();
      failureStatus = verb.failureStatus ?? HIPX_FAILED;
      verb.define(command, program);
      if (!takesProgram) own.push(...words.slice(separator));
      else if (program.length === 0) hintAtSeparator(command);
    }
    await root.parseAsync(own, { from: 'user' });
  } catch (error) {
    // Help has been printed, and whether that failed is not known yet.
    if (error instanceof CommanderError && error.exitCode === 0) return;
    const status = statusFor(error);
    // A tool's listener must not have the last word.
    process.on('exit', () => (process.exitCode = status));
    exitNow(status);
  }
}

useBlockingStreams((stream, error) => {
  if (stream !== process.stdout) return;
  // A reader that leaves early, as in `hipx list | head`, does not change the status.
  if (error.code === 'EPIPE') process.exit();
  warn(`cannot write the output: ${error.message}`);
  exitNow(failureStatus);
});

void main(process.argv.slice(2));
