import { copyFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { align } from '../../sdk/ts/tools/diff/alignment/align.js';
import type { ContentSource, Operation, Recording } from '../../sdk/ts/formats/recording/model.js';
import { SimulatedRun } from '../unit/tools/diff/simulated-run.js';
import {
  benchProgram,
  compile,
  fileIn,
  hipx,
  hipxCommand,
  hipxOnGpu,
  interleavedMedians,
  measureUsage,
  milliseconds,
  type Row,
  run,
  scratchDir,
  succeeded,
} from './harness/index.js';

const MiB = 2 ** 20;
const LAUNCHES = 1000;
const LARGE_BYTES = 256 * MiB;

const contentsOf = (directory: string): string => fileIn(directory, '.contents');

async function diskUse(): Promise<Row> {
  const program = await compile(benchProgram('barely_changing.hip'));
  const directory = scratchDir();
  succeeded(
    await hipxOnGpu(['record', '-o', directory], [program, String(MiB), String(LAUNCHES)], {
      timeout: 300_000,
    }),
  );
  return {
    figure: 'Stored for 1,000 launches that barely change a buffer',
    unit: 'KiB',
    ours: statSync(contentsOf(directory)).size / 1024,
    peer: { name: 'the buffer', value: MiB / 1024 },
    aim: { ratioAtMost: 3 },
  };
}

/** One kernel that writes a whole buffer, each element of which depends on `seed`, but for the faulty ones. */
function recordOutput(bytes: number, seed: number, faultEvery?: number): string {
  const simulated = new SimulatedRun();
  const memory = simulated.alloc(bytes);
  simulated.launch('produce', [memory], () => {
    for (let index = 0; index < memory.floats.length; index++) memory.floats[index] = index / 1024 + seed;
    for (let index = 0; faultEvery && index < memory.floats.length; index += faultEvery)
      memory.floats[index] = -1;
  });
  return simulated.finish();
}

async function expectStatus(status: number, a: string, b: string): Promise<void> {
  const result = await hipx(['diff', a, b]);
  if (result.status !== status) throw new Error(`hipx diff ended with ${result.status}: ${result.stderr}`);
}

async function comparing(): Promise<Row[]> {
  const [a, b] = [recordOutput(LARGE_BYTES, 2), recordOutput(LARGE_BYTES, 3)];
  const faulty = recordOutput(LARGE_BYTES, 2, MiB / 4);
  const twin = join(scratchDir(), 'twin');
  copyFileSync(contentsOf(a), twin);
  const times = await interleavedMedians(
    {
      ours: () => milliseconds(() => expectStatus(1, a, b)),
      sparse: () => milliseconds(() => expectStatus(1, a, faulty)),
      cmp: () => milliseconds(async () => succeeded(await run('cmp', [contentsOf(a), twin]))),
    },
    { rounds: 3 },
  );
  const peak = async (left: string, right: string): Promise<number> =>
    (
      await measureUsage([
        'sh',
        '-c',
        '"$@" > /dev/null; test $? = 1',
        'sh',
        hipxCommand,
        'diff',
        left,
        right,
      ])
    ).peakMiB;
  const large = await peak(a, b);
  const small = await peak(recordOutput(LARGE_BYTES / 8, 2), recordOutput(LARGE_BYTES / 8, 3));

  // Reading any of it would now fail.
  const equal = recordOutput(LARGE_BYTES, 2);
  for (const directory of [a, equal]) rmSync(contentsOf(directory));
  const equalTime = await milliseconds(() => expectStatus(0, a, equal));
  for (const path of [twin, contentsOf(b), contentsOf(faulty)]) rmSync(path);
  const cmp = { name: 'cmp of as many equal bytes', value: times.cmp };
  return [
    {
      figure: 'Comparing 256 MiB with a wrong float in each MiB',
      unit: 'ms',
      ours: times.sparse,
      peer: cmp,
      aim: { ratioAtMost: 3 },
    },
    {
      figure: 'Comparing 256 MiB in which every float differs',
      unit: 'ms',
      ours: times.ours,
      peer: cmp,
      aim: { ratioAtMost: 3 },
    },
    { figure: 'Comparing equal recordings, their contents deleted', unit: 'ms', ours: equalTime, peer: cmp },
    {
      figure: 'Peak memory of comparing 256 MiB',
      unit: 'MiB',
      ours: large,
      peer: { name: '32 MiB', value: small },
      aim: { ratioAtMost: 1.5 },
    },
  ];
}

/** Four streams of five kernels. B takes the streams in another order, and has one more launch in a hundred. */
function launches(count: number, isB: boolean): Recording {
  const operations: Operation[] = [];
  function add(name: string, stream: number, step: number): void {
    const args = [{ isPointer: false, bytes: (step % 1000).toString(16).padStart(8, '0'), pointees: [] }];
    const place = {
      id: operations.length,
      number: operations.length,
      process: 0,
      thread: 0,
      stream,
      device: 0,
    };
    operations.push({
      kind: 'launch',
      ...place,
      name,
      grid: [1 + stream, 1, 1],
      block: [64, 1, 1],
      sharedBytes: 0,
      args,
      effects: [],
    });
  }
  for (let index = 0; index < count; index++) {
    const [stream, step] = [isB ? 3 - (index % 4) : index % 4, index >> 2];
    add(`kernel${step % 5}`, stream, step);
    if (isB && index % 101 === 0) add(`kernel${index % 5}`, stream, index);
  }
  return { path: '', operations, problems: [], gaps: [], contents: {} as ContentSource };
}

async function aligning(): Promise<Row> {
  const timed = (count: number): (() => Promise<number>) => {
    const [a, b] = [launches(count, false), launches(count, true)];
    return () => {
      const start = process.cpuUsage();
      if (align(a, b).size !== 2 * count) throw new Error(`not all of ${count} launches were aligned`);
      return Promise.resolve(process.cpuUsage(start).user / 1000);
    };
  };
  const { many, few } = await interleavedMedians({ many: timed(100_000), few: timed(10_000) }, { rounds: 3 });
  return {
    figure: 'Aligning 100,000 launches',
    unit: 'ms of CPU',
    ours: many,
    peer: { name: '10,000', value: few },
    aim: { ratioAtMost: 15 },
  };
}

export default async function compare(): Promise<Row[]> {
  return [await diskUse(), ...(await comparing()), await aligning()];
}
