// What a hook adds to hipPeekAtLastError. HIPX_TEST_RELEASE chooses the HIP whose tracer callback is the peer.
import { availableParallelism } from 'node:os';

import {
  benchProgram,
  compile,
  hipxCommand,
  hipxOnGpu,
  instructionsPerIteration,
  interleavedMedians,
  measureUsage,
  release,
  type Row,
  scratchFile,
  succeeded,
} from './harness/index.js';

async function nativeRows(): Promise<Row[]> {
  const plain = await compile(benchProgram('hooks.cpp'), { link: ['hip'] });
  const hooked = await compile(benchProgram('hooks.cpp'), { link: ['hipx', 'hip'], flags: ['-DHOOKED'] });
  const count = (program: string, mode: string): Promise<number> =>
    instructionsPerIteration((calls) => [program, mode, String(calls)], { inside: 'callLoop', vgpu: 1 });
  const bare = await count(plain, 'none');
  const added = async (program: string, mode: string): Promise<number> =>
    Math.round((await count(program, mode)) - bare);
  const against = async (mode: string): Promise<Pick<Row, 'ours' | 'peer'>> => ({
    ours: await added(hooked, mode),
    peer: { name: `HIP ${release.name}'s tracer callback`, value: await added(plain, mode) },
  });

  const unit = 'instructions added';
  return [
    { figure: 'An unhooked call', unit, ours: await added(hooked, 'none'), aim: { atMost: 2 } },
    { figure: 'C++ enter and exit hook', unit, ...(await against('inline')), aim: { ratioAtMost: 0.99 } },
    {
      figure: 'The same, each calling opaque code',
      unit,
      ...(await against('opaque')),
      aim: { ratioAtMost: 0.99 },
    },
  ];
}

type Latencies = Record<
  | 'bare'
  | 'roundTrip'
  | 'roundTripWithWork'
  | 'blocking'
  | 'observing'
  | 'apart100us'
  | 'apart10ms'
  | 'bareApart'
  | 'underLoad'
  | 'futexUnderLoad'
  | 'crowded'
  | 'calls',
  number
>;

async function typeScriptRows(): Promise<Row[]> {
  const program = await compile(benchProgram('hook_latency.cpp'), { link: ['hip'] });
  const tool = benchProgram('hook-latency-tool.ts');
  const { stdout } = succeeded(await hipxOnGpu(['run', tool], [program], { timeout: 300_000 }));
  const [report = '', seen] = stdout.split('\n');
  const times = JSON.parse(report) as Latencies;
  if (Number(seen) !== times.calls) throw new Error(`the hooks saw ${seen} of ${times.calls} calls`);

  const unit = 'ns added';
  const blocking = times.blocking - times.bare;
  return [
    {
      figure: 'Blocking TypeScript hook, each side pinned',
      unit,
      ours: blocking,
      peer: { name: 'shared-memory round trip', value: times.roundTrip },
      aim: { ratioAtMost: 2 },
    },
    {
      figure: 'The same',
      unit,
      ours: blocking,
      peer: { name: 'a round trip that reads the clock before it answers', value: times.roundTripWithWork },
    },
    {
      figure: 'The same, unpinned, calls 100 µs apart',
      unit,
      ours: times.apart100us - times.bareApart,
      peer: { name: 'back to back', value: blocking },
      aim: { ratioAtMost: 5 },
    },
    {
      figure: 'The same, with five busy processes for each core',
      unit,
      ours: times.underLoad,
      peer: { name: 'a futex round trip', value: times.futexUnderLoad },
      aim: { ratioAtMost: 2 },
    },
    { figure: 'The same, unpinned, calls 10 ms apart', unit, ours: times.apart10ms - times.bare },
    { figure: 'The same, unpinned, 8 threads', unit: 'million calls/s', ours: 1000 / times.crowded },
    {
      figure: 'observe, sustained, nothing dropped',
      unit,
      ours: times.observing - times.bare,
      peer: { name: 'blocking hook', value: blocking },
      aim: { ratioAtMost: 1 / 3 },
    },
  ];
}

/** The CPU time of all processes, less that of starting and ending them. */
async function crowdRows(): Promise<Row[]> {
  const CALLS = 100_000;
  const program = await compile('session/crowd.cpp', { link: ['hip'] });
  const tool = scratchFile('tool.ts', `import { onEnter } from 'hipx'; onEnter('hipApiName', () => {});`);
  const secondsOf = async (...crowd: number[]): Promise<number> =>
    (
      await measureUsage([hipxCommand, 'run', tool, '--', program, ...crowd.map(String)], {
        timeout: 300_000,
      })
    ).cpuSeconds;
  const timeOf = (processes: number, threads: number) => async (): Promise<number> => {
    const all = await secondsOf(processes, threads, CALLS / (processes * threads));
    return (1e6 * (all - (await secondsOf(processes, threads, 0)))) / CALLS;
  };
  await secondsOf(1, 1, 0); // compiles the tool
  const { few, together, apart } = await interleavedMedians(
    { few: timeOf(1, 8), together: timeOf(1, 2000), apart: timeOf(50, 40) },
    { rounds: 3, warmUp: 0 },
  );
  const against = { unit: 'µs of CPU', peer: { name: '8 threads', value: few }, aim: { ratioAtMost: 2 } };
  return [
    { figure: 'Blocking TypeScript hook, 2,000 threads calling', ours: together, ...against },
    { figure: 'The same, in 50 processes', ours: apart, ...against },
  ];
}

export default async function hooks(): Promise<Row[]> {
  // Pinning each side to a core takes two.
  return [
    ...(await nativeRows()),
    ...(availableParallelism() > 1 ? await typeScriptRows() : []),
    ...(await crowdRows()),
  ];
}
