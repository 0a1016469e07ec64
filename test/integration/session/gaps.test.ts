// What hipx missed reaches tools, and is stored with traces and recordings.
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import { openRecording } from '../../../sdk/ts/tools.js';
import {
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

// With an argument, it reports gaps on both sides of a fork.
const REPORTING = `#include <hip/hip_runtime_api.h>
  #include <hipx/hipx.hpp>
  #include <cstdio>
  #include <sys/wait.h>
  #include <unistd.h>
  int main(int argc, char** argv) {
    void* memory = nullptr;
    if (hipMalloc(&memory, 4) || hipMemcpy(memory, "abc", 4, hipMemcpyHostToDevice)) return 1;
    if (argc < 2) return 0;
    hipx_report_gap(HIPX_GAP_CALLS, 2, "some \\"calls\\"");
    hipx_report_gap(HIPX_GAP_DEVICE_WORK, 1, "a queue");
    if (fork() == 0) _exit(hipx_report_gap(HIPX_GAP_PROCESS, 1, "a child") + hipx::gaps().size());
    int status = 0;
    wait(&status);
    hipx_report_gap(HIPX_GAP_CALLS, 3, "some \\"calls\\"");
    hipx_report_gap(HIPX_GAP_OPERATIONS, 1, "a launch");
    for (int i = atoi(argv[1]); i > 0; i--) hipx_report_gap(HIPX_GAP_HOOKS, 1, std::to_string(i).c_str());
    printf("child %d, parent %zu\\n", WEXITSTATUS(status), hipx::gaps().size());
    fflush(stdout);
  }`;
const reporting = (): Promise<string> => compileText('reporting.cpp', REPORTING, { link: ['hipx', 'hip'] });

const CALLS = { kind: 'calls', reason: 'some "calls"', count: 5 };
const QUEUE = { kind: 'deviceWork', reason: 'a queue', count: 1 };
const CHILD = { kind: 'process', reason: 'a child', count: 1 };
const LAUNCH = { kind: 'operations', reason: 'a launch', count: 1 };

it('a tool gets the gaps of every process, and its own', async () => {
  const tool = `import { gaps, onFinish, reportGap } from 'hipx';
    for (const count of [1, 2]) reportGap('hooks', 'mine', count);
    onFinish(() => console.log(JSON.stringify(gaps())));`;
  const { stdout } = succeeded(
    await hipxOnGpu(['run', scratchFile('tool.ts', tool)], [await reporting(), '0']),
  );
  const [counts, list = ''] = stdout.split('\n');
  expect(counts).toBe('child 1, parent 3');
  expect(JSON.parse(list)).toEqual([
    CALLS,
    QUEUE,
    CHILD,
    LAUNCH,
    { kind: 'hooks', reason: 'mine', count: 3 },
  ]);
});

it('a trace stores those that concern it, and nothing calls it complete', async () => {
  const { trace, folder } = await traced([await reporting(), '0']);
  expect(new Set(trace.gaps)).toEqual(new Set([CALLS, QUEUE, CHILD]));
  expect(trace.processes).toHaveLength(1);
  const stats = succeeded(await hipx(['stats', '--json', folder]));
  expect(JSON.parse(stats.stdout)).toMatchObject({ complete: false, gaps: trace.gaps });
  expect(stats.stderr).toContain('the trace is incomplete: some "calls" (5 times)');
  const { stdout } = succeeded(await hipx(['export', folder, '-f', 'chrome', '-o', '-']));
  expect(JSON.parse(stdout)).toMatchObject({ otherData: { complete: false } });
  expect(stdout).toContain('incomplete)');
});

it('so does one that is made with no launcher, and counts those that it has no room to name', async () => {
  const folder = newFolder();
  const env = { LD_PRELOAD: sdkLibrary, HIPX_TRACE: folder, HIPX_TRACE_SELECT: '@hip' };
  succeeded(await run(await reporting(), ['70'], { env, vgpu: 1 }));
  expect(openTrace(folder).gaps).toEqual([
    CALLS,
    { kind: 'process', reason: 'more was missed than hipx has room to name', count: 9 },
  ]);
});

it('a recording stores all, and diff does not call it the same', async () => {
  const [whole, lacking] = [join(scratchDir(), 'whole'), join(scratchDir(), 'lacking')];
  succeeded(await hipxOnGpu(['record', '-o', whole], [await reporting()]));
  succeeded(await hipxOnGpu(['record', '-o', lacking], [await reporting(), '0']));
  expect(openRecording(lacking).gaps).toEqual([CALLS, QUEUE, CHILD, LAUNCH]);
  expect(await hipx(['diff', whole, whole])).toMatchObject({ status: 0 });
  const { status, stdout } = await hipx(['diff', whole, lacking]);
  expect(status).toBe(2);
  expect(stdout).toMatch(/^No difference in what was recorded, but[^]*Left out of B: a launch\n/);
  const json = await hipx(['diff', '--json', lacking, whole]);
  expect(JSON.parse(json.stdout)).toMatchObject({
    verdict: 'incomplete',
    gaps: [CALLS, QUEUE, CHILD, LAUNCH].map((gap) => ({ run: 'a', ...gap })),
  });
});
