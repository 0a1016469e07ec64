// The verbs of the command, for running one and for completing a command line.
import { Command } from 'commander';

import { packageVersion } from '../sdk/ts/base/installation.js';
import type { Verb } from './verb.js';

/** Marks a verb whose `define` gets what follows "--". For other verbs, "--" only ends the options. */
const TAKES_PROGRAM = true;

type VerbEntry = readonly [summary: string, load: () => Promise<Verb>, takesProgram?: true];

const ENTRIES: Record<string, VerbEntry> = {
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
  completion: ['print the completion script for a shell', () => import('./verbs/completion.js')],
  host: ['', () => import('./verbs/host.js'), TAKES_PROGRAM],
};

/** Only the verb that is used gets loaded. One with no summary is not for users. */
export const VERBS: ReadonlyMap<string, VerbEntry> = new Map(Object.entries(ENTRIES));

/** The command, as yet without its verbs. */
export function hipxCommand(): Command {
  return new Command('hipx')
    .description('Stand in front of every HIP and HSA call of an unmodified AMD GPU program.')
    .version(packageVersion());
}
