// The kernels, stacks and faults that a file defines. Whatever it holds, what is given here has its stated type.
import { statSync } from 'node:fs';

import { type CallStack, Frame, stackOf } from '../../api/call-stack.js';
import { MEMORY_KINDS, VALUE_TYPES } from '../../api/enums.js';
import { type PlacedParameter, sizeOfType } from '../../api/passed-arguments.js';
import { entryOf } from '../../base/group.js';
import { STACK } from './record-layout.js';
import type { TracedFault } from './types.js';

/** By the bits of HSA's mask. */
const FAULT_REASONS = [
  'page not present',
  'write to a read-only page',
  'page not executable',
  'host access only',
  'ECC error',
  'imprecise address',
  'ECC error in SRAM',
];

type Fields = Readonly<Record<string, unknown>>;

export interface DefinedKernel {
  readonly id: number;
  /** The id of its name. */
  readonly name: number;
  readonly parameters: readonly PlacedParameter[];
}

function count(value: unknown): number {
  if (!Number.isSafeInteger(value) || (value as number) < 0) throw new RangeError('not a count');
  return value as number;
}

/** These throw for a record that is damaged. */
export function readKernel(payload: Buffer): DefinedKernel {
  const { id, name, parameters } = JSON.parse(payload.toString()) as Fields;
  const read = (stored: Fields): PlacedParameter => {
    const [type = 'bytes', size] = [VALUE_TYPES[count(stored.type)], count(stored.size)];
    const names = { name: String(stored.name), typeName: String(stored.typeName) };
    return { ...names, type: sizeOfType(type) === size ? type : 'bytes', offset: count(stored.offset), size };
  };
  return { id: count(id), name: count(name), parameters: (parameters as Fields[]).map(read) };
}

export function readFault(payload: Buffer): Omit<TracedFault, 'process'> {
  const { address, device, reasons, nearest } = JSON.parse(payload.toString()) as Fields;
  const allocation = nearest as Fields | undefined;
  return {
    address: BigInt(address as string),
    device: Number(device),
    reasons: FAULT_REASONS.filter((_, bit) => (count(reasons) >> bit) & 1),
    nearest: allocation && {
      address: BigInt(allocation.address as string),
      size: BigInt(allocation.size as string),
      memoryKind: MEMORY_KINDS[count(allocation.memory)] ?? 'unknown',
      freed: allocation.freed === true,
    },
  };
}

/** Lines are looked up on the machine that reads the trace, so only in a file that is still the one that ran. */
function isUnchanged(module: string, seconds: bigint): boolean {
  try {
    const status = statSync(module, { bigint: true });
    return status.isFile() && status.mtimeMs / 1000n === seconds;
  } catch {
    return false;
  }
}

/** `known` has the frames of the file's earlier stacks. */
export function readStack(
  payload: Buffer,
  nameOf: (id: number) => string,
  known: Map<bigint, Frame>,
): CallStack {
  const frames = [];
  for (let at: number = STACK.frames; at < payload.length; at += STACK.frameBytes) {
    const address = payload.readBigUInt64LE(at);
    const read = (): Frame => {
      const [module = '', name = ''] = [STACK.module, STACK.function].map((field) =>
        nameOf(payload.readUInt32LE(at + field)),
      );
      const hasLines = isUnchanged(module, payload.readBigInt64LE(at + STACK.moduleTime));
      return new Frame(address, module, payload.readBigUInt64LE(at + STACK.offset), name, hasLines);
    };
    frames.push(entryOf(known, address, read));
  }
  return stackOf(frames);
}
