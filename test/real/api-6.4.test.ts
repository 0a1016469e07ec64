// rocBLAS as an added library: under a program of ours, and under llama.cpp, which reaches it through hipBLAS.
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { openTrace } from '../../sdk/ts/core.js';
import {
  compileWith,
  copyOfBuild,
  generateCommand,
  ggmlEnvironment,
  ggmlRelease as release,
  hipx,
  hipxOnGpu,
  onBuild,
  scratchDir,
  scratchFile,
  succeeded,
} from './harness/index.js';

const options = onBuild(copyOfBuild(release), ggmlEnvironment);
const short = { tags: ['short'] };

beforeAll(async () => {
  succeeded(await hipx(['api', 'add', 'rocblas'], options));
});

it('a hook changes the alpha of rocblas_sgemm, and calls rocBLAS itself', short, async () => {
  const tool = scratchFile(
    'tool.ts',
    `import { memory, onEnter, rocblas, rocblas_pointer_mode } from 'hipx';
     onEnter('rocblas_sgemm', (args) => {
       const mode = { value: rocblas_pointer_mode.rocblas_pointer_mode_device };
       rocblas.rocblas_get_pointer_mode(args.handle, mode);
       if (mode.value === rocblas_pointer_mode.rocblas_pointer_mode_host)
         args.alpha = memory.lend(Float32Array.of(2.5 * args.alpha.value));
     });`,
  );
  const program = await compileWith('rocblas', 'sgemm.cpp', release);
  expect(succeeded(await hipxOnGpu(['run', tool], [program], options)).stdout).toBe('20 20\n');
});

it("a trace shows the call that failed, with its scalars and none of the device's memory", async () => {
  const program = await compileWith('rocblas', 'sgemm.cpp', release);
  const { stdout, stderr } = succeeded(
    await hipxOnGpu(['trace', '-e', '@rocblas', '--failed'], [program], options),
  );
  expect(stdout).toBe('8 8\n');
  expect(stderr).toMatch(
    /^rocblas_sgemm\(.* m=-1, n=16, k=8, alpha=\[1\], A=0x\w+, .* beta=\[0\], C=0x\w+, ldc=32\) = rocblas_status_invalid_size\n$/,
  );
});

it("llama.cpp's GEMMs are listed by shape, with all of Tensile's kernels", short, async () => {
  const cwd = scratchDir();
  const command = generateCommand(cwd, 1);
  succeeded(await hipxOnGpu(['trace', '-o', 'trace'], command, { ...options, cwd }));

  const trace = openTrace(join(cwd, 'trace'));
  const calls = new Map([...trace.calls()].map((call) => [call.callId, call]));
  const products = [...trace.activity()].filter(({ name }) => name.startsWith('Cijk_'));
  expect(products.length).toBeGreaterThan(0);
  for (const { libraryCall } of products) {
    const { name = '', args = {} } = calls.get(libraryCall?.id ?? 0n) ?? {};
    expect(name).toMatch(/^rocblas_\w*gemm/);
    expect(libraryCall?.shape).toContain(`m=${String(args.m)}, n=${String(args.n)}, k=${String(args.k)}, `);
  }
  expect(trace.problems).toEqual([]);

  const { stdout } = succeeded(await hipx(['stats', 'trace'], { cwd }));
  const rows = stdout.split('Device work by library call\n')[1]?.split('\n\n')[0] ?? '';
  for (const { libraryCall } of products)
    expect(rows).toContain(`${libraryCall?.name}(${libraryCall?.shape})`);
});
