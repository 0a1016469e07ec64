// What the virtual GPU's polling costs, at work and at rest.
import { benchProgram, compile, gpu, type Row, run, succeeded } from './harness/index.js';

export default async function virtualQueues(): Promise<Row[]> {
  if (gpu.physical) return [];
  const program = await compile(benchProgram('vgpu_queues.hip'));
  const { stdout } = succeeded(await run(program, [], { vgpu: 1 }));
  const [threads = NaN, launch = NaN, afterPause = NaN, idle = NaN] = stdout.split('\n').map(Number);
  const peer = { name: 'waking a thread, and back', value: threads };
  return [
    { figure: 'Virtual GPU: launch and synchronise', unit: 'us', ours: launch, peer },
    { figure: 'The same after a pause of 50 ms', unit: 'us', ours: afterPause },
    { figure: 'Virtual GPU: idle, whole process', unit: '% of a core', ours: idle, aim: { atMost: 2 } },
  ];
}
