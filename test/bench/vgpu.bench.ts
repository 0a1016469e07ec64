// How fast the virtual GPU executes kernels.
import { benchProgram, compile, gpu, release, type Row, run, succeeded } from './harness/index.js';

const KERNELS = { add: 'vector add', iterate: 'a loop of float arithmetic' };

async function sortRate(): Promise<Row> {
  const program = await compile(benchProgram('vgpu_sort.hip'));
  const { stdout } = succeeded(await run(program, [], { vgpu: 1 }));
  const [onGpu = NaN, onHost = NaN] = stdout.split('\n').map(Number);
  return {
    figure: "Virtual GPU: rocPRIM's radix sort",
    unit: 'M keys/s',
    ours: onGpu / 1e6,
    peer: { name: 'std::sort on one host core', value: onHost / 1e6 },
  };
}

async function matrixProduct(): Promise<Row[]> {
  const program = await compile(benchProgram('vgpu_sgemm.hip'));
  const { stdout } = succeeded(await run(program, [], { vgpu: 1 }));
  const [ours = NaN, plain = NaN, vectorised = NaN] = stdout
    .split('\n')
    .map((seconds) => Number(seconds) * 1e3);
  return [
    {
      figure: 'Virtual GPU: a 512-cubed sgemm by MFMA',
      unit: 'ms',
      ours,
      peer: { name: 'a plain loop on one host core', value: plain },
      aim: { ratioAtMost: 3 },
    },
    {
      figure: 'The same',
      unit: 'ms',
      ours,
      peer: { name: 'that loop reordered, so that it is vectorised', value: vectorised },
      aim: { ratioAtMost: 3 },
    },
  ];
}

export default async function interpreter(): Promise<Row[]> {
  if (gpu.physical) return [];
  const program = await compile(benchProgram('vgpu_kernels.hip'), { flags: ['-ffp-contract=off'] });
  const rows: Row[] = [];
  for (const [name, title] of Object.entries(KERNELS)) {
    const { stdout, stderr } = succeeded(
      await run(program, [name], { vgpu: 1, env: { HIPX_VGPU_LOG: '1' } }),
    );
    const [onGpu = NaN, onHost = NaN] = stdout.split('\n').map(Number);
    // Copies are kernels too, on some releases, but smaller ones.
    const counts = [...stderr.matchAll(/(\d+) wave instructions/g)].map(([, count]) => Number(count));
    rows.push(
      {
        figure: `Virtual GPU: ${title}`,
        unit: 'M wave instructions/s',
        ours: Math.max(...counts) / onGpu / 1e6,
      },
      {
        figure: 'Its time',
        unit: 'ms',
        ours: onGpu * 1e3,
        peer: { name: 'compiled for one host core', value: onHost * 1e3 },
      },
    );
  }
  if (gpu.gfx.startsWith('gfx9')) rows.push(...(await matrixProduct()));
  // rocPRIM is installed for one release.
  return release.loader ? rows : [...rows, await sortRate()];
}
