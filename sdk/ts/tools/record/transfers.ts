// Records copies, with the data that they move, and fills.
import type { Copy as LiveCopy, Fill as LiveFill, Region, Transfer } from '../../core.js';
import { NOT_READY } from '../../api/enums.js';
import type { Captured, Dimensions, Place } from '../../formats/recording/model.js';
import { errorOf, type WaitLimits } from './wait-limits.js';
import { contentOf, type Session } from './session.js';

export const STILL_QUEUED: Captured = { leftOut: 'it was still queued after --wait' };

export function extentOf({ width, height, depth }: Transfer): Dimensions {
  return [Number(width), Number(height), Number(depth)];
}

export function layoutOf(
  { pitch, slicePitch }: Pick<Region, 'pitch' | 'slicePitch'>,
  [, rows, slices]: Dimensions,
): Pick<Place, 'pitch' | 'slicePitch'> {
  return {
    pitch: rows > 1 ? Number(pitch) : undefined,
    slicePitch: slices > 1 ? Number(slicePitch) : undefined,
  };
}

/**
 * Reads the transfer now, and gives a function that records it and returns its id. That may be called in a later
 * hook.
 */
export function prepareRecord(transfer: LiveCopy | LiveFill, session: Session): () => number {
  const { pid, thread, stream, device, dst, inGraph } = transfer;
  const [caller, extent] = [{ pid, thread, stream, device }, extentOf(transfer)];
  const placeOf = (region: Region): Place | undefined =>
    region.allocation && {
      allocation: session.allocation(caller, region.allocation).id,
      offset: Number(region.offset),
      ...layoutOf(region, extent),
    };
  const common = { ...session.numbersOf(caller), extent, inGraph: inGraph || undefined };
  if ('src' in transfer) {
    const [src, direction] = [transfer.src, transfer.direction.replace('To', ' to ').toLowerCase()];
    return () =>
      session.begin({ kind: 'copy', ...common, direction, source: placeOf(src), destination: placeOf(dst) });
  }
  const value = Buffer.alloc(4);
  value.writeUInt32LE(transfer.value >>> 0);
  const pattern = value.toString('hex', 0, transfer.valueSize);
  return () => session.begin({ kind: 'fill', ...common, destination: placeOf(dst), pattern });
}

export class TransferRecorder {
  constructor(
    private readonly session: Session,
    private readonly waitLimits: WaitLimits,
    private readonly outstanding: () => number,
  ) {}

  record(transfer: LiveCopy | LiveFill): void {
    const id = prepareRecord(transfer, this.session)();
    const name = `stream ${transfer.pid} ${transfer.stream}`;
    // Only behind a kernel that is still running is there a reason not to wait.
    transfer.waitAtMost(this.waitLimits.limitFor(name, this.outstanding() || Infinity));
    (transfer as Transfer).after(
      this.session.guarded(() => {
        const hasEnded = Number(transfer.result) !== NOT_READY;
        if (!hasEnded) this.waitLimits.noteSlow(name);
        const error = errorOf(transfer.result);
        const data = !error && 'src' in transfer ? this.dataOf(transfer, hasEnded) : undefined;
        this.session.end(id, { error, data });
      }),
    );
  }

  private dataOf(copy: LiveCopy, hasEnded: boolean): Captured {
    const { src, dst, direction } = copy;
    // No stream writes ordinary host memory later than the call, and a call that is not async has written it.
    const isSettled = hasEnded || !src.allocation || (!copy.isAsync && direction === 'deviceToHost');
    if (!isSettled) return STILL_QUEUED;
    const end = (
      direction === 'hostToDevice' || (!hasEnded && !src.allocation) ? [src, dst] : [dst, src]
    ).find(({ address }) => address !== 0n);
    if (!end) return { leftOut: 'an array cannot be read' };

    const extent = extentOf(copy);
    const onDevice = (direction === 'deviceToHost' ? src : dst).allocation;
    const known = onDevice?.size === copy.size ? this.session.allocation(copy, onDevice) : undefined;
    const data = this.session.capture.live(end.address, extent, layoutOf(end, extent), known?.latest);
    if (known) known.latest = contentOf(data);
    return data;
  }
}
