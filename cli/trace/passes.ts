// Runs the jobs of rocprofv3's input file. A process can run only one program, so several passes each get a hipx.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

import type { Command } from 'commander';

import { HipxError } from '../../sdk/ts/base/error.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import { printable, warn } from '../../sdk/ts/base/messages.js';
import { suggestion } from '../../sdk/ts/base/suggest.js';
import type { ProgramEnd } from '../../sdk/ts/core.js';
import { type Job, readInputFile, truthOf } from '../../sdk/ts/tools/trace/rocprofv3-input.js';
import { prepareToRun } from '../program.js';
import { checkCounters, type CounterOptions } from './counters.js';
import { wantsRocprofFiles } from './rocprofv3.js';

const NOT_FOR_FILES = ['input', 'job', 'vgpu', 'vgpu-gfx'];
/** A terminal sends the first two to the pass as well. */
const STOPPING_SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'] as const;

interface Pass {
  readonly folder: string;
  /** Options to add to those of the command line. */
  readonly words: readonly string[];
}

function ownWords(): string[] {
  const words = process.argv.slice(2);
  return words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
}

/** One for each `--pmc`. */
function jobsOfCommandLine(): Job[] {
  const lists = ownWords()
    .join('\0')
    .matchAll(/\0--pmc[=\0]((?:[^-\0][^\0]*\0?)*?)(?=\0-|$)/g);
  return [...lists].map(([, list = '']) => ({ place: '--pmc', settings: { pmc: list.split('\0') } }));
}

/** What the command line sets stays as it is. Throws for all that the pass would refuse at its start. */
function wordsFor({ place, settings }: Job, command: Command): string[] {
  const options = command.options.filter(
    (option) => !option.negate && !NOT_FOR_FILES.includes(option.name()),
  );
  const words = Object.entries(settings).flatMap(([name, values]) => {
    const key = printable(name.replaceAll('-', '_'));
    const option = options.find((each) => each.name() === name);
    const keys = options.map((each) => each.name().replaceAll('-', '_'));
    if (!option) {
      // rocprofv3 passes over such a key, so files that are in use may have one.
      warn(`${place}: ${key} has no effect, since there is no such option${suggestion(key, keys)}`);
      return [];
    }
    if (name !== 'pmc' && command.getOptionValueSource(option.attributeName()) === 'cli') return [];
    try {
      if (values.length > 1 && !option.variadic)
        throw new HipxError('It takes one value, and this is a list.');
      if (option.isBoolean() && truthOf(values[0] ?? '') === undefined)
        throw new HipxError('It must be true or false.');
      for (const value of values) option.parseArg?.(value, undefined);
    } catch (error) {
      throw new HipxError(`${place}: ${key} is invalid. ${(error as Error).message}`);
    }
    return values.map((value) => `--${name}=${value}`);
  });
  try {
    const [kernelIncludeRegex, kernelExcludeRegex] = ['in', 'ex'].map(
      (way) => settings[`kernel-${way}clude-regex`]?.[0],
    );
    checkCounters({
      kernelIncludeRegex,
      kernelExcludeRegex,
      ...command.opts<CounterOptions>(),
      pmc: settings.pmc,
    });
  } catch (error) {
    throw error instanceof HipxError ? new HipxError(`${place}: ${error.message}`) : error;
  }
  return words;
}

function apply({ folder, words }: Pass, command: Command): void {
  command
    .setOptionValue('pmc', undefined)
    .setOptionValue('passFolder', folder)
    .parseOptions([...words]);
}

/** As in rocprofv3, a pass that fails does not stop the rest. A signal does. */
async function runEach(commands: readonly (readonly string[])[]): Promise<ProgramEnd> {
  let end: ProgramEnd = { status: 0, signal: null };
  for (const [index, words] of commands.entries()) {
    if (commands.length > 1) warn(`pass ${index + 1} of ${commands.length}`);
    const child = spawn(join(packageRoot, 'bin/hipx'), words, { stdio: 'inherit' });
    const received: NodeJS.Signals[] = [];
    const stop = (signal: NodeJS.Signals): void => {
      received.push(signal);
      if (signal === 'SIGTERM' || signal === 'SIGHUP') child.kill(signal);
    };
    for (const signal of STOPPING_SIGNALS) process.on(signal, stop);
    const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals | null];
    for (const each of STOPPING_SIGNALS) process.off(each, stop);
    if (received[0]) return { status: null, signal: received[0] };
    if (status !== 0) end = { status, signal };
  }
  return end;
}

/** Gives how the passes ended if there are several. Otherwise it adds the one job's options to `command`. */
export async function runPasses(
  command: Command,
  program: readonly string[],
): Promise<ProgramEnd | undefined> {
  const { input, job, listAvail } = command.opts<{ input?: string; job?: string; listAvail?: boolean }>();
  if (job !== undefined) return void apply(JSON.parse(job) as Pass, command);
  const file = input === undefined ? undefined : await readInputFile(input);
  if (listAvail || file?.jobs.some(({ settings }) => settings['list-avail']?.some(truthOf)))
    return runEach([['counters', ...ownWords().filter((word) => word.startsWith('--vgpu'))]]);
  // Without rocprofv3's files, several --pmc add up to one set.
  const jobs = [...(wantsRocprofFiles(command.opts()) ? jobsOfCommandLine() : []), ...(file?.jobs ?? [])];
  if (!file && jobs.length < 2) return undefined;
  await prepareToRun(command, program);
  const passes = jobs.map((each, index) => ({
    folder: jobs.length > 1 || each.settings.pmc ? `${file?.folderPrefix ?? 'pass_'}${index + 1}` : '',
    words: wordsFor(each, command),
  }));
  if (passes.length === 1) return void apply(passes[0] as Pass, command);
  return runEach(passes.map((pass) => [...ownWords(), `--job=${JSON.stringify(pass)}`, '--', ...program]));
}
