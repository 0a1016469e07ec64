// Calls that never return, processes that end without exit, and programs that start without hipx.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import { openRecording } from '../../../sdk/ts/tools.js';
import {
  compile,
  compileText,
  hipx,
  hipxOnGpu,
  run,
  scratchDir,
  scratchFile,
  sdkLibrary,
  succeeded,
} from '../../support/index.js';
import { newFolder, traced } from '../trace/programs.js';
import { kernelLibrary } from './programs.js';
import { probeTool } from './support.js';

let program: string;
beforeAll(async () => {
  program = await compile('session/detours.cpp', { link: ['hip', 'hsa'] });
});

describe('after calls that are left', () => {
  const THROWING = `#include <hipx/hipx.hpp>
    static const char* throwing(uint32_t id) { return id == 13 ? throw 13 : ""; }
    static void* const* original;
    static auto handle = hipx_replace("hipApiName", 0, reinterpret_cast<void*>(throwing), &original, nullptr);`;

  it.for([
    { way: 'longjmp', left: 20, within: 0 },
    { way: 'signal', left: 20, within: 0 },
    { way: 'exception', left: 20, within: 0 },
    { way: 'nested', left: 40, within: 0 },
    { way: 'inner', left: 20, within: 20 },
    { way: 'within', left: 0, within: 20 },
  ])('by $way, later ones have their true depth', async ({ way, left, within }) => {
    const folder = newFolder();
    const HIPX_TOOLS =
      way === 'exception'
        ? await compileText('throwing.cpp', THROWING, { kind: 'library', link: ['hipx'] })
        : '';
    const env = {
      LD_PRELOAD: sdkLibrary,
      HIPX_TOOLS,
      HIPX_TRACE: folder,
      HIPX_TRACE_SELECT: 'hipApiName,hsa_iterate_agents',
    };
    succeeded(await run(program, ['jumps', way], { env, vgpu: 1 }));
    const trace = openTrace(folder);
    const marks = [...trace.calls()].filter(({ name }) => name === 'hipApiName');
    expect(marks.map(({ args, depth }) => [args.id, depth])).toEqual([
      ...Array<number[]>(within).fill([1, 1]),
      [0, 0],
    ]);
    expect(trace.gaps).toMatchObject(left > 0 ? [{ kind: 'calls', count: left }] : []);
  });
});

describe('a process that ends', () => {
  async function traceOf(
    way: string,
  ): Promise<[status: number | null, problems: readonly string[], fills: number]> {
    const folder = newFolder();
    const { status } = await run(program, ['ends', way], {
      env: { LD_PRELOAD: sdkLibrary, HIPX_TRACE: folder },
      vgpu: 1,
    });
    const trace = openTrace(folder);
    return [status, trace.problems, [...trace.activity()].filter(({ kind }) => kind === 'fill').length];
  }

  it.each(['_exit', 'quick_exit', 'handler', 'execlp', 'execle'])('by %s has a whole trace', async (way) => {
    expect(await traceOf(way)).toEqual([3, [], 10]);
  });

  it("by a signal is incomplete, whatever a failed exec and a vfork's child did before", async () => {
    expect(await traceOf('killed')).toEqual([null, [expect.stringContaining('killed')], 10]);
  });
});

describe('a program that starts without hipx', () => {
  function jobScript(text: string): string {
    const script = scratchFile('job.sh', `#!/bin/sh\n${text}\n`);
    chmodSync(script, 0o755);
    return script;
  }

  it('is named, with the script that replaced LD_PRELOAD', async () => {
    const script = jobScript(`export LD_PRELOAD=libm.so.6\n${program} once`);
    expect(await hipx(['trace', '--', script])).toMatchObject({
      status: 0,
      stderr: `hipx: ${program} ran without hipx, as /bin/sh ${script} replaced LD_PRELOAD instead of adding to it\n`,
    });
  });

  it.for([
    ['posix_spawn', /detours.* ran without hipx, as .* removed LD_PRELOAD/],
    ['system', /^\/bin\/sh ran without hipx, as .* removed LD_PRELOAD/],
    ['setuid-bare', /of user 65534, cannot write the trace .*Permission denied/],
    ['setuid-exec', /^\/bin\/sh ran without hipx, as .* changed to a user/],
  ] as const)('by %s is a gap in the trace', async ([way, reason], context) => {
    context.skip(way.startsWith('setuid') && process.getuid?.() !== 0, 'only root can become another user');
    const { trace } = await traced([program, 'starts', way]);
    expect(trace.gaps).toEqual([
      { kind: 'process', reason: expect.stringMatching(reason) as string, count: 1 },
    ]);
    expect([trace.complete, trace.processes.length]).toEqual([false, way === 'setuid-exec' ? 2 : 1]);
  });

  it('as another user is one even with no launcher', async (context) => {
    context.skip(process.getuid?.() !== 0, 'only root can become another user');
    const folder = newFolder();
    succeeded(
      await run(program, ['starts', 'setuid-bare'], { env: { LD_PRELOAD: sdkLibrary, HIPX_TRACE: folder } }),
    );
    expect(openTrace(folder)).toMatchObject({ complete: false, gaps: [{ kind: 'process' }] });
  });

  it('is a gap in a recording, unless it cannot use a GPU', async () => {
    const folder = join(scratchDir(), 'recording');
    const script = jobScript(`env -i uname; env -u HIPX_CHANNEL ${program} once; ${program} once`);
    succeeded(await hipxOnGpu(['record', '-o', folder], [script]));
    expect(openRecording(folder).gaps.map(({ reason }) => reason)).toEqual([
      `${program} ran without hipx, as env removed or changed HIPX_CHANNEL`,
    ]);
  });
});

it('a worker that becomes another user is traced', async (context) => {
  context.skip(process.getuid?.() !== 0, 'only root can become another user');
  const { trace } = await traced([program, 'starts', 'setuid']);
  expect([new Set([...trace.calls()].map(({ pid }) => pid)).size, trace.problems]).toEqual([2, []]);
});

it("a library with kernels loads while another tool holds its pthread_create's lock", async () => {
  const source = `#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdio.h>
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int pthread_create(pthread_t* thread, const pthread_attr_t* how, void* (*body)(void*), void* argument) {
      pthread_mutex_lock(&lock);
      pthread_mutex_unlock(&lock);
      return ((__typeof__(&pthread_create))dlsym(RTLD_NEXT, "pthread_create"))(thread, how, body, argument);
    }
    int main(int argc, char** argv) {
      pthread_mutex_lock(&lock);
      void* library = dlopen(argv[argc - 1], RTLD_NOW);
      pthread_mutex_unlock(&lock);
      ((const char* (*)(int))dlsym(library, "hipGetErrorName"))(0);
    }`;
  const holding = await compileText('holding.c', source, { linkFlags: ['-rdynamic'] });
  const env = { LD_PRELOAD: sdkLibrary, HIPX_TOOLS: probeTool() };
  const library = await kernelLibrary();
  for (const result of [
    await hipx(['run', probeTool(), '--', holding, library]),
    await run(holding, [library], { env }),
  ])
    expect(result).toMatchObject({ status: 0, stdout: 'finished: 1 calls, 0\n' });
});
