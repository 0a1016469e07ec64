// First, since it puts the environment back as it was before bin/hipx.
import '../sdk/ts/session/inheritance.js';

import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Command, CommanderError } from 'commander';

import { warn } from '../sdk/ts/messages.js';
import { LaunchError } from '../sdk/ts/session/launch-error.js';
import { useBlockingStreams } from '../sdk/ts/session/standard-streams.js';
import { HipxError } from '../setup/error.js';
import { packageRoot } from '../setup/installation.js';
import type { Verb } from './verb.js';

const HIPX_FAILED = 125;

/** Only the verb that is used gets loaded. One with no summary is not for users. */
const VERBS: Record<string, readonly [summary: string, load: () => Promise<Verb>]> = {
  run: ['run a program under tools', () => import('./verbs/run.js')],
  record: ['record what each kernel does to memory', () => import('./verbs/record.js')],
  diff: ['find where two recorded runs part', () => import('./verbs/diff.js')],
  trace: ['print or record the calls and device work of a program', () => import('./verbs/trace.js')],
  show: ['print a trace or a recording', () => import('./verbs/show.js')],
  stats: ["sum up a trace's calls, kernels and copies", () => import('./verbs/stats.js')],
  export: ['convert a trace to Perfetto, Chrome JSON, CSV or Parquet', () => import('./verbs/export.js')],
  dump: ['save the code objects of a run, or of a file', () => import('./verbs/dump.js')],
  list: ['name the functions that can be hooked', () => import('./verbs/list.js')],
  counters: ['list the hardware counters of the GPU', () => import('./verbs/counters.js')],
  doctor: ['say what was found, and what is wrong', () => import('./verbs/doctor.js')],
  build: ['generate and compile hipx for a ROCm', () => import('./verbs/build.js')],
  prefix: ['print the folder that holds include/ and lib/', () => import('./verbs/prefix.js')],
  host: ['', () => import('./verbs/host.js')],
};

function rootCommand(): Command {
  const { version } = JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')) as {
    version: string;
  };
  return new Command('hipx')
    .description('Stand in front of every HIP and HSA call of an unmodified AMD GPU program.')
    .version(version)
    .exitOverride()
    .configureOutput({
      outputError(message) {
        warn(message.replace(/^error: /, '').trimEnd());
      },
    });
}

function statusFor(error: unknown, failureStatus: number): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : failureStatus;
  warn(
    error instanceof HipxError ? error.message : `internal error: ${(error as Error).stack ?? String(error)}`,
  );
  return error instanceof LaunchError ? error.status : failureStatus;
}

async function main(words: readonly string[]): Promise<void> {
  const separator = words.includes('--') ? words.indexOf('--') : words.length;
  // --vgpu takes a number only after "=", or it would swallow the name of a tool.
  const own = words.slice(0, separator).map((word) => (word === '--vgpu' ? '--vgpu=1' : word));
  const chosen = own[0] === 'help' ? own[1] : own[0];
  let verb: Verb | undefined;
  try {
    const root = rootCommand();
    for (const [name, [summary, load]] of Object.entries(VERBS)) {
      const command = root.command(name, { hidden: !summary }).summary(summary);
      if (name !== chosen) continue;
      verb = await load();
      verb.define(command, words.slice(separator + 1));
    }
    // For a verb that takes no program, "--" only ends the options.
    const rest = verb?.define.length === 1 ? words.slice(separator) : [];
    await root.parseAsync([...own, ...rest], { from: 'user' });
  } catch (error) {
    process.exit(statusFor(error, verb?.failureStatus ?? HIPX_FAILED));
  }
}

// As in `hipx list | head`.
useBlockingStreams((stream, error) => {
  if (stream !== process.stdout) return;
  if (error.code !== 'EPIPE') warn(`cannot write the output: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? 0 : HIPX_FAILED);
});

void main(process.argv.slice(2));
