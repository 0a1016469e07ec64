// The memory behind a recorded call's pointers, as runtime/hooks/call/captures.h writes it.
import { textIn } from './records.js';
import type { Capture, FunctionSchema } from './schema.js';
import { bytesOf, formatAddress, type Memory } from './storage.js';

export const NOT_CAPTURED = 0xffffffff;

export interface CapturedBlock {
  readonly address: bigint;
  readonly bytes: Uint8Array;
}

/**
 * Reads the captures of the given moments, which follow each other in `view` from `at`. The call's arguments
 * lie at `argsAt`. What was not captured is left out.
 */
export function readCaptures(
  schema: FunctionSchema,
  view: DataView,
  argsAt: number,
  at: number,
  moments: readonly Capture['when'][] = ['before', 'after'],
): CapturedBlock[] {
  const blocks: CapturedBlock[] = [];
  let position = at;
  for (const capture of moments.flatMap((when) => schema.captures.filter((each) => each.when === when))) {
    const length = view.getUint32(position, true);
    position += 4;
    if (length === NOT_CAPTURED) continue;
    const address = view.getBigUint64(argsAt + (schema.args.fields[capture.argument]?.offset ?? 0), true);
    blocks.push({ address, bytes: bytesOf(view, position, length) });
    position += Math.ceil(length / 4) * 4;
  }
  return blocks;
}

/** Answers from the captures alone, which it reads only when a pointer is followed. */
export class CapturedMemory implements Memory {
  private blocks?: readonly CapturedBlock[];

  constructor(private readonly readBlocks: () => readonly CapturedBlock[]) {}

  checkValid(): void {
    // A copy stays valid.
  }

  read(address: bigint, into: Uint8Array): void {
    into.set(this.from(address, into.length).subarray(0, into.length));
  }

  readText(address: bigint): string {
    return textIn(this.from(address, 0));
  }

  write(): never {
    throw new TypeError('a recorded call cannot be changed');
  }

  lend(): never {
    return this.write();
  }

  private from(address: bigint, length: number): Uint8Array {
    this.blocks ??= this.readBlocks();
    const holds = ({ address: start, bytes }: CapturedBlock): boolean =>
      address >= start && address + BigInt(length) <= start + BigInt(bytes.length);
    const block =
      this.blocks.find((each) => each.address === address && holds(each)) ?? this.blocks.find(holds);
    if (block) return block.bytes.subarray(Number(address - block.address));
    throw new RangeError(
      `the memory at ${formatAddress(address)} was not recorded: a call's record holds what its arguments ` +
        'point to directly, and outputs only if it succeeded',
    );
  }
}
