// Device work carries the stream that it belongs to, and no two streams are shown as one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';

import type { TraceActivity } from '../../../../sdk/ts/core.js';
import { openRecording } from '../../../../sdk/ts/tools.js';
import {
  compile,
  fileIn,
  hipx,
  hipxOnGpu,
  needsVirtualGpu,
  type RunOptions,
  scratchDir,
  scratchFile,
  succeeded,
} from '../../../support/index.js';
import { query, readChrome } from '../../../support/trace-readers.js';
import { type TracedKernels, traceKernels, WAVES_OF_64 } from './support.js';

const streamsProgram = (): Promise<string> => compile('gpu/activity/streams.hip', { flags: WAVES_OF_64 });

async function traceCase(
  name: string,
  options: RunOptions = {},
  flags: string[] = [],
): Promise<TracedKernels> {
  return traceKernels([await streamsProgram(), name], options, flags);
}

const launchedByProgram = (kernels: TraceActivity[]): TraceActivity[] =>
  kernels.filter(({ name }) => name === 'empty()');

/** Each true stream has one identity, and each identity is one true stream's. */
function expectStreams(pairs: readonly (readonly [truth: unknown, shown: unknown])[], count: number): void {
  const distinct = (values: unknown[]): number => new Set(values).size;
  expect({
    true: distinct(pairs.map(([truth]) => truth)),
    shown: distinct(pairs.map(([, shown]) => shown)),
    pairs: distinct(pairs.map(String)),
  }).toEqual({ true: count, shown: count, pairs: count });
}

function expectStreamsOf(kernels: TraceActivity[], count: number): void {
  expectStreams(
    launchedByProgram(kernels).map(({ grid, device, streamId }) => [`${grid.x} on ${device}`, streamId]),
    count,
  );
  expect(launchedByProgram(kernels).map(({ streamId }) => streamId)).not.toContain(0n);
}

describe('streams whose handles are the same', () => {
  const STREAMS = 16;
  let traced: Promise<TracedKernels> | undefined;
  const trace = (): Promise<TracedKernels> => (traced ??= traceCase('reused'));

  async function exported(format: string): Promise<string> {
    const path = join(scratchDir(), 'out');
    succeeded(await hipx(['export', (await trace()).folder, '-f', format, '-o', path]));
    return path;
  }

  it('differ in the trace, which keeps the handles too', async () => {
    const { kernels } = await trace();
    expectStreamsOf(kernels, STREAMS);
    expect(new Set(kernels.map(({ stream }) => stream)).size).toBeLessThan(STREAMS);
  });

  it('differ in lines and in stats', async () => {
    const { folder } = await trace();
    const lines = succeeded(await hipx(['show', folder])).stdout;
    const matches = [...lines.matchAll(/empty\(\) grid=(\d+)x.* stream=0x\w+ stream_id=(\d+) /g)];
    expectStreams(
      matches.map(([, grid, id]) => [grid, id]),
      STREAMS,
    );
    const stats = succeeded(await hipx(['stats', folder])).stdout;
    expect(stats.match(/ stream_id=\d+ stream=0x\w+ pid=\d+$/gm)).toHaveLength(STREAMS);
  });

  it('differ in CSV, where the default stream is 0', async () => {
    const rows = readFileSync(fileIn(await exported('csv'), 'kernel_trace.csv'), 'utf8')
      .split('\n')
      .filter((line) => line.includes('empty'))
      .map((line) => line.split(','));
    expectStreams(
      rows.map((row) => [row.at(-3), row[3]]),
      STREAMS,
    );
    expect(rows[0]?.[3]).toBe('0');
  });

  it('differ in Parquet', async () => {
    const rows = await query(
      `SELECT grid_x, stream_id FROM read_parquet('${await exported('parquet')}') WHERE name = 'empty()'`,
    );
    expectStreams(
      rows.map((row) => [row.grid_x, row.stream_id]),
      STREAMS,
    );
  });

  it('have tracks of their own', async () => {
    const kernels = readChrome(await exported('chrome')).filter(({ name }) => name === 'empty()');
    expectStreams(
      kernels.map(({ args, tid }) => [args?.grid, tid]),
      STREAMS,
    );
    expectStreams(
      kernels.map(({ args }) => [args?.grid, args?.stream_id]),
      STREAMS,
    );
  });

  it('differ in TypeScript hooks, by the identity that streamIdOf gives at the launch', async () => {
    const tool = `import { onActivity, onLaunch, streamIdOf } from 'hipx';
      const expected = new Map<bigint, bigint>();
      onLaunch(({ callId, stream }) => void expected.set(callId, streamIdOf(stream)));
      onActivity((work) => {
        if (work.kind === 'kernel' && work.name === 'empty()' && work.streamId === expected.get(work.callId))
          console.log(work.grid.x, String(work.streamId));
      });`;
    const program = await streamsProgram();
    const { stdout } = succeeded(await hipxOnGpu(['run', scratchFile('tool.ts', tool)], [program, 'reused']));
    const lines = stdout.trim().split('\n');
    expect(lines).toHaveLength(launchedByProgram((await trace()).kernels).length);
    expectStreams(
      lines.map((line) => line.split(' ') as [string, string]),
      STREAMS,
    );
  });

  it('differ in a recording', async () => {
    const folder = join(scratchDir(), 'recording');
    const program = await streamsProgram();
    succeeded(await hipxOnGpu(['record', '-o', folder], [program, 'reused']));
    const launches = openRecording(folder).operations.filter((each) => each.kind === 'launch');
    expectStreams(
      launches.map(({ grid, stream }) => [JSON.stringify(grid), stream]),
      STREAMS,
    );
  });

  it('differ when worker threads submit the work', async () => {
    expectStreamsOf((await traceCase('reused', { env: { AMD_DIRECT_DISPATCH: '0' } })).kernels, STREAMS);
  });
});

it("all branches of a graph belong to the stream of the graph's launch", async () => {
  const { kernels } = await traceCase('graph');
  expect(launchedByProgram(kernels)).toHaveLength(8);
  expectStreamsOf(kernels, 2);
});

it('each GPU has its own default stream, and its own stream in a launch on several', async (context) => {
  needsVirtualGpu(context, 'it needs two GPUs');
  const { kernels } = await traceCase('two-gpus', { vgpu: 2 });
  expect(launchedByProgram(kernels)).toHaveLength(8);
  expectStreamsOf(kernels, 4);
});

it('streams that wait for values end while counting, and the kernels that HIP runs for that are theirs', async () => {
  const { kernels } = await traceCase('values', {}, ['--pmc', 'SQ_WAVES']);
  const named = (part: string): TraceActivity[] => kernels.filter(({ name }) => name.includes(part));
  const [first, beside, last] = launchedByProgram(kernels);
  expect([first, beside, last].map((kernel) => kernel?.counters.SQ_WAVES)).toEqual([
    1,
    expect.any(Number),
    1,
  ]);
  expect([first?.countersShared, beside?.countersShared]).toEqual([false, true]);
  const [waiter, writer] = [first?.streamId, beside?.streamId];
  expect(named('streamOpsWait').map(({ streamId, counters }) => [streamId, counters])).toEqual([
    [waiter, {}],
  ]);
  expect(named('streamOpsWrite').map(({ streamId }) => streamId)).toEqual([writer, writer]);
});
