// Runs the cases of the programs in test/programs/vgpu/driver/.
import { expect } from 'vitest';
import {
  compile,
  release,
  run,
  type RunOptions,
  type RunResult,
  scratchDir,
} from '../../../support/index.js';

/** Always on the virtual GPU, and in a scratch folder, since ROCr may leave a core dump after a fault. */
function runCase(program: string, name: string, options: RunOptions): Promise<RunResult> {
  return run(program, [name], { vgpu: 1, cwd: scratchDir(), ...options });
}

export function featuresProgram(): Promise<string> {
  return compile('vgpu/driver/hip_features.hip', { libraries: release.atLeast('6.0') ? ['hiprtc'] : [] });
}

export async function hipCase(name: string, options: RunOptions = {}): Promise<RunResult> {
  return runCase(await featuresProgram(), name, options);
}

export async function hsaCase(source: string, name: string, options: RunOptions = {}): Promise<RunResult> {
  const program = await compile(`vgpu/driver/${source}`, { link: ['hsa'], optimize: 0 });
  const env = { KERNELS: await compile('vgpu/driver/kernels.s'), ...options.env };
  return runCase(program, name, { ...options, env });
}

/** The case reached its end, having printed `output`. */
export function expectPass(result: RunResult, output = ''): void {
  expect(result, result.stderr).toMatchObject({ status: 0, stdout: `${output}ok\n` });
}

/** The virtual GPU gave this reason, and the runtime ended the program. */
export function expectStop(result: RunResult, reason: string | RegExp): void {
  const messages = result.stderr.split('\n').filter((line) => line.startsWith('hipx: virtual GPU: '));
  expect(messages.join('\n'), result.stderr).toMatch(reason);
  expect(result.stdout).not.toMatch(/^ok$/m);
  expect(result.status).not.toBe(0);
}
