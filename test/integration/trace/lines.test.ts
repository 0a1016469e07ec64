import { readdirSync } from 'node:fs';

import { expect, it } from 'vitest';

import { select } from '../../../sdk/ts/formats/trace/selection.js';
import type { SavedTrace } from '../../../sdk/ts/formats/trace/trace.js';
import { hipxCommand, hipxOnGpu, onGpu, scratchDir, start } from '../../support/index.js';
import { compileApp, scriptTool } from '../hooks/tools.js';
import { callsProgram, callsProgramOnSdkRoctx, deviceProgram, traced, unbroken } from './programs.js';

async function linesOf(flags: readonly string[], ...args: string[]): Promise<string[]> {
  const { stderr } = await hipxOnGpu(['trace', ...flags], [await callsProgram(), ...args]);
  return stderr.trimEnd().split('\n');
}

const namesIn = (lines: readonly string[]): string[] => lines.map((line) => /\w+/.exec(line)?.[0] ?? '');

it("prints each call with its arguments as they were, and leaves the program's output and status", async () => {
  const temporary = scratchDir();
  const { status, stdout, stderr } = await hipxOnGpu(['trace'], [await callsProgram(), 'arguments', '3'], {
    env: { TMPDIR: temporary },
  });
  expect(status).toBe(3);
  expect(stdout).toMatch(/^0x\w+\n$/);
  const memory = stdout.trim();
  expect(stderr).toContain(`hipMalloc(ptr=[${memory}], size=4096) = hipSuccess\n`);
  expect(stderr).toMatch(
    /^hipMemcpy\(dst=0x\w+, src=0x\w+, sizeBytes=4, kind=hipMemcpyHostToDevice\) = hipSuccess$/m,
  );
  expect(stderr).toMatch(/^copy hostToDevice bytes=4 device=0 /m);
  expect(stderr).toContain('hipSetDevice(deviceId=99) = hipErrorInvalidDevice\n');
  expect(stderr).toContain('pciBusId="0000:ff:1f.0"');
  expect(stderr).not.toContain('hsa_');
  expect(readdirSync(temporary).filter((name) => name.startsWith('hipx'))).toEqual([]);
});

it("ends each call's line with its duration, if asked to", async () => {
  expect(await linesOf(['--times', '-e', 'hipSetDevice,hipFree'], 'arguments')).toEqual([
    expect.stringMatching(/^hipSetDevice\(deviceId=99\) = hipErrorInvalidDevice <[1-9][\d.]* [num]?s>$/),
    expect.stringMatching(/^hipFree\(ptr=0x\w+\) = hipSuccess <[1-9][\d.]* [num]?s>$/),
  ]);
});

it('holds what the runtime received from a tool: changed arguments, and no call that was skipped', async () => {
  const HIPX_TOOLS = scriptTool(`onEnter('hipMalloc', (args, call) => {
    if (args.size === 200n) call.skip(hipError_t.hipErrorOutOfMemory);
    if (args.size === 100n) args.size = 111n;
  });`);
  const program = [await compileApp(), ...'malloc 100 malloc 200 malloc 300'.split(' ')];
  const { trace, stdout } = await traced(program, [], { env: { HIPX_TOOLS } });
  expect(stdout).toBe('malloc 0 111\nmalloc 2 0\nmalloc 0 300\n');
  expect([...trace.calls()].flatMap(({ name, args }) => (name === 'hipMalloc' ? args.size : []))).toEqual([
    111n,
    300n,
  ]);
  expect([...trace].flatMap((event) => (event.kind === 'alloc' ? event.size : []))).toEqual([111n, 300n]);
});

it("sees the markers of rocprofiler-sdk's ROCTx as it does the older one's", async () => {
  const markersOf = async (program: string): Promise<string[]> =>
    [...(await traced([program, 'markers'])).trace].flatMap((event) =>
      'nested' in event ? `${event.kind} ${event.name}` : [],
    );
  const markers = await markersOf(await callsProgramOnSdkRoctx());
  expect(markers).toContain('range outer');
  expect(markers).toEqual(await markersOf(await callsProgram()));
});

