// The kernels of launches with their arguments, and what a trace says after a fault or a hang.
import { expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import { compile, hipx, hipxCommand, hipxOnGpu, onGpu, start, succeeded } from '../../support/index.js';
import { newFolder, traced } from './programs.js';

const program = (): Promise<string> => compile('trace/trouble.hip', { flags: ['-g'] });
const addressesIn = (stdout: string): string[] => stdout.trim().split(' ');

it.for([[[]], [['-e', '@hip']]])(
  'gives a launch its kernel and typed arguments, with %j',
  async ([flags]) => {
    const { trace, folder, stdout } = await traced([await program(), 'arguments'], flags);
    const [data = ''] = addressesIn(stdout);
    const launches = [...trace.calls()].filter(({ meaning }) => meaning === 'launch');
    const span = new Uint8Array(BigUint64Array.of(BigInt(data), 17n).buffer);
    expect(launches.map(({ kernel, failed }) => [kernel?.args.map(({ value }) => value), failed])).toEqual([
      [[BigInt(data)], false],
      [[0n, Math.fround(0.1), true, -3, 2n ** 64n - 1n, 2.5, 1.5, span], false],
      [[BigInt(data), 1n], true],
      [[BigInt(data), 2n], false],
      [undefined, false],
    ]);
    const shown = succeeded(await hipx(['show', folder])).stdout;
    expect(shown.replace('_Float16', 'half')).toContain(
      'hipLaunchKernel(kernel=mixed<float>(float const* NULL, float 0.1, bool true, short -3, ' +
        `unsigned long 18446744073709551615, double 2.5, half 1.5, Span {${data} 0x11}), function_address=`,
    );
    if (flags?.length === 0)
      expect(shown).toMatch(new RegExp(`kernel store\\(int\\*, long\\) .* args=\\(${data}, 2\\) <`));
    expect(trace.unfinishedKernels()).toEqual([]);
  },
);

it('keeps arguments that are too many for the usual room', async () => {
  const { trace } = await traced([await program(), 'large']);
  const bytes = new Uint8Array(Int32Array.from({ length: 500 }, (_, index) => index).buffer);
  const launch = [...trace.calls()].findLast(({ kernel }) => kernel);
  for (const args of [launch?.kernel?.args, [...trace.activity()].at(-1)?.args])
    expect(args?.map(({ value }) => value)).toEqual([bytes, 7]);
});

it('names the kernel, its launch and the nearest allocation after a fault, in trace, show and stats', async () => {
  const folder = newFolder();
  const ran = await hipxOnGpu(['trace', '--stacks', '-o', folder], [await program(), 'overrun']);
  const [data = ''] = addressesIn(ran.stdout);
  const report = new RegExp(
    `GPU 0 had a memory fault at 0x${(BigInt(data) + (4n << 20n) + 12n).toString(16)} \\(page not present\\) in process .*\\n` +
      ` +That is 12 bytes past the end of the nearest allocation: 4194304 bytes of device memory at ${data}.\\n` +
      `1 kernel had not ended:\\n +kernel store\\(int\\*, long\\) .*args=\\(${data}, 1048579\\) <first in queue .*\\n` +
      ` +launched by hipLaunchKernel\\(kernel=store\\(int\\* ${data}, long 1048579\\).*\\n( +at .*\\n)*? +at main `,
  );
  expect(ran.status).not.toBe(0);
  expect(ran.stderr).toMatch(report);
  for (const verb of ['show', 'stats']) expect((await hipx([verb, folder])).stdout).toMatch(report);
  expect(JSON.parse((await hipx(['stats', '--json', folder])).stdout)).toMatchObject({
    faults: [{ device: 0, nearest: { address: data, size: 4 << 20, freed: false } }],
    unfinishedKernels: [
      { name: 'store(int*, long)', call: 'hipLaunchKernel', arguments: `int* ${data}, long 1048579` },
    ],
  });
});

it('says so in its lines if the memory had been freed, and names a kernel that traps', async () => {
  const { stdout, stderr } = await hipxOnGpu(['trace'], [await program(), 'freed']);
  expect(stderr).toContain(
    `20 bytes into an allocation that had been freed: 4194304 bytes of device memory at ${addressesIn(stdout)[1]}`,
  );
  expect(stderr).toMatch(/1 kernel had not ended:\n +kernel store/);
  const trapped = await hipxOnGpu(['trace', '--kernel-trace'], [await program(), 'trap']);
  expect(trapped.stderr).toMatch(
    /1 kernel had not ended:\n +kernel trap.*\n +launched by a call of thread \d+ that is not in the trace/,
  );
});

it('names the kernels of a hang while it lasts, and after a kill', async () => {
  const folder = newFolder();
  const live = start(hipxCommand, onGpu(['trace'], [await program(), 'hang']));
  const saved = start(hipxCommand, onGpu(['trace', '--stacks', '-o', folder], [await program(), 'hang']));
  await live.waitFor(
    /1 kernel had not ended after some seconds:\n +kernel spin.*\n +launched by hipLaunchKernel\(kernel=spin/,
  );
  live.child.kill('SIGINT');
  const names = (): unknown[] =>
    openTrace(folder)
      .unfinishedKernels()
      .map(({ kernel, isFirst }) => [kernel.name, isFirst]);
  const expected = [
    ['spin(int volatile*)', true],
    ['fine(int*)', false],
  ];
  await expect.poll(names, { timeout: 30_000 }).toEqual(expected);
  process.kill(openTrace(folder).processes[0]?.pid ?? NaN, 'SIGKILL');
  for (const { finished } of [live, saved])
    expect((await finished).stderr).toContain('2 kernels had not ended:');
  expect(names()).toEqual(expected);
  expect((await hipx(['show', folder])).stdout).toMatch(/hipDeviceSynchronize\(\) <unfinished>\n +at main /);
});
