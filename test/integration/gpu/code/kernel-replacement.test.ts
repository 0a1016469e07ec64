import { describe, expect, it } from 'vitest';

import { gpu, needsVirtualGpu, type RunResult, scratchFile } from '../../../support/index.js';
import {
  cppTool,
  kernels,
  printed,
  replacements,
  runApp,
  runHsaApp,
  standIn,
  SUM,
  toolOf,
} from './support.js';

async function byFlag(name: string, args: string[], file?: string): Promise<RunResult> {
  return runApp(['run', '--replace-kernel', `${name}=${file ?? (await replacements())}`], args);
}

let scaleReplacer: string | undefined;

/** Replaces `scale` with the kernel `name` of replacements.hip. */
async function byHook(name: string, args = ['once']): Promise<RunResult> {
  scaleReplacer ??= toolOf(`hipx.onCodeObject((code) => {
    for (const kernel of code.kernelsNamed('scale')) kernel.replace(process.env.CODE!, { name: process.env.NAME });
  });`);
  return runApp(['run', scaleReplacer], args, { env: { CODE: await replacements(), NAME: name } });
}

describe('--replace-kernel', () => {
  it.each(['scale', 'scale(int*,int)', '_Z5scalePii'])('takes the name %s', async (name) => {
    expect(await byFlag(name, ['once'])).toMatchObject({ status: 0, stdout: printed(3 * SUM), stderr: '' });
  });

  it('replaces one instance of a template, and leaves the other', async () => {
    expect((await byFlag('add<1>', ['templates'])).stdout).toBe(printed(SUM + 128 * 102));
  });

  it('reaches into graphs', async () => {
    expect((await byFlag('scale', ['graph'])).stdout).toBe(printed(9 * SUM, 81 * SUM));
  });

  it('replaces a cooperative launch', async (context) => {
    const result = await byFlag('scale', ['cooperative']);
    context.skip(gpu.physical && result.status === 77, 'this GPU has no cooperative launches');
    expect(result).toMatchObject({ stdout: printed(3 * SUM), stderr: '' });
  });

  it('follows a module that is unloaded and loaded again', async () => {
    expect((await byFlag('scale', ['module', await kernels()])).stdout).toBe(printed(3 * SUM, 3 * SUM));
  });

  it('works on each GPU', async (context) => {
    needsVirtualGpu(context, 'it needs two GPUs');
    const result = await runApp(['run', `--replace-kernel=scale=${await replacements()}`], ['each-gpu'], {
      vgpu: 2,
    });
    expect(result.stdout).toBe(printed(3 * SUM, 3 * SUM));
  });

  it('works in a plain HSA program', async () => {
    const result = await runHsaApp(['run', `--replace-kernel=scale=${await replacements()}`]);
    expect(result).toMatchObject({ stdout: printed(3 * SUM, 3 * SUM, 3 * SUM, 'shut down'), stderr: '' });
  });

  it("binds an undefined variable to the program's", async () => {
    const result = await byFlag('scale', ['variable'], await standIn());
    expect(result).toMatchObject({ stdout: printed(SUM + 128 * 10), stderr: '' });
  });

  it("shares a variable that the new code defines with the program's", async () => {
    const result = await byFlag('scale', ['variable'], await kernels());
    expect(result).toMatchObject({ stdout: printed(2 * SUM + 128 * 10), stderr: '' });
  });

  it('ends the program before it runs with code for another GPU', async () => {
    const other = gpu.gfx === 'gfx942' ? 'gfx90a' : 'gfx942';
    const result = await byFlag('scale', ['once'], await standIn({ gfx: other }));
    expect(result).toMatchObject({ status: 125, stdout: '' });
    expect(result.stderr).toContain(
      `cannot replace scale(int*, int): the code is for ${other}, and the GPU is ${gpu.gfx}`,
    );
  });

  it('refuses a name that also fits a kernel with no counterpart', async () => {
    const result = await byFlag('math::add', ['templates']);
    expect(result).toMatchObject({ status: 125, stdout: '' });
    expect(result.stderr).toMatch(/cannot replace void math::add<2>.*\nThe name fits 2 kernels/);
  });

  it('says when the name matched nothing', async () => {
    const result = await byFlag('cale', ['once']);
    expect(result).toMatchObject({ status: 0, stdout: printed(2 * SUM) });
    expect(result.stderr).toContain('no kernel named cale was loaded');
  });

  it('refuses a file with no code before the program starts', async () => {
    const result = await byFlag('scale', ['once'], scratchFile('notes.txt', 'text'));
    expect(result).toMatchObject({ status: 125, stdout: '' });
    expect(result.stderr).toMatch(/notes\.txt: at offset 0 .* no executable/);
  });
});

