// A live launch, in the terms of a recording.
import {
  deviceMemory,
  type KernelArgument,
  type KernelParameter,
  type KernelSignature,
  type Launch as LiveLaunch,
} from '../../core.js';
import type { Argument, Draft, Launch, Pointee, Reach } from '../../formats/recording/model.js';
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

/** The memory that a kernel is given, each with its `reach` if no pointer leads into it. */
type GivenMemory = Map<KnownAllocation, Reach | undefined>;

/** A kernel may index across the gaps between the mapped parts of a reservation. */
function addOtherMappedParts(launch: LiveLaunch, session: Session, given: GivenMemory): void {
  const seen = new Set<bigint>();
  for (const { allocation, address, argument, fieldOffset: field } of launch.pointers) {
    const reservation =
      address && (allocation?.kind ?? 'mapped') === 'mapped' && deviceMemory.reservationAt(address);
    if (!reservation || seen.has(reservation.address)) continue;
    seen.add(reservation.address);
    for (const part of deviceMemory.mappedIn(reservation)) {
      const known = session.allocation(launch, part);
      if (!given.has(known)) given.set(known, { argument, field, distance: Number(part.address - address) });
    }
  }
}

export function describeLaunch(
  launch: LiveLaunch,
  session: Session,
): { draft: Draft<Launch>; allocations: GivenMemory } {
  const allocations = new Map<KnownAllocation, Reach | undefined>();
  const pointees = launch.kernel.parameters.map((): Pointee[] => []);
  for (const { allocation, address, argument, fieldOffset } of launch.pointers) {
    // A pointer may lead just past the end of its allocation.
    const home = allocation ?? (address ? deviceMemory.allocationAt(address - 1n) : undefined);
    if (!home) continue;
    const known = session.allocation(launch, home);
    allocations.set(known, undefined);
    pointees[argument]?.push({
      field: fieldOffset,
      allocation: known.id,
      offset: Number(address - known.address),
    });
  }
  addOtherMappedParts(launch, session, allocations);
  const args = launch.kernel.parameters.map((parameter, index): Argument => {
    const { type, typeName, element, isConst } = parameter;
    return {
      type: typeName || undefined,
      isPointer: type === 'pointer',
      element: type === 'pointer' || type === 'bytes' ? element : type,
      isConst: isConst || undefined,
      bytes: bytesOf(launch.args[index], parameter).toString('hex'),
      pointees: pointees[index] ?? [],
    };
  });
  const { grid, block } = launch;
  const draft: Draft<Launch> = {
    kind: 'launch',
    ...session.numbersOf(launch),
    name: shortName(launch.kernel),
    device: launch.device,
    grid: [grid.x, grid.y, grid.z],
    block: [block.x, block.y, block.z],
    sharedBytes: launch.dynamicLds,
    inGraph: launch.inGraph || undefined,
    args,
  };
  return { draft, allocations };
}
