// Device work beside another profiler, on a newer runtime, and where hipx cannot see it.
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';

import { openTrace } from '../../../../sdk/ts/core.js';
import {
  compile,
  hipx,
  hipxOnGpu,
  needsVirtualGpu,
  ownAqlprofileDir,
  run,
  type RunOptions,
  type RunResult,
  scratchDir,
  sdkLibrary,
  skipBefore,
  succeeded,
} from '../../../support/index.js';
import { hsaTableFlags } from '../../session/programs.js';
import { plainProgram, printedRecords, printingTool, traceKernels } from './support.js';

it('another profiler keeps its kernel times, and hipx its calls, though that adds packets', async () => {
  const profiler = await compile('gpu/activity/other_profiler.cpp', {
    kind: 'library',
    flags: hsaTableFlags(),
  });
  // Its graphs wrap round the ring.
  const command = [await compile('gpu/activity/long_graphs.hip'), '1', '400', '3'];
  const env = { HSA_TOOLS_LIB: profiler, ROC_AQL_QUEUE_SIZE: '1024' };
  const { kernels, stderr } = await traceKernels(command, { env });

  const steps = kernels.filter(({ name }) => name.startsWith('step'));
  const calls = [...new Set(steps.map(({ callId }) => callId))];
  expect(calls.map((call) => steps.filter(({ callId }) => callId === call).length)).toEqual([400, 400, 400]);
  expect(new Set(steps.map(({ streamId }) => streamId)).size).toBe(1);

  // hipx shortens a duration that would end in the future.
  const theirs = [...stderr.matchAll(/^other profiler: (\d+)$/gm)].map(([, time]) => Number(time));
  const ours = kernels.toSorted((a, b) => Number(a.dispatchId - b.dispatchId));
  expect(theirs).toEqual(ours.map(({ corrected, duration }, i) => (corrected ? theirs[i] : duration)));
  expect(ours.filter(({ corrected }) => !corrected).length).toBeGreaterThan(0);
});

describe('on a runtime that is newer than the build', () => {
  beforeEach((context) => {
    needsVirtualGpu(context, 'the kernel is written for gfx90a');
    skipBefore(context, '5.7', "HSA's table does not yet grow only at its end");
  });

  async function runCase(name: string, source = '', env: RunOptions['env'] = {}): Promise<RunResult> {
    const newer = await compile('gpu/activity/newer_hsa.cpp', { kind: 'library', flags: hsaTableFlags() });
    const program = await compile('gpu/activity/uses_newer_hsa.cpp', { link: ['hsa'], libraries: [newer] });
    const all = {
      KERNELS: await compile('vgpu/driver/kernels.s'),
      HSA_TOOLS_LIB: newer,
      SDK_LIBRARY: sdkLibrary,
      HIPX_TOOLS: printingTool(source),
      LD_LIBRARY_PATH: ownAqlprofileDir,
      ...env,
    };
    const result = succeeded(await run(program, [name], { vgpu: 1, env: all }));
    return { ...result, stdout: result.stdout.replace(/^ok\n/m, '') };
  }

  it('sees the queues of hsa_amd_queue_create, and has rocprofiler-sdk use intercepted queues', async () => {
    const { stdout, stderr } = await runCase('queues');
    expect(printedRecords(stdout)).toMatchObject([{ grid: { x: 1 } }, { grid: { x: 3 } }]);
    expect(stderr).toBe('interposition: 0\n');
  });

  it("says that a copy engine's queue is not seen", async () => {
    const { stdout, stderr } = await runCase('copy-engine');
    expect(printedRecords(stdout)).toMatchObject([{ grid: { x: 1 } }]);
    expect(stderr).toContain(
      "hipx: some device work is not seen: the program writes to a copy engine's queue",
    );
  });

  it('times each copy of a batch', async () => {
    const copy = { kind: 'copy', name: 'hsa_amd_memory_async_batch_copy', onHost: false };
    expect(printedRecords((await runCase('batch')).stdout)).toMatchObject([
      { ...copy, direction: 'hostToDevice', bytes: '100' },
      { ...copy, direction: 'hostToDevice', bytes: '200' },
      { ...copy, direction: 'deviceToHost', bytes: '300' },
    ]);
  });

  it('counts an extended dispatch, whose turn comes only after the kernel that it depends on', async () => {
    const { stdout } = await runCase('clusters', `counters.select(['SQ_WAVES']);`, { RUNS_EXTENDED: '1' });
    expect(printedRecords(stdout)).toMatchObject([
      { grid: { x: 1, y: 1 }, counters: { SQ_WAVES: 1 } },
      { grid: { x: 6, y: 5, z: 1 }, block: { x: 64 }, counters: { SQ_WAVES: 30 } },
    ]);
  });
});

it('work in queues that are not seen is a gap in the trace, and is not taken for the work of the CPU', async () => {
  const folder = join(scratchDir(), 'trace');
  const env = { HIPX_QUEUES: '0' };
  succeeded(await hipxOnGpu(['trace', '-o', folder], await plainProgram('every-kind'), { env }));
  const trace = openTrace(folder);
  const work = [...trace.activity()];
  expect(work.filter(({ kind, bytes }) => kind === 'fill' || bytes === 4096n)).toEqual([]);
  expect(trace.complete).toBe(false);
  expect(trace.gaps).toMatchObject([
    { kind: 'deviceWork', reason: expect.stringContaining('HIPX_QUEUES is 0') as string },
  ]);
  const stats = await hipx(['stats', folder]);
  expect(stats.stdout + stats.stderr).toContain('HIPX_QUEUES is 0');
});
