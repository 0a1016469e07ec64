import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import {
  compile,
  demoSource,
  hipxOnGpu,
  packageRoot,
  release,
  run,
  scratchDir,
  succeeded,
} from '../../../support/index.js';

function copyOf(example: string): string {
  const folder = scratchDir();
  cpSync(join(packageRoot, 'examples', example), folder, { recursive: true });
  return folder;
}

it("the debug-buffer example dumps a register of the demo's kernel, whose result stays right", async () => {
  const cwd = copyOf('debug-buffer');
  const result = await hipxOnGpu(['run', '--config', 'debug.toml'], [await compile(demoSource)], { cwd });
  expect(result).toMatchObject({ status: 0, stderr: '' });
  expect(result.stdout).toContain('scaled: 2 4 6 8 10 12 14 16');
  const dumped = new Float32Array(new Uint8Array(readFileSync(join(cwd, 'out/registers'))).buffer);
  expect([...dumped]).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
});

it('the C++ example builds with CMake, refuses an allocation and lists the kernel', async () => {
  const cwd = copyOf('cpp-tool');
  succeeded(await run('cmake', ['-B', 'build', `-DCMAKE_PREFIX_PATH=${release.build.prefix}`], { cwd }));
  succeeded(await run('cmake', ['--build', 'build'], { cwd, timeout: 150_000 }));
  const result = await hipxOnGpu(['run', 'build/libbudget.so'], [await compile(demoSource)], { cwd });
  expect(result.stdout).toContain('allocating 256 MiB: hipErrorOutOfMemory');
  expect(result.stderr).toMatch(/^scale\(float\*, float\): [1-9]\d* VGPRs, [1-9]\d* SGPRs\n$/);
});
