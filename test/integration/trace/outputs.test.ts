import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import type { TraceEvent } from '../../../sdk/ts/core.js';
import { fileIn, gpu, hipx, hipxOnGpu, scratchDir, succeeded } from '../../support/index.js';
import { query, readChrome, readPerfetto } from '../../support/trace-readers.js';
import { callsProgram, deviceProgram, traced } from './programs.js';

async function exported(folder: string, format: string): Promise<string> {
  const path = join(scratchDir(), format);
  const stderr: unknown =
    format === 'csv' && !gpu.physical ? expect.stringMatching(/^hipx: this ran on the virtual GPU.*\n$/) : '';
  expect(await hipx(['export', folder, '-f', format, '-o', path])).toMatchObject({ status: 0, stderr });
  return path;
}

it("in Perfetto, each of a graph's kernels has an arrow of its own from the launch", async () => {
  const { folder } = await traced([await deviceProgram(), 'graph', '3']);
  const events = readPerfetto(await exported(folder, 'perfetto')).flatMap(({ event }) => event ?? []);
  const kernels = events.filter(({ categories }) => categories[0] === 'kernel');
  const others = (kernel: (typeof events)[number]): unknown[] =>
    events
      .filter((each) => each !== kernel && each.flows.includes(kernel.flows[0] ?? ''))
      .map(({ name }) => name);
  expect(kernels.map(others)).toEqual(Array(24).fill(['hipGraphLaunch']));
});

describe('a trace of 8 threads', () => {
  let folder: string;
  let events: TraceEvent[];
  const count = (kind: string): number => events.filter((event) => event.kind === kind).length;
  beforeAll(async () => {
    const result = await traced([await deviceProgram(), 'threads', '3'], ['-s']);
    [folder, events] = [result.folder, [...result.trace]];
  });

  it('sums up by time', async () => {
    const stats = JSON.parse(succeeded(await hipx(['stats', folder, '--json'])).stdout) as Record<
      string,
      { totalNs: number }[]
    >;
    const durations = events
      .filter(({ kind }) => kind === 'kernel')
      .map(({ start, end }) => Number(end - start));
    const totalNs = durations.reduce((sum, each) => sum + each);
    const variance = durations.reduce((sum, each) => sum + (each - totalNs / 24) ** 2, 0) / 23;
    expect(stats).toMatchObject({
      complete: true,
      kernels: [
        {
          name: 'add(int*, int)',
          count: 24,
          totalNs,
          minNs: Math.min(...durations),
          stdDevNs: expect.closeTo(Math.sqrt(variance), 1) as number,
        },
      ],
      copies: [{ name: 'deviceToHost', count: 1, bytes: 4 }],
    });
    expect(stats.calls).toContainEqual(
      expect.objectContaining({ name: 'hipLaunchKernel', count: 24, failed: 0 }),
    );
    const totals = stats.calls?.map((row) => row.totalNs) ?? [];
    expect(totals).toEqual(totals.toSorted((a, b) => b - a));
  });

  it('has a track for each thread and stream in Chrome JSON, and an arrow from each launch', async () => {
    const all = readChrome(await exported(folder, 'chrome'));
    const slices = all.filter(({ ph }) => ph === 'X');
    expect(slices).toHaveLength(count('call') + count('kernel') + count('copy') + count('fill'));
    const kernels = slices.filter(({ cat }) => cat === 'kernel');
    expect(new Set(kernels.map(({ tid }) => tid)).size).toBe(8);
    for (const kernel of kernels) {
      const head = all.find(({ ph, tid, ts }) => ph === 'f' && tid === kernel.tid && ts === kernel.ts);
      const tail = all.find(({ ph, id }) => ph === 's' && id === head?.id);
      const call = slices.find(
        ({ name, tid, ts, dur = 0 }) =>
          name === 'hipLaunchKernel' && tid === tail?.tid && ts <= tail.ts && tail.ts <= ts + dur,
      );
      expect(call?.args?.correlation_id ?? 'no call').toBe(kernel.args?.correlation_id);
    }
  });

  it('has the same in Perfetto, where every slice is closed on a track that was described', async () => {
    const packets = readPerfetto(await exported(folder, 'perfetto'));
    const tracks = new Map(packets.flatMap(({ track }) => (track ? [[track.uuid, track] as const] : [])));
    const all = packets.flatMap(({ event }) => event ?? []);
    expect(all.filter(({ track }) => !tracks.has(track))).toEqual([]);
    const begun = all.filter(({ type }) => type === 1);
    expect(begun).toHaveLength(count('call') + count('kernel') + count('copy') + count('fill'));
    expect(all.filter(({ type }) => type === 2)).toHaveLength(begun.length);
    const kernels = begun.filter(({ categories }) => categories[0] === 'kernel');
    expect(new Set(kernels.map(({ track }) => tracks.get(track)?.name)).size).toBe(8);
    for (const { flows, notes } of kernels) {
      const launch = begun.find((each) => each.name === 'hipLaunchKernel' && each.flows[0] === flows[0]);
      expect(notes).toContainEqual({
        name: 'thread',
        int: String(tracks.get(launch?.track ?? '')?.thread?.tid),
      });
    }
  });

  it("has rocprofv3's files and columns in CSV", async () => {
    const path = await exported(folder, 'csv');
    const header = (name: string): string | undefined =>
      readFileSync(join(path, `${events[0]?.pid}_${name}.csv`), 'utf8')
        .split('\n')[0]
        ?.replaceAll('"', '');
    const api = 'Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp';
    expect(
      [
        'hip_api_trace',
        'hsa_api_trace',
        'kernel_trace',
        'memory_copy_trace',
        'memory_allocation_trace',
        'kernel_stats',
      ].map(header),
    ).toEqual([
      api,
      api,
      'Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z',
      'Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,End_Timestamp',
      'Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,End_Timestamp',
      'Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev',
    ]);
    expect(
      await query(`SELECT Function, Kernel_Name, count(*) AS n, sum(Grid_Size_X) AS items
                   FROM '${path}/*_kernel_trace.csv' JOIN '${path}/*_hip_api_trace.csv' USING (Correlation_Id, Thread_Id) GROUP BY ALL`),
    ).toEqual([{ Function: 'hipLaunchKernel', Kernel_Name: 'add(int*, int)', n: 24n, items: 216n }]);
    expect(await query(`SELECT Direction FROM '${path}/*_memory_copy_trace.csv'`)).toEqual([
      { Direction: 'MEMORY_COPY_DEVICE_TO_HOST' },
    ]);
  });

  it('has every event in Parquet', async () => {
    const rows = await query(
      `SELECT kind, name, correlation_id, start_ns, end_ns FROM read_parquet('${await exported(folder, 'parquet')}')`,
    );
    expect(rows).toEqual(
      events.map(({ kind, name, callId, start, end }) => ({
        kind,
        name,
        correlation_id: callId,
        start_ns: start,
        end_ns: end,
      })),
    );
  });
});