it('chooses by glob, by meaning, by exclusion and by failure', async () => {
  expect(namesIn(await linesOf(['-e', 'hipMem*,@alloc', '-e', '@free'], 'arguments'))).toEqual([
    'hipMalloc',
    'hipMemcpy',
    'hipFree',
  ]);
  expect(namesIn(await linesOf(['-e', '!hip*e*,!@gpu'], 'arguments'))).toEqual(['hipMalloc']);
  const failed = await linesOf(['--failed'], 'arguments');
  expect(namesIn(failed)).toContain('hipSetDevice');
  expect(failed.filter((line) => !/ = hipError/.test(line))).toEqual([]);
});

it('refuses a pattern that names nothing, and says when nothing was traced', async () => {
  const misspelt = await hipxOnGpu(['trace', '-e', 'hipMaloc'], [await callsProgram(), 'arguments']);
  expect(misspelt).toMatchObject({ status: 125, stdout: '' });
  expect(misspelt.stderr).toMatch(/"hipMaloc".*hipMalloc/);
  expect(await linesOf(['-e', '@launch'], 'arguments')).toEqual(['hipx: nothing matched @launch']);
  expect((await traced([await callsProgram(), 'count', '1'], ['-e', '@launch'])).stderr).toMatch(
    /trace is empty/,
  );
});

it("says when a rank's trace is empty, whatever the other ranks have written", async () => {
  const [folder, program] = [scratchDir(), await callsProgram()];
  const traceRank = async (rank: number, events: string): Promise<string> => {
    const env = { PMI_RANK: String(rank), PMI_SIZE: '2' };
    return (await hipxOnGpu(['trace', '-o', folder, '-e', events], [program, 'arguments'], { env })).stderr;
  };
  expect(await traceRank(0, '@hip')).not.toContain('hipx:');
  expect(await traceRank(1, '@launch')).toContain('hipx: the trace of rank 1 is empty');
});

it('prints every call of threads that outrun it, in order', async () => {
  const byThread = new Map<string, number[]>();
  for (const line of await linesOf([], 'threads', '40000')) {
    const [, thread = line, id] = /^\[thread (\d+)\] roctxRangeStop\(id=(\d+)\)$/.exec(line) ?? [];
    if (!byThread.has(thread)) byThread.set(thread, []);
    byThread.get(thread)?.push(Number(id));
  }
  expect([...byThread.values()].map(unbroken)).toEqual([40000, 40000, 40000, 40000]);
});

it('shows a call that hangs while it hangs', async () => {
  const running = start(
    hipxCommand,
    onGpu(['trace', '-e', 'hipStream*'], [await callsProgram(), 'die', '9']),
  );
  await running.waitFor(/hipStreamSynchronize\(stream=0x\w+\) <unfinished>/);
  running.child.stdin?.end();
  const { signal, stderr } = await running.finished;
  expect(signal).toBe('SIGKILL');
  expect(stderr.match(/<unfinished>/g)).toHaveLength(1);
});

it.for([
  { flags: [], kinds: ['alloc', 'copy', 'fill', 'free', 'hip', 'kernel', 'mark', 'range', 'roctx'] },
  { flags: ['--hip-trace'], kinds: ['hip'] },
  { flags: ['--hsa-trace', '--kernel-trace'], kinds: ['hsa', 'kernel'] },
  { flags: ['--memory-copy-trace', '--marker-trace'], kinds: ['copy', 'fill', 'mark', 'range', 'roctx'] },
])("takes rocprofv3's flags $flags", async ({ flags, kinds }) => {
  const { trace } = await traced([await deviceProgram(), 'basic'], flags);
  const found = [...trace].map((event) => (event.kind === 'call' ? event.domain : event.kind));
  expect([...new Set(found)].sort()).toEqual(kinds);
});

it('means by a group the same in the program as in the reader', async () => {
  const program = [await deviceProgram(), 'basic'];
  // What HIP waits on, and what it has destroyed by the exit, depend on timing.
  const patterns = '@hsa-core,!hsa_signal_*,!hsa_queue_*,!hsa_*_destroy,@hip-compiler,@fill';
  const [all, some] = [await traced(program, ['-s']), await traced(program, ['-e', patterns])];
  const functions = (all.trace as SavedTrace).sources[0]?.table?.functions.filter((each) => !!each) ?? [];
  const chosen = select(patterns, functions);
  const symbolsIn = ({ trace }: typeof all): Set<string> =>
    new Set([...trace.calls()].map(({ symbol }) => symbol));
  expect(symbolsIn(some)).toEqual(new Set([...symbolsIn(all)].filter((symbol) => chosen.has(symbol))));
  expect(symbolsIn(some)).toContain('hsa_init');
});
