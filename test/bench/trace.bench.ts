// What tracing costs the program, beside uftrace and ltrace.
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import {
  benchProgram,
  compile,
  hipxCommand,
  hipxOnGpu,
  instructionsPerIteration,
  interleavedMedians,
  milliseconds,
  onGpu,
  type Row,
  run,
  type RunResult,
  scratchDir,
  sdkLibrary,
  succeeded,
} from './harness/index.js';

const CALLS = 1_000_000;
const PRINTED_CALLS = 1_000_000;
const LTRACE_CALLS = 3000;

const printed = (result: RunResult): number => Number(succeeded(result).stdout);

async function inFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = scratchDir();
  return use(folder).finally(() => {
    rmSync(folder, { recursive: true });
  });
}

async function toDisk(program: string): Promise<Row[]> {
  const args = (threads: number): string[] => [String(CALLS), String(threads)];
  const bare = async (threads: number): Promise<number> =>
    printed(await run(program, args(threads), { vgpu: 1 }));
  const ours = (threads: number): Promise<number> =>
    inFolder(async (folder) =>
      printed(await hipxOnGpu(['trace', '-o', folder], [program, ...args(threads)])),
    );
  const uftrace = (): Promise<number> =>
    inFolder(async (folder) =>
      printed(
        await run(
          'uftrace',
          ['record', '--force', '--no-event', '-d', join(folder, 'data'), program, ...args(1)],
          { vgpu: 1 },
        ),
      ),
    );
  const times = await interleavedMedians(
    { bare: () => bare(1), bareTwo: () => bare(2), ours: () => ours(1), oursTwo: () => ours(2), uftrace },
    { rounds: 5 },
  );
  const added = times.ours - times.bare;
  return [
    {
      figure: 'Tracing a call to disk, with its arguments, adds',
      unit: 'ns',
      ours: added,
      peer: { name: 'uftrace record, without arguments', value: times.uftrace - times.bare },
      aim: { ratioAtMost: 0.5 },
    },
    {
      figure: 'The same on each of two threads',
      unit: 'ns',
      ours: times.oursTwo - times.bareTwo,
      peer: { name: 'one thread', value: added },
      aim: { ratioAtMost: 1.25 },
    },
  ];
}

async function printing(program: string): Promise<Row> {
  const toNowhere = (command: readonly string[], vgpu?: number): Promise<RunResult> =>
    run('sh', ['-c', 'exec "$@" 2>/dev/null', 'sh', ...command], { vgpu });
  const times = await interleavedMedians(
    {
      // To the last line, with start-up: the program alone would be done sooner.
      ours: async () => {
        const command = [hipxCommand, ...onGpu(['trace'], [program, String(PRINTED_CALLS), '1'])];
        return (1e6 * (await milliseconds(async () => succeeded(await toNowhere(command))))) / PRINTED_CALLS;
      },
      ltrace: async () =>
        printed(
          await toNowhere(['ltrace', '-e', 'hipGetDevice@MAIN', program, String(LTRACE_CALLS), '1'], 1),
        ),
    },
    { rounds: 3, warmUp: 0 },
  );
  return {
    figure: 'Printing a call',
    unit: 'ns',
    ours: times.ours,
    peer: { name: 'ltrace', value: times.ltrace },
    aim: { ratioAtMost: 1 / 50 },
  };
}

async function launches(): Promise<Row[]> {
  const program = await compile(benchProgram('trace_launches.hip'));
  const count = (env: NodeJS.ProcessEnv): Promise<number> =>
    instructionsPerIteration((n) => [program, String(n)], {
      inside: 'launchBatch',
      iterations: 500,
      vgpu: 1,
      env: { ...env, VALGRIND_OPTS: '--instr-atstart=no' },
    });
  const peer = { name: 'a bare launch', value: await count({}) };
  const tracing = (selection: string): Promise<number> =>
    count({ LD_PRELOAD: sdkLibrary, HIPX_TRACE: scratchDir(), HIPX_TRACE_SELECT: selection });
  return [
    {
      figure: 'A launch, with device work traced',
      unit: 'instructions',
      ours: await tracing('@gpu'),
      peer,
      aim: { ratioAtMost: 2 },
    },
    {
      figure: 'A launch under the default trace, with its arguments',
      unit: 'instructions',
      ours: await tracing(''),
      peer,
      aim: { ratioAtMost: 2 },
    },
  ];
}

export default async function trace(): Promise<Row[]> {
  const program = await compile(benchProgram('trace_calls.cpp'), { link: ['hip'], libraries: ['pthread'] });
  return [...(await toDisk(program)), await printing(program), ...(await launches())];
}
