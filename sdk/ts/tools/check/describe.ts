// A finding as plain data, which both the text and the JSON are made from.
import { counted } from '../../base/counted.js';
import { formatAddress } from '../../api/storage.js';
import type { CallStack, Dimensions, Instruction } from '../../core.js';
import type { Access, Entry, Kind, Occurrence } from './findings.js';
import type { Block } from './memory/memory-map.js';
import { distanceFrom, holds } from './memory/placement.js';

export interface Place {
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  /** `offset` counts from the kernel's entry. */
  readonly instruction: { readonly offset: number; readonly text: string };
}

export interface Frame {
  readonly function?: string | undefined;
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  readonly module: string;
  readonly offset: string;
  /** As the report prints it. */
  readonly text: string;
}

export interface Finding extends Partial<Place> {
  readonly kind: Kind;
  readonly message: string;
  readonly count: number;
  readonly pid: number;
  readonly rank?: number | undefined;
  readonly kernel?: string | undefined;
  /** The HIP function that launched, copied, filled or freed. */
  readonly function?: string | undefined;
  readonly block?: Dimensions;
  readonly thread?: Dimensions;
  readonly access?: Pick<Access, 'kind' | 'space'> & { readonly address: string; readonly bytes: number };
  /** The other side of a race. */
  readonly other?: Place | undefined;
  readonly allocation?: {
    readonly address: string;
    readonly size: number;
    readonly kind: Block['kind'];
    readonly name?: string | undefined;
    /** Where the access starts, from the allocation's start, and how far outside that is. */
    readonly offset?: number;
    readonly distance?: number;
  };
  /** `fieldOffset` is there if the pointer lies within a struct. */
  readonly argument?: { readonly index: number; readonly name?: string; readonly fieldOffset?: number };
  readonly stacks: Partial<Record<'launch' | 'call' | 'allocation' | 'free', readonly Frame[]>>;
}

const bytesText = (count: bigint | number): string => counted(Number(count), 'byte');

function blockText({ address, end, kind, name }: Block, isFreed: boolean): string {
  const size = bytesText(end - address);
  if (kind === 'declared')
    return `the ${isFreed ? 'removed ' : ''}buffer ${name ? `"${name}" ` : ''}of ${size}`;
  return `${isFreed ? 'a freed' : 'an'} allocation of ${size} of ${kind} memory`;
}

function whereText(
  { address, bytes, space }: Access,
  { block, limit, kind }: Occurrence,
  isFreed: boolean,
): string {
  if (space !== 'memory') {
    const whole = limit === undefined ? '' : `, which has ${bytesText(limit)}`;
    return `at offset ${BigInt.asIntN(32, address)} of the ${space === 'LDS' ? "block's" : "thread's"} ${space}${whole}`;
  }
  if (!block) return `at ${formatAddress(address)}, which is in no allocation and near none`;
  const text = blockText(block, isFreed);
  if (address < block.address) return `that starts ${bytesText(block.address - address)} before ${text}`;
  if (address === block.end) return `just past the end of ${text}`;
  if (!holds(block, address)) return `that starts ${bytesText(address - block.end)} past the end of ${text}`;
  const beyond = kind === 'out-of-bounds' ? address + bytes - block.end : 0n;
  return `at offset ${address - block.address} of ${text}${beyond > 0n ? `, which reaches ${bytesText(beyond)} past its end` : ''}`;
}

function messageOf({ first, count, bytes, isFreed }: Entry): string {
  const { kind, access, block, address = 0n } = first;
  if (kind === 'divergent-barrier') return 'only a part of a block reached a barrier';
  if (kind === 'leak')
    return `${bytesText(bytes)} of ${block?.kind} memory in ${counted(count, 'allocation')}, never freed`;
  if (!access) {
    if (!block) return `a free of ${formatAddress(address)}, which is in no allocation`;
    const text = blockText(block, isFreed);
    return kind === 'double-free'
      ? `a second free of ${blockText(block, false)}`
      : `a free at offset ${address - block.address} of ${text}`;
  }
  const what = access.kind === 'atomic' ? 'an atomic operation on' : `a ${access.kind} of`;
  const text = `${what} ${bytesText(access.bytes)} ${whereText(access, first, isFreed)}`;
  if (kind === 'misaligned-atomic') return `${text}; its address is no multiple of ${access.bytes}`;
  if (kind === 'uninitialized') return `${text}, where nothing has been written`;
  return kind === 'race' ? `${text}, which another wave also reaches, with no barrier between` : text;
}

function placeOf({ file, line, offset, text }: Instruction): Place {
  return { file, line, instruction: { offset, text } };
}

function framesOf(stack: CallStack | undefined): Frame[] | undefined {
  return stack?.frames.map((frame) => {
    const { function: name, file, line, module, offset } = frame;
    return { function: name, file, line, module, offset: formatAddress(offset), text: frame.toString() };
  });
}

export function describe(entry: Entry): Finding {
  const { kind, process, kernel, instruction, otherInstruction, position, access, block, pointer, stack } =
    entry.first;
  const address = access?.address ?? entry.first.address;
  return {
    kind,
    message: messageOf(entry),
    count: entry.count,
    pid: process.pid,
    rank: process.rank,
    kernel: kernel?.name,
    function: entry.first.function,
    ...(instruction && placeOf(instruction)),
    ...position,
    access: access && { ...access, address: formatAddress(access.address), bytes: Number(access.bytes) },
    other: otherInstruction && placeOf(otherInstruction),
    allocation: block && {
      address: formatAddress(block.address),
      size: Number(block.end - block.address),
      kind: block.kind,
      name: block.name,
      ...(address !== undefined && {
        offset: Number(address - block.address),
        distance: Number(distanceFrom(block, address)),
      }),
    },
    argument: pointer && {
      index: pointer.argument,
      ...(pointer.name && { name: pointer.name }),
      ...(pointer.isGuess && { fieldOffset: pointer.fieldOffset }),
    },
    stacks: {
      [kernel ? 'launch' : 'call']: framesOf(stack),
      allocation: framesOf(block?.stack),
      free: entry.isFreed ? framesOf(block?.freed?.stack) : undefined,
    },
  };
}
