// `hipx check` on mistakes that are made with other people's software.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { check, EVERYTHING } from '../integration/tools/check/support.js';
import {
  compileWith,
  copyOfBuild,
  generateCommand,
  ggmlEnvironment,
  ggmlRelease as release,
  hipx,
  onBuild,
  packageRoot,
  scratchDir,
  scratchFile,
  succeeded,
} from './harness/index.js';

const options = onBuild(copyOfBuild(release), ggmlEnvironment);

it("finds that rocBLAS's saxpy runs 400 bytes past its vectors", { tags: ['short'] }, async () => {
  const { stdout, findings } = await check(
    EVERYTHING,
    [await compileWith('rocblas', 'saxpy.cpp', release)],
    options,
  );
  expect(stdout).toBe('5\n');
  expect(findings.map(({ access }) => access?.kind).sort()).toEqual(['read', 'read', 'write']);
  for (const { kind, kernel, count, access, allocation, stacks } of findings) {
    expect({ kind, bytes: count * (access?.bytes ?? 0) }).toEqual({ kind: 'out-of-bounds', bytes: 400 });
    expect(kernel).toMatch(/saxpy/);
    expect(allocation).toMatchObject({ size: 3600 });
    expect(stacks.launch?.map((frame) => frame.function)).toContain('rocblas_saxpy');
  }
});

it("checks llama.cpp's tensors one by one, and so finds an overrun that its pool hides", async () => {
  const example = join(packageRoot, 'examples/ggml-tensors');
  const library = join(release.libDir, 'libggml-base.so.0');
  succeeded(
    await hipx(
      ['api', 'add', 'ggml', '--header', join(example, 'allocator.h'), '--library', library],
      options,
    ),
  );
  const cwd = scratchDir();
  const command = generateCommand(cwd, 4);
  const checkWith = (...tools: string[]): ReturnType<typeof check> =>
    check(tools, command, { ...options, cwd });
  const [plain, declared] = [await checkWith(), await checkWith(join(example, 'tool.ts'))];
  expect(declared).toMatchObject({ status: 0, stdout: plain.stdout, findings: [], unchecked: [] });

  // The first normalization reads its weights from one element further on.
  const mistake = scratchFile(
    'mistake.ts',
    `import { onLaunch } from 'hipx';
     onLaunch(/rms_norm_f32/, (launch) => {
       const [, , weights] = launch.pointers;
       if (launch.index === 0 && weights) launch.args[weights.argument] = weights.address + 4n;
     });`,
  );
  expect((await checkWith(mistake)).findings).toEqual([]);
  expect((await checkWith(mistake, join(example, 'tool.ts'))).findings).toMatchObject([
    { kind: 'out-of-bounds', allocation: { kind: 'declared', name: 'blk.0.attn_norm.weight', distance: 0 } },
  ]);
});
