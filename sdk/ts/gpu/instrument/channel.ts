// The tool's end of a channel: a ring for each GPU that sends into it.
import { refuse } from '../../api/scalars.js';
import { describeFailure, warn } from '../../base/messages.js';
import { requireFunction } from '../../bridge/subscription.js';
import { withoutThread } from '../../bridge/waiting-thread.js';
import { onFinish } from '../../hooks/finish.js';
import { reportGap } from '../../hooks/gaps.js';
import { withoutTimeLimit } from '../../hooks/time-limit.js';
import { descriptorOf } from '../device.js';
import { deviceMemory } from '../operations/device-memory.js';
import type { GpuUse } from './gpu-use.js';
import { Drain, RECORD, RING } from './ring.js';
import type { Channel, ChannelField, ChannelOrigin, ProbeSite } from './types.js';

const MAX_FIELDS = 16;
const SLOTS = 512;
const MAX_LANES = 64;
const CELL_BYTES = 8;

type Value = number | bigint;

const READERS: Record<ChannelField, (cells: Buffer, at: number) => Value> = {
  u32: (cells, at) => cells.readUInt32LE(at),
  i32: (cells, at) => cells.readInt32LE(at),
  u64: (cells, at) => cells.readBigUInt64LE(at),
  i64: (cells, at) => cells.readBigInt64LE(at),
  f32: (cells, at) => Math.fround(cells.readDoubleLE(at)),
  f64: (cells, at) => cells.readDoubleLE(at),
};

let drain: Drain | undefined;

export class LiveChannel implements Channel {
  readonly fields: readonly ChannelField[];
  private readonly sites: ProbeSite[] = [];
  private readonly ends = new Map<GpuUse, { readonly address: bigint; readonly close: () => void }>();
  /** As a record that fits states it. */
  private readonly form: number;
  private readonly laneBytes: number;
  private hasFailed = false;

  constructor(
    fields: readonly ChannelField[],
    private readonly receive: (values: Value[], origin: ChannelOrigin) => unknown,
    private readonly place: string | undefined,
  ) {
    const isField = (field: unknown): boolean => typeof field === 'string' && Object.hasOwn(READERS, field);
    const isList: boolean = Array.isArray(fields);
    if (!isList || fields.length > MAX_FIELDS || !fields.every(isField))
      refuse(
        "a channel's fields",
        fields,
        `a list of up to ${MAX_FIELDS} of ${Object.keys(READERS).join(', ')}`,
      );
    requireFunction(receive, 'channel');
    this.fields = [...fields];
    this.form = fields.reduce(
      (form, field, index) => form | (field.startsWith('f') ? 256 << index : 0),
      fields.length,
    );
    this.laneBytes = CELL_BYTES * (1 + fields.length);
    // After a crash, the records are still there.
    onFinish(() => this.ends.forEach(({ close }) => close()));
  }

  flush(): void {
    if (this.ends.size > 0) withoutTimeLimit(() => drain?.flush());
  }

  /** What a probe at the site is given as its hipx::Channel. */
  connect(gpu: GpuUse, site: ProbeSite): [address: bigint, site: number] {
    return [this.ends.get(gpu)?.address ?? this.open(gpu), this.sites.push(site) - 1];
  }

  private open(gpu: GpuUse): bigint {
    const slotBytes = RECORD.BYTES + MAX_LANES * this.laneBytes;
    const ring = gpu.device.allocShared(RING.BYTES + SLOTS * slotBytes);
    const state = Buffer.from(Uint32Array.of(0, 0, 0, SLOTS, slotBytes, this.fields.length).buffer);
    state.writeBigUInt64LE(ring.address);
    const address = gpu.device.alloc(state.length);
    deviceMemory.write(address, state);
    const id = (drain ??= new Drain()).open(
      { descriptor: descriptorOf(ring), slots: SLOTS, slotBytes, laneBytes: this.laneBytes },
      (records) => withoutThread(() => this.deliver(records)),
    );
    const close = (): void => {
      if (!this.ends.delete(gpu)) return;
      withoutTimeLimit(() => drain?.close(id));
      if (ring.read(RING.IS_ABANDONED, 4).readUInt32LE() !== 0)
        this.lose('the GPU gave up waiting for hipx to read a channel');
      // A kernel that is still running must not wait for a reader that has gone.
      ring.write(Uint32Array.of(1), RING.IS_ABANDONED);
      ring.release();
    };
    this.ends.set(gpu, { address, close });
    gpu.atEnd(close);
    return address;
  }

  private lose(reason: string): void {
    reportGap('hooks', reason);
    this.complain(`${this.place ? `${this.place}: ` : ''}${reason}`);
  }

  private complain(message: string): void {
    if (!this.hasFailed) warn(message);
    this.hasFailed = true;
  }

  private deliver(records: Buffer): void {
    const readers = this.fields.map((field) => READERS[field]);
    for (let at = 0; at + RECORD.BYTES <= records.length;) {
      const header = records.subarray(at, (at += RECORD.BYTES));
      const site = this.sites[header.readUInt32LE(RECORD.SITE)];
      const fits = site && header.readUInt32LE(RECORD.FORM) === this.form;
      if (!fits)
        this.lose(
          `a probe sent values that do not fit the fields of its channel, [${this.fields.join(', ')}]`,
        );
      const axis = (index: number): number => header.readUInt32LE(RECORD.BLOCK + 4 * index);
      const block = { x: axis(0), y: axis(1), z: axis(2) };
      for (let lane = 0; lane < MAX_LANES; lane++) {
        if (!(header.readUInt8(RECORD.LANES + (lane >> 3)) & (1 << (lane & 7)))) continue;
        const cells = (at += this.laneBytes) - this.laneBytes;
        if (!fits) continue;
        const packed = records.readUInt32LE(cells);
        const thread = { x: packed & 1023, y: (packed >> 10) & 1023, z: (packed >> 20) & 1023 };
        const values = readers.map((read, index) => read(records, cells + CELL_BYTES * (1 + index)));
        try {
          this.receive(values, { site, block, thread, lane });
        } catch (error) {
          this.complain(describeFailure("a channel's receiver threw", error, this.place));
        }
      }
    }
  }
}
