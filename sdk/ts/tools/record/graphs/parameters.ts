// What a copy or fill node does, from the parameters that it was given. HIP gives back only some of them.
import { type Copy, deviceMemory, type Fill, hip, type Region } from '../../../core.js';
import type { HIP_MEMCPY3D, hipMemcpy3DParms, hipMemsetParams } from '../../../index.js';
import type { Dimensions } from '../../../formats/recording/model.js';
import { extentOf, patternOf } from '../transfers.js';
import { nameIn } from './queries.js';

export interface End extends Pick<Region, 'address' | 'pitch' | 'slicePitch'> {
  readonly isOnHost: boolean;
}

/** A copy has `src`, and a fill `pattern`. */
export interface NodeTransfer {
  readonly extent: Dimensions;
  readonly dst: End;
  readonly src?: End;
  readonly pattern?: string;
}

type Count = number | bigint;

function endAt(address: bigint, pitch = 0n, slicePitch = 0n): End {
  const kind = deviceMemory.allocationAt(address)?.kind;
  return { address, pitch, slicePitch, isOnHost: !kind || kind === 'pinned' || kind === 'registered' };
}

/** A pitch or a number of rows that is 0 is that of the copy itself. */
function endWithin(
  start: bigint,
  [x, y, z]: readonly [Count, Count, Count],
  layout: readonly [pitch: Count, rows: Count],
  extent: Dimensions,
): End {
  const pitch = BigInt(layout[0] || extent[0]);
  const slicePitch = pitch * BigInt(layout[1] || extent[1]);
  return endAt(start && start + BigInt(x) + BigInt(y) * pitch + BigInt(z) * slicePitch, pitch, slicePitch);
}

/** An array has no address, and where in it a node works is not told. */
function copyBetween(dst: End, src: End, extent: Dimensions): NodeTransfer | undefined {
  return dst.address !== 0n && src.address !== 0n ? { extent, dst, src } : undefined;
}

export function describeCaptured(transfer: Copy | Fill): NodeTransfer | undefined {
  const endOf = ({ address, pitch, slicePitch }: Region): End => endAt(address, pitch, slicePitch);
  const [extent, dst] = [extentOf(transfer), endOf(transfer.dst)];
  if ('src' in transfer) return copyBetween(dst, endOf(transfer.src), extent);
  return { extent, dst, pattern: patternOf(transfer.value, transfer.valueSize) };
}

export function describeFill(fill: Readonly<hipMemsetParams>): NodeTransfer {
  const { dst, elementSize, width, height, pitch, value } = fill;
  const extent = [Number(width) * elementSize, Number(height), 1] as const;
  return { extent, dst: endAt(dst, pitch), pattern: patternOf(value, elementSize) };
}

export function describeCopy(copy: hipMemcpy3DParms): NodeTransfer | undefined {
  const extent = [Number(copy.extent.width), Number(copy.extent.height), Number(copy.extent.depth)] as const;
  const endOf = (end: 'dst' | 'src'): End => {
    const [{ ptr, pitch, ysize }, { x, y, z }] = [copy[`${end}Ptr`], copy[`${end}Pos`]];
    return endWithin(ptr, [x, y, z], [pitch, ysize], extent);
  };
  return copyBetween(endOf('dst'), endOf('src'), extent);
}

export function describeDriverCopy(copy: HIP_MEMCPY3D): NodeTransfer | undefined {
  const extent = [Number(copy.WidthInBytes), Number(copy.Height), Number(copy.Depth)] as const;
  const endOf = (end: 'dst' | 'src'): End => {
    const type = nameIn('hipMemoryType', copy[`${end}MemoryType`]);
    const start = type.endsWith('Array')
      ? 0n
      : copy[type.endsWith('Host') ? (`${end}Host` as const) : (`${end}Device` as const)];
    const position = [copy[`${end}XInBytes`], copy[`${end}Y`], copy[`${end}Z`]] as const;
    return endWithin(start, position, [copy[`${end}Pitch`], copy[`${end}Height`]], extent);
  };
  return copyBetween(endOf('dst'), endOf('src'), extent);
}

/** `form` ends the function's name. Only the forms for a symbol have an offset. */
export function describeRowCopy(form: string, values: readonly bigint[]): NodeTransfer | undefined {
  const [dst = 0n, src = 0n, size = 0n, offset = 0n] = values;
  const inSymbol = (symbol: bigint): bigint => {
    const start = { value: 0n };
    hip.hipGetSymbolAddress(start, symbol);
    return start.value && start.value + offset;
  };
  const [to, from] = [form === 'ToSymbol' ? inSymbol(dst) : dst, form === 'FromSymbol' ? inSymbol(src) : src];
  return copyBetween(endAt(to), endAt(from), [Number(size), 1, 1]);
}