describe('markers with awkward text', () => {
  const LONG = 'x'.repeat(1 << 16);
  const TEXTS = [
    'say "hi",\nthen\tgo',
    'bad \ufffd byte',
    '\x1b[2J\x07\u009b0m',
    '=1+1',
    LONG,
    'outer',
    'overlapping',
    'never popped',
  ];
  const DRIVES_TERMINAL = /(?!\n)\p{Cc}/u;
  let folder: string;
  beforeAll(async () => {
    ({ folder } = await traced([await callsProgram(), 'markers']));
  });

  it('stay one line each when printed', async () => {
    const live = succeeded(await hipxOnGpu(['trace'], [await callsProgram(), 'markers'])).stderr;
    for (const text of [live, succeeded(await hipx(['show', folder])).stdout]) {
      expect(text).not.toMatch(DRIVES_TERMINAL);
      for (const message of [
        String.raw`say \"hi\",\nthen\tgo`,
        String.raw`bad \xff byte`,
        String.raw`\x1b[2J\x07\x9b0m`,
        LONG,
      ])
        expect(text).toContain(`roctxMarkA(message="${message}")`);
    }
  });

  it('stay as they are in timelines and in Parquet', async () => {
    const chrome = await exported(folder, 'chrome');
    expect(readFileSync(chrome, 'utf8')).not.toMatch(DRIVES_TERMINAL);
    expect(readChrome(chrome).flatMap(({ cat, name }) => (cat === 'roctx' ? name : []))).toEqual(TEXTS);
    expect(
      readPerfetto(await exported(folder, 'perfetto')).flatMap(({ event }) => event?.name ?? []),
    ).toEqual(TEXTS);
    const rows = await query(
      `SELECT name FROM read_parquet('${await exported(folder, 'parquet')}') WHERE kind <> 'call'`,
    );
    expect(rows.map(({ name }) => name)).toEqual(TEXTS);
  });

  it('are neither formulas nor escapes in CSV', async () => {
    const path = await exported(folder, 'csv');
    const file = fileIn(path, 'marker_api_trace.csv');
    expect(readFileSync(file, 'utf8')).not.toMatch(DRIVES_TERMINAL);
    const rows = await query(`SELECT Function FROM read_csv('${file}', strict_mode = true)`);
    expect(rows.map((row) => row.Function)).toEqual([
      'say "hi",\nthen\\x09go',
      TEXTS[1],
      String.raw`\x1b[2J\x07\x9b0m`,
      "'=1+1",
      ...TEXTS.slice(4),
    ]);
  });
});
