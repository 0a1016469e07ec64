// Describes each operation of every_memory_function.c, and says if HIP wrote other bytes than those described.
import { randomBytes } from 'node:crypto';

import {
  type Copy,
  deviceMemory,
  type Fill,
  onAlloc,
  onCopy,
  onFill,
  onFree,
  type Operation,
  type Region,
} from 'hipx';

const NAMES_BY_SIZE: Record<string, string> = {
  600: 'symbol',
  4000: 'arrayIn',
  6000: 'arrayOut',
  8001: 'deviceIn',
  8002: 'deviceOut',
  8003: 'hostIn',
  8004: 'hostOut',
};
const PER_THREAD_STREAM = 2n;
const SKIPPED = new RegExp(process.env.SKIPPED ?? '');

const hex = (address: bigint): string => `0x${address.toString(16)}`;

function say({ stream }: Operation, text: string): void {
  console.log(stream > PER_THREAD_STREAM ? `${text} on a stream` : text);
}

function regionText(
  { allocation, offset, pitch, slicePitch }: Region,
  { height, depth }: Copy | Fill,
): string {
  if (!allocation) return 'unknown memory';
  const steps = [height > 1n && pitch, depth > 1n && slicePitch].filter(Boolean);
  return [`${NAMES_BY_SIZE[String(allocation.size)]}${offset ? `+${offset}` : ''}`, ...steps].join('/');
}

function describe(transfer: Copy | Fill, source: string): void {
  const { dst, width, height, depth, isAsync } = transfer;
  const shape = [width, height, depth].join('x');
  say(transfer, `${source} to ${regionText(dst, transfer)} ${shape}${isAsync ? ' async' : ''}`);
}

/** Fills the region's whole allocation with noise, and returns that. */
function scramble({ allocation }: Region): Buffer {
  const noise = randomBytes(Number(allocation?.size));
  deviceMemory.write(allocation?.address ?? 0n, noise);
  return noise;
}

function rowsOf(all: Buffer, { offset, pitch, slicePitch }: Region, transfer: Copy | Fill): Buffer[] {
  return Array.from({ length: Number(transfer.height * transfer.depth) }, (_, index) => {
    const [z, y] = [BigInt(index) / transfer.height, BigInt(index) % transfer.height];
    const start = offset + z * slicePitch + y * pitch;
    return all.subarray(Number(start), Number(start + transfer.width));
  });
}

/** `sources` gives what each row should be filled with. */
function checkEffect(transfer: Copy | Fill, sources: () => Buffer[]): void {
  let expected: Buffer;
  transfer.before(() => {
    const rows = sources();
    expected = scramble(transfer.dst);
    rowsOf(expected, transfer.dst, transfer).forEach((row, index) =>
      row.fill(rows[index % rows.length] ?? 0),
    );
  });
  transfer.after(() => {
    const written = deviceMemory.read(transfer.dst.allocation?.address ?? 0n, expected.length);
    if (!written.equals(expected)) console.log('other bytes');
  });
}

onCopy((copy) => {
  describe(copy, regionText(copy.src, copy));
  // Such a copy takes image instructions, which the virtual GPU lacks.
  if ([copy.src, copy.dst].some(({ allocation }) => allocation?.kind === 'array')) copy.skip();
  else checkEffect(copy, () => rowsOf(scramble(copy.src), copy.src, copy));
});

onFill((fill) => {
  const value = Buffer.alloc(fill.valueSize);
  value.writeUIntLE(fill.value, 0, fill.valueSize);
  describe(fill, value.toString('hex'));
  checkEffect(fill, () => [value]);
});

// Registered before the hook that skips, it takes the handle that the program has put in place for the new one.
onAlloc((made) => {
  say(made, `made ${made.kind} ${made.size} at ${hex(made.address)}`);
});

onAlloc({ before: true }, (request) => {
  say(request, `ask ${request.kind} ${request.size}`);
  if (SKIPPED.test(request.function)) request.skip();
});

onFree((free) => {
  const { allocation, address } = free;
  say(free, `free ${allocation ? `${allocation.kind} ${allocation.size} ` : ''}at ${hex(address)}`);
  if (SKIPPED.test(free.function)) free.skip();
});
