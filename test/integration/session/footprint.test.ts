// What hipx adds to a process: no thread that no feature in use needs, and no network port.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import {
  compileText,
  hipxCommand,
  hipxOnGpu,
  onGpu,
  run,
  type RunResult,
  scratchDir,
  succeeded,
} from '../../support/index.js';
import { counterTool, countsIn, linkedProgram } from './programs.js';
import { probeTool } from './support.js';

/** Without the virtual GPU's threads, whose number depends on timing. */
const footprintIn = (result: RunResult): string[] =>
  (succeeded(result).stdout.match(/^(thread (?!vgpu-)|socket ).*/gm) ?? []).sort();

const command = async (): Promise<[string, string]> => [await linkedProgram(), 'footprint'];

async function bareFootprint(): Promise<string[]> {
  const [program, name] = await command();
  return footprintIn(await run(program, [name], { vgpu: 1 }));
}

it('a C++ tool that hooks every call and packet adds no thread and no socket', async () => {
  const env = { COUNT: 'hipLaunchKernel kernels' };
  const hooked = await hipxOnGpu(['run', await counterTool()], await command(), { env });
  expect(countsIn(hooked).hipLaunchKernel).toBe(1);
  expect(footprintIn(hooked)).toEqual(await bareFootprint());
});

it('one that takes activity records adds only the threads that time and deliver them', async () => {
  const source = `#include <hipx/hipx.hpp>
    static auto hook = hipx::onActivity([](const hipx::Activity&) {});`;
  const tool = await compileText('activity.cpp', source, { kind: 'library', link: ['hipx'] });
  expect(footprintIn(await hipxOnGpu(['run', tool], await command()))).toEqual(
    [...(await bareFootprint()), 'thread hipx-activity', 'thread hipx-timing'].sort(),
  );
});

it('neither Node nor the program opens a network socket for a TypeScript tool', async () => {
  const log = join(scratchDir(), 'log');
  const strace = ['-f', '-o', log, '-e', 'trace=socket,execve'];
  succeeded(await run('strace', [...strace, hipxCommand, ...onGpu(['run', probeTool()], await command())]));
  const calls = readFileSync(log, 'utf8');
  expect(calls).toContain(`execve("${await linkedProgram()}"`);
  expect(calls).not.toContain('AF_INET');
});
