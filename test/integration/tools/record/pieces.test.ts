// Memory that hipMemMap has put together from pieces.
import { beforeEach, expect, it } from 'vitest';

import { compile, skipBefore } from '../../../support/index.js';
import { runTools, script } from '../../gpu/events/harness.js';
import { diff, MATCH, recorded } from './recordings.js';

const PIECE = 64 * 1024;
const INTS = PIECE / 4;
let program: string;

beforeEach(async (context) => {
  skipBefore(context, '7.0', 'HIP cannot map virtual memory, or crashes at exit if some is still mapped');
  program = await compile('tools/record/pieces.hip');
});

it.for([
  ['adjacent', INTS + 3],
  ['changing', 2 * INTS + 5],
  ['sparse', 3 * INTS + 1],
  ['backwards', -3 * INTS],
] as const)('diff finds what a kernel wrote in another piece: %s', async ([name, index]) => {
  const [one, other] = [await recorded([program, name, '1']), await recorded([program, name, '2'])];
  const { status, stdout } = await diff(one, other);
  expect(stdout).toContain(`(put): 1 int32 value differs (first: idx ${index}: 1 vs 2)`);
  expect(status).toBe(1);
  if (name === 'changing') expect(await diff(one, await recorded([program, name, '1']))).toMatchObject(MATCH);
});

it('diff tells stored pointers apart by their place in the reservation', async () => {
  const record = (number: string): Promise<string> => recorded([program, 'stored-pointer', number]);
  const one = await record('1');
  expect(await diff(one, await record('1'))).toMatchObject(MATCH);
  expect((await diff(one, await record('2'))).stdout).toMatch(/Arg 0: \d+ post-exec diff/);
});

it('shows hooks the pieces that are side by side and accessible as one allocation', async () => {
  const tool = script(`
    const inPieces = ({ address, size }, start) => [(address - start) / ${PIECE}n, size / ${PIECE}n];
    onFree(({ allocation }) => note(['free', allocation.size]));
    onLaunch((launch) => {
      const reservation = deviceMemory.reservationAt(launch.args[0]);
      const { address } = reservation;
      note([launch.args[0].allocation, ...deviceMemory.mappedIn(reservation)].map((each) => inPieces(each, address)).join(' '));
      if (launch.index !== 1) return;
      launch.before(() => {
        deviceMemory.write(address + ${PIECE - 4}n, Int32Array.of(7, 8));
        note(deviceMemory.readArray(Int32Array, address + ${PIECE - 8}n, 4));
        note([3, 4].map((piece) => attempt(() => deviceMemory.read(address + BigInt(piece * ${PIECE}), 4))));
        note(deviceMemory.allocationAt(address + ${4 * PIECE}n) ?? 'none');
      });
      launch.snapshot(({ buffers: [{ before, after }] }) => note([before, after].map((copy) => copy.read(Int32Array, 1, ${2 * INTS})[0])));
    });`);
  expect((await runTools(tool, [program, 'changing'])).notes).toEqual([
    '0,1 0,1',
    '0,3 0,3',
    [0, 7, 8, 0],
    [expect.stringContaining('mapped with that access'), expect.stringContaining('nothing is allocated')],
    'none',
    [0, 1],
    ['free', PIECE],
    '0,1 0,1 2,1',
    ['free', PIECE],
    '1,3 1,3',
  ]);
});
