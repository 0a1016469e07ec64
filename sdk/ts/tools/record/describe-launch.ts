// A live launch, in the terms of a recording.
import {
  declaredBuffers,
  deviceMemory,
  type KernelArgument,
  type KernelParameter,
  type KernelSignature,
  type Launch as LiveLaunch,
} from '../../core.js';
import { entryOf } from '../../base/group.js';
import type {
  Argument,
  Dimensions,
  Draft,
  Launch,
  NamedBuffer,
  Pointee,
  Reach,
} from '../../formats/recording/model.js';
import type { KnownAllocation, Session } from './session.js';

/** With its scope and template arguments, but neither its result nor its parameters. */
function shortName({ name, plainName }: Pick<KernelSignature, 'name' | 'plainName'>): string {
  if (!name.endsWith(')')) return name;
  let [end, depth] = [name.length, 0];
  do {
    end--;
    depth += Number(name[end] === ')') - Number(name[end] === '(');
  } while (depth > 0 && end > 0);
  return name.slice(0, end).replace(/^void /, '') || plainName;
}

function bytesOf(value: KernelArgument, { type, size }: KernelParameter): Buffer {
  if (value === undefined) return Buffer.alloc(0);
  if (Buffer.isBuffer(value)) return value;
  const bytes = Buffer.alloc(8);
  if (type === 'float32') bytes.writeFloatLE(Number(value));
  else if (type === 'float64') bytes.writeDoubleLE(Number(value));
  else bytes.writeBigUInt64LE(BigInt.asUintN(64, typeof value === 'object' ? value.address : BigInt(value)));
  return bytes.subarray(0, size);
}

/** An allocation that a kernel is given. */
export interface Given {
  readonly known: KnownAllocation;
  /** If no pointer leads into it. */
  readonly reach?: Reach;
  /** The offsets that its pointers lead to. */
  readonly pointers: number[];
  readonly buffers: NamedBuffer[];
}

/** Its `kernel` and `untracked` are left for the caller. */
type LaunchDraft = Draft<Launch> & { kernel?: number; untracked?: string };

type GivenMemory = Map<KnownAllocation, Given>;

/** The latest declared first, from the start of their allocation. */
export function declaredIn({ address, size }: KnownAllocation, start: number, end: number): NamedBuffer[] {
  return declaredBuffers.within(address + BigInt(start), end - start).map((buffer) => {
    const offset = Math.max(0, Number(buffer.address - address));
    const bufferEnd = Math.min(size, Number(buffer.address + buffer.size - address));
    return { offset, size: bufferEnd - offset, name: buffer.name, element: buffer.element };
  });
}

/** A kernel may index across the gaps between the mapped parts of a reservation. */
function addOtherMappedParts(
  launch: LiveLaunch,
  pointers: LiveLaunch['pointers'],
  session: Session,
  given: GivenMemory,
): void {
  const seen = new Set<bigint>();
  for (const { allocation, address, argument, fieldOffset: field } of pointers) {
    const reservation =
      address && (allocation?.kind ?? 'mapped') === 'mapped' && deviceMemory.reservationAt(address);
    if (!reservation || seen.has(reservation.address)) continue;
    seen.add(reservation.address);
    for (const part of deviceMemory.mappedIn(reservation)) {
      const known = session.allocation(launch, part);
      const reach = { argument, field, distance: Number(part.address - address) };
      entryOf(given, known, () => ({ known, reach, pointers: [], buffers: [] }));
    }
  }
}

export function describeLaunch(launch: LiveLaunch, session: Session): { draft: LaunchDraft; given: Given[] } {
  const allocations: GivenMemory = new Map();
  const { pointers } = launch;
  const pointees = launch.kernel.parameters.map((): Pointee[] => []);
  for (const { allocation, address, argument, fieldOffset } of pointers) {
    // A pointer may lead just past the end of its allocation.
    const home = allocation ?? (address ? deviceMemory.allocationAt(address - 1n) : undefined);
    if (!home) continue;
    const known = session.allocation(launch, home);
    const offset = Number(address - known.address);
    const given = entryOf(allocations, known, () => ({ known, pointers: [], buffers: [] }));
    given.pointers.push(offset);
    given.buffers.push(...declaredIn(known, offset, offset + 1));
    pointees[argument]?.push({ field: fieldOffset, allocation: known.id, offset });
  }
  addOtherMappedParts(launch, pointers, session, allocations);
  const args = launch.kernel.parameters.map((parameter, index): Argument => {
    const { name, type, typeName, element, isConst } = parameter;
    return {
      name: name || undefined,
      type: typeName || undefined,
      isPointer: type === 'pointer',
      element: type === 'pointer' || type === 'bytes' ? element : type,
      isConst: isConst || undefined,
      bytes: bytesOf(launch.args[index], parameter).toString('hex'),
      pointees: pointees[index] ?? [],
    };
  });
  const [grid, block, threads] = [launch.grid, launch.block, launch.threads].map(
    ({ x, y, z }): Dimensions => [x, y, z],
  ) as [Dimensions, Dimensions, Dimensions];
  const isPartial = threads.some((count, axis) => count !== (grid[axis] as number) * (block[axis] as number));
  const { process, thread, stream } = session.numbersOf(launch);
  const draft: LaunchDraft = {
    kind: 'launch',
    process,
    thread,
    stream,
    name: shortName(launch.kernel),
    device: launch.device,
    grid,
    block,
    threads: isPartial ? threads : undefined,
    isCooperative: launch.cooperative || undefined,
    sharedBytes: launch.dynamicLds,
    inGraph: launch.inGraph || undefined,
    args,
    kernel: undefined,
    untracked: undefined,
  };
  return { draft, given: [...allocations.values()] };
}
