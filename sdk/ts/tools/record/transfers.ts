// Records copies, with the data that they move, and fills.
import type { Copy as LiveCopy, Fill as LiveFill, Region, Transfer } from '../../core.js';
import type { Captured, Dimensions, Place } from '../../formats/recording/model.js';
import { errorOf, NOT_READY, type Patience } from './patience.js';
import { contentOf, type Session } from './session.js';

export const STILL_QUEUED: Captured = { leftOut: 'it was still queued after --wait' };

export function extentOf({ width, height, depth }: Transfer): Dimensions {
  return [Number(width), Number(height), Number(depth)];
}

export function patternOf(value: number, size: number): string {
  const pattern = Buffer.alloc(4);
  pattern.writeUInt32LE(value >>> 0);
  return pattern.toString('hex', 0, size);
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

export class TransferRecorder {
  constructor(
    private readonly session: Session,
    private readonly patience: Patience,
    private readonly outstanding: () => number,
  ) {}

  recordCopy(copy: LiveCopy): void {
    const id = this.session.begin({
      kind: 'copy',
      ...this.session.laneOf(copy),
      direction: copy.direction.replace('To', ' to ').toLowerCase(),
      extent: extentOf(copy),
      source: this.placeOf(copy, copy.src),
      destination: this.placeOf(copy, copy.dst),
    });
    this.whenEnded(copy, (error, hasEnded) => {
      this.session.end(id, error ? { error } : { data: this.dataOf(copy, hasEnded) });
    });
  }

  recordFill(fill: LiveFill): void {
    const id = this.session.begin({
      kind: 'fill',
      ...this.session.laneOf(fill),
      extent: extentOf(fill),
      destination: this.placeOf(fill, fill.dst),
      pattern: patternOf(fill.value, fill.valueSize),
    });
    this.whenEnded(fill, (error) => this.session.end(id, { error }));
  }

  private placeOf(transfer: Transfer, region: Region): Place | undefined {
    if (!region.allocation) return undefined;
    const { id } = this.session.allocation(transfer, region.allocation);
    return { allocation: id, offset: Number(region.offset), ...layoutOf(region, extentOf(transfer)) };
  }

  private whenEnded(transfer: Transfer, then: (error: number | undefined, hasEnded: boolean) => void): void {
    const name = `stream ${transfer.pid} ${transfer.stream}`;
    // Only behind a kernel that is still running is there a reason not to wait.
    transfer.waitAtMost(this.patience.limitFor(name, this.outstanding() || Infinity));
    transfer.after(
      this.session.guarded(() => {
        const hasEnded = Number(transfer.result) !== NOT_READY;
        if (!hasEnded) this.patience.noteSlow(name);
        then(errorOf(transfer.result), hasEnded);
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
