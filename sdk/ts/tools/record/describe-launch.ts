// A live launch, in the terms of a recording.
import type { KernelArgument, KernelParameter, KernelSignature, Launch as LiveLaunch } from '../../core.js';
import type { Argument, Draft, Launch, Pointee } from '../../formats/recording/model.js';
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

export function describeLaunch(
  launch: LiveLaunch,
  session: Session,
): { draft: Draft<Launch>; allocations: KnownAllocation[] } {
  const allocations = new Set<KnownAllocation>();
  const pointees = launch.kernel.parameters.map((): Pointee[] => []);
  for (const { allocation, address, argument, fieldOffset } of launch.pointers) {
    const known = allocation
      ? session.allocation(launch, allocation)
      : session.allocationEndingAt(launch, address);
    if (!known) continue;
    allocations.add(known);
    pointees[argument]?.push({
      field: fieldOffset,
      allocation: known.id,
      offset: Number(address - known.address),
    });
  }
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
  return { draft, allocations: [...allocations] };
}
