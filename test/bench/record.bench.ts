// What recording and replaying cost.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { userCacheDir } from '../../sdk/ts/base/installation.js';
import {
  benchProgram,
  bytesIn,
  compile,
  gpu,
  hipx,
  hipxCommand,
  hipxOnGpu,
  interleavedMedians,
  measureUsage,
  median,
  milliseconds,
  onGpu,
  packageRoot,
  type Row,
  run,
  scratchDir,
  succeeded,
} from './harness/index.js';
import { fetchLlama } from './harness/llama.js';

const FIRST_RELEASE = '82a8a2a';
const timeout = 1_800_000;
const [SMALL_KIB, LARGE_KIB] = [2 ** 11, 2 ** 21];

/** It is built from the repository's history once, and kept. */
async function firstRelease(): Promise<string> {
  const cwd = join(userCacheDir(), 'peers', FIRST_RELEASE);
  if (!existsSync(join(cwd, 'package.json'))) {
    mkdirSync(cwd, { recursive: true });
    succeeded(await run('git', ['-C', packageRoot, 'archive', '-o', `${cwd}.tar`, FIRST_RELEASE]));
    succeeded(await run('tar', ['-xf', `${cwd}.tar`], { cwd }));
  }
  succeeded(await run('npm', ['run', 'build'], { cwd, timeout, env: { HIPX_BUILD_DIR: '' } }));
  return join(cwd, 'bin/hipx');
}

async function pools(program: string): Promise<Row[]> {
  const bare = async (kib: number, launches: number): Promise<number> =>
    Number(succeeded(await run(program, [`${kib}`, `${launches}`], { vgpu: 1 })).stdout);
  async function record(kib: number, launches: number): Promise<{ addedMiB: number; directory: string }> {
    const directory = scratchDir();
    const { stdout } = succeeded(
      await hipxOnGpu(['record', '-o', directory], [program, `${kib}`, `${launches}`], { timeout }),
    );
    return { addedMiB: Number(stdout) - (await bare(kib, launches)), directory };
  }
  const time = (kib: number): Promise<number> =>
    milliseconds(async () =>
      succeeded(await hipxOnGpu(['record', '-o', scratchDir()], [program, `${kib}`, '200'])),
    );
  const times = await interleavedMedians({ large: () => time(LARGE_KIB), small: () => time(SMALL_KIB) });
  const [small, large, long] = [
    await record(SMALL_KIB, 200),
    await record(LARGE_KIB, 200),
    await record(LARGE_KIB, 20_000),
  ];

  const replay = (launch: number): Promise<number> =>
    milliseconds(async () =>
      succeeded(
        await hipx(['replay', ...(gpu.physical ? [] : ['--vgpu']), large.directory, `--launch=${launch}`]),
      ),
    );
  const replays = await interleavedMedians({ last: () => replay(199), first: () => replay(0) });
  const aim = { ratioAtMost: 1.5 };
  const name = 'a pool of 2 MiB';
  return [
    {
      figure: 'Recording 200 launches in a pool of 2 GiB',
      unit: 'ms',
      ours: times.large,
      peer: { name, value: times.small },
      aim,
    },
    {
      figure: "The program's added memory",
      unit: 'MiB',
      ours: large.addedMiB,
      peer: { name, value: small.addedMiB },
      aim,
    },
    {
      figure: 'The same with 20,000 launches',
      unit: 'MiB',
      ours: long.addedMiB,
      peer: { name: '200', value: large.addedMiB },
      aim: { ratioAtMost: 1.1 },
    },
    {
      figure: 'The recording of the 200',
      unit: 'KiB',
      ours: bytesIn(large.directory) / 1024,
      peer: { name, value: bytesIn(small.directory) / 1024 },
      aim,
    },
    {
      figure: 'Replaying the last of them',
      unit: 'ms',
      ours: replays.last,
      peer: { name: 'the first', value: replays.first },
      aim: { ratioAtMost: 1.2 },
    },
  ];
}

/** What 10,000 launches add to a run of 2,000, in which Node has compiled the recorder. */
async function smallBuffer(program: string): Promise<Row[]> {
  const [few, many] = [2000, 12_000];
  const usageOf = (command: string, launches: number): ReturnType<typeof measureUsage> =>
    measureUsage([command, ...onGpu(['record', '-o', scratchDir()], [program, '0.25', `${launches}`])], {
      timeout,
      env: command === hipxCommand ? {} : { HIPX_BUILD_DIR: '' },
    });
  const costOf = async (command: string): Promise<Record<'ms' | 'ms of CPU', number>> => {
    const [long, short] = [await usageOf(command, many), await usageOf(command, few)];
    const each = (seconds: number): number => (1000 * seconds) / (many - few);
    return { ms: each(long.seconds - short.seconds), 'ms of CPU': each(long.cpuSeconds - short.cpuSeconds) };
  };
  const released = await firstRelease();
  const rounds: Record<'ours' | 'peer', Awaited<ReturnType<typeof costOf>>>[] = [];
  while (rounds.length < 7) rounds.push({ ours: await costOf(hipxCommand), peer: await costOf(released) });
  return (['ms', 'ms of CPU'] as const).map((unit) => ({
    figure: 'Recording a launch on 256 bytes',
    unit,
    ours: median(rounds.map(({ ours }) => ours[unit])),
    peer: { name: `commit ${FIRST_RELEASE}`, value: median(rounds.map(({ peer }) => peer[unit])) },
    aim: { ratioAtMost: 1 / 3 },
  }));
}

async function llama(): Promise<Row> {
  const { ggmlCommand, ggmlEnvironment, ggmlRelease } = await fetchLlama();
  const { LARGE_CACHE_ARGS, tinyModel } = await import('../real/harness/tiny-model.js');
  const cwd = scratchDir();
  writeFileSync(join(cwd, 'model.gguf'), tinyModel());
  const command = [
    ...ggmlCommand('bin/llama-debug', cwd, 'gpu'),
    '--model',
    'model.gguf',
    ...LARGE_CACHE_ARGS,
  ];
  const env = { ...ggmlEnvironment, HIPX_BUILD_DIR: ggmlRelease.build.dir };
  const time = (verb: string) => (): Promise<number> =>
    milliseconds(async () =>
      succeeded(await hipxOnGpu([verb, '-o', scratchDir()], command, { cwd, env, timeout })),
    );
  const { ours, peer } = await interleavedMedians(
    { ours: time('record'), peer: time('trace') },
    { rounds: 3 },
  );
  return {
    figure: 'Recording llama.cpp with a cache of 256 MiB',
    unit: 'ms',
    ours,
    peer: { name: 'tracing it', value: peer },
    aim: { ratioAtMost: 10 },
  };
}

export default async function record(): Promise<Row[]> {
  const program = await compile(benchProgram('pool_launches.hip'));
  return [...(await pools(program)), ...(await smallBuffer(program)), await llama()];
}