describe('a replacement from a hook', () => {
  it.each([
    ['more LDS', 'moreLds', ['once'], [4 * SUM]],
    ["more LDS beside the launch's dynamic LDS", 'bothLds', ['dynamic-lds', '1024'], [7 * SUM]],
    ['more scratch', 'moreScratch', ['once'], [6 * SUM]],
    ['more scratch in a graph', 'moreScratch', ['graph'], [36 * SUM, 1296 * SUM]],
    ['hidden arguments that the original lacks', 'geometry', ['graph'], [128 * 6402, 128 * 6402]],
  ])('gets %s', async (_, name, args, sums) => {
    expect(await byHook(name, args)).toMatchObject({ status: 0, stdout: printed(...sums), stderr: '' });
  });

  it.each([
    [
      'fewerArguments',
      /cannot replace scale\(int\*, int\): the new fewerArguments.* takes 1 arguments, not 2/,
    ],
    ['widerArgument', /takes 8 bytes .* as argument 1, not 4 bytes/],
    ['otherTypes', /takes the arguments \(float\*, int\), not \(int\*, int\)/],
    ['allocates', /needs the argument hidden_(hostcall_buffer|heap_v1)/],
    ['absent', /has no kernel named absent; it has .*moreLds/],
    ['smallBlocks', /the original runs in place of .* scale.*: the block is larger than/],
  ])('refuses %s, and the original runs', async (name, message) => {
    const result = await byHook(name);
    expect(result).toMatchObject({ status: 0, stdout: printed(2 * SUM) });
    expect(result.stderr).toMatch(message);
  });

  it('is refused for a launch whose dynamic LDS leaves no room', async () => {
    const result = await byHook('moreLds', ['dynamic-lds', '60000']);
    expect(result.stdout).toBe(printed(2 * SUM));
    expect(result.stderr).toContain('it needs more than the GPU has');
  });

  it('works from C++, given a bundle', async () => {
    const env = { ACTION: 'replace', CODE: await replacements(), NAME: 'moreLds' };
    const result = await runApp(['run', await cppTool()], ['once'], { env });
    expect(result).toMatchObject({
      stdout: printed(4 * SUM),
      stderr: `scale(int*, int) for ${gpu.gfx.slice(0, 6)}\n`,
    });
  });

  it('is dropped if the hook goes on to throw', async () => {
    const result = await runApp(['run', await cppTool()], ['once'], {
      env: { ACTION: 'throw', CODE: await replacements() },
    });
    expect(result.stdout).toBe(printed(2 * SUM));
    expect(result.stderr).toContain('second thoughts');
  });
});

describe('launch.replace', () => {
  async function replacing(body: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<RunResult> {
    const tool = toolOf(`const code = process.env.CODE!;\nhipx.onLaunch('scale', (launch) => { ${body} });`);
    return runApp(['run', tool], args, { env: { ...env, CODE: await replacements() } });
  }

  it('replaces that launch alone', async () => {
    const result = await replacing(`if (launch.index === 1) launch.replace(code, { name: 'moreLds' });`, [
      'thrice',
    ]);
    expect(result).toMatchObject({ stdout: printed(2 * SUM, 4 * SUM, 2 * SUM), stderr: '' });
  });

  it.each([{}, { AMD_DIRECT_DISPATCH: '0' }])('tells equal launches apart, with %o', async (env) => {
    const result = await replacing(
      `if (launch.index === 1) launch.replace(code, { name: 'geometry' });`,
      ['in-a-row'],
      env,
    );
    expect(result).toMatchObject({ stdout: printed(2 * 128 * 6402), stderr: '' });
  });

  it('replaces one kernel of one launch of a graph', async () => {
    const body = `if (launch.captured || launch.index === 1) launch.replace(code, { name: 'geometry' });`;
    expect(await replacing(body, ['graph'])).toMatchObject({
      stdout: printed(128 * 6402, 4 * 128 * 6402),
      stderr: '',
    });
  });

  it('goes with a changed grid and a snapshot', async () => {
    const body = `launch.grid.x = 1;
      launch.replace(code);
      launch.snapshot(({ buffers }) => console.error(buffers[0].after.read(Int32Array, 2, 63).join()));`;
    expect((await replacing(body, ['once'])).stderr).toBe('189,64\n');
  });

  it('throws for different arguments, before the kernel runs', async () => {
    const result = await replacing(`launch.replace(code, { name: 'fewerArguments' });`, ['once']);
    expect(result.stdout).toBe(printed(2 * SUM));
    expect(result.stderr).toMatch(/tool\.ts:\d+.* cannot replace scale\(int\*, int\)/);
  });

  it('works from C++', async () => {
    const env = { ACTION: 'second-launch', CODE: await replacements() };
    expect((await runApp(['run', await cppTool()], ['thrice'], { env })).stdout).toBe(
      printed(2 * SUM, 3 * SUM, 2 * SUM),
    );
  });
});
