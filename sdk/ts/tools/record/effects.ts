// Turns a kernel's snapshot into its effects: finds the allocation of each byte, and stores them.
import {
  deviceMemory,
  type MemoryRange,
  type Readable,
  type SnapshotBuffer,
  type TouchedMemory,
} from '../../core.js';
import { entryOf, groupBy } from '../../base/group.js';
import type { ByteSource } from '../../formats/recording/content-writer.js';
import {
  type Content,
  type Effect,
  type LeftOut,
  type NamedBuffer,
  type Outcome,
  OVERRUN,
  type Part,
  type TouchedEffect,
} from '../../formats/recording/model.js';
import { addRun, bytesIn, clipped, type Runs } from '../../formats/recording/runs.js';
import { partsOf } from '../../formats/recording/touched.js';
import { sourceOf } from './capture.js';
import { declaredIn, type Given } from './describe-launch.js';
import type { KnownKernel } from './kernels.js';
import { type Caller, contentOf, type KnownAllocation, type Session } from './session.js';

const PAGE_BYTES = 4096;
const UNPLACED = 'a kernel touched memory that is in no known allocation';
/** For less, reading the earlier contents costs more than storing only the difference saves. */
const LEAST_PATCHED_BYTES = 1024;
const MAX_REMEMBERED_PARTS = 2 ** 14;

/** What is known of a launch before its kernel runs. */
export interface Prospect {
  readonly caller: Caller;
  readonly kernel: KnownKernel;
  readonly isCooperative: boolean;
  readonly given: readonly Given[];
}

/** The runs within one allocation, and where their bytes start among the snapshot's. */
interface Share {
  readonly runs: number[];
  readonly packedAt: number;
}

/** Where some addresses belong: to an allocation, or to nothing that is recorded. */
interface Home {
  readonly end: number;
  readonly given?: Given;
  /** Why it is a loss if they are read, or written. */
  readonly loss?: { readonly read?: string; readonly written?: string };
}

function distinct(buffers: readonly NamedBuffer[]): NamedBuffer[] | undefined {
  if (buffers.length === 0) return undefined;
  const all = groupBy(buffers, ({ offset, size }) => `${offset} ${size}`);
  return [...all.values()].flatMap((alike) => alike.slice(0, 1));
}

export function factsOf({ known, reach, buffers }: Given): Pick<Effect, 'allocation' | 'reach' | 'buffers'> {
  return { allocation: known.id, reach, buffers: distinct(buffers) };
}

export function omitted(given: Given, reason: LeftOut): Effect {
  return { ...factsOf(given), before: reason, after: reason };
}

type WrittenPart = TouchedEffect['written'][number];

function copyOf(memory: Readable): ByteSource {
  const bytes = memory.read(Uint8Array);
  return (offset, length) => bytes.subarray(offset, offset + length);
}

/** `store` also gets where a part's bytes start among the snapshot's. */
function eachPart<T>(
  share: Share | undefined,
  cuts: readonly number[],
  store: (runs: Runs, start: number) => T,
): T[] {
  let next = share?.packedAt ?? 0;
  return partsOf(share?.runs ?? [], cuts).map((runs) => store(runs, (next += bytesIn(runs)) - bytesIn(runs)));
}

/** Shares out the runs of one kernel's snapshot. */
class Placement {
  readonly all: Map<KnownAllocation, Given>;
  unseen: string | undefined;

  constructor(
    private readonly prospect: Prospect,
    private readonly session: Session,
  ) {
    this.all = new Map(prospect.given.map((given) => [given.known, given]));
  }

  shares(runs: BigUint64Array, kind: 'read' | 'written'): Map<Given, Share> {
    const shares = new Map<Given, Share>();
    let [home, packedAt]: [Home, number] = [{ end: 0 }, 0];
    for (let at = 0; at < runs.length; at += 2) {
      for (let [start, last] = [Number(runs[at]), Number(runs[at + 1])]; start < last;) {
        if (start >= home.end) home = this.homeOf(start);
        const [{ given, loss }, end] = [home, Math.min(last, home.end)];
        this.unseen ??= loss?.[kind];
        if (given) {
          const base = Number(given.known.address);
          addRun(entryOf(shares, given, () => ({ runs: [], packedAt })).runs, start - base, end - base);
        }
        packedAt += end - start;
        start = end;
      }
    }
    return shares;
  }

  private homeIn(known: KnownAllocation, name?: string): Home {
    const given = entryOf(this.all, known, () => ({ known, pointers: [], buffers: [] }));
    const isNew = name !== undefined && given.buffers.length === 0;
    if (isNew) given.buffers.push({ offset: 0, size: known.size, name });
    return { given, end: Number(known.address) + known.size };
  }

  private homeOf(address: number): Home {
    const { caller, kernel, isCooperative, given } = this.prospect;
    const { code } = kernel;
    const holds = (start: number, size: number): boolean => start <= address && address < start + size;
    const { known } = given.find((each) => holds(Number(each.known.address), each.known.size)) ?? {};
    if (code && holds(code.start, code.end - code.start)) {
      const { name, start, end } = code.stretchAt(address);
      if (name === undefined) return { end, loss: { written: UNPLACED } };
      const variable = { address: BigInt(start), size: BigInt(end - start), device: caller.device, id: 0 };
      return this.homeIn(known ?? this.session.allocation(caller, { ...variable, kind: 'device' }), name);
    }
    if (known) return this.homeIn(known);
    const allocation = deviceMemory.allocationAt(BigInt(address));
    // HIP's own buffers, through which a kernel talks to the host, are pinned.
    if (allocation && (allocation.id !== 0 || allocation.kind !== 'pinned'))
      return this.homeIn(this.session.allocation(caller, allocation));

    const page = address - (address % PAGE_BYTES);
    const end = page + PAGE_BYTES;
    // Compilers widen loads, and libraries read whole tiles.
    if (!allocation && deviceMemory.allocationAt(BigInt(page))) return { end, loss: { written: OVERRUN } };
    const isExpected = isCooperative || code?.callsHost(kernel.mangledName);
    return isExpected ? { end } : { end, loss: { read: UNPLACED, written: UNPLACED } };
  }
}

export class EffectRecorder {
  /** By allocation and offset: what was last stored from there, which the next contents are likely to resemble. */
  private readonly latest = new Map<string, Content>();

  constructor(private readonly session: Session) {}

  /** The effects lack their parts until `store` is called. With `copiesBytes`, that can be after the hook. */
  ofTouched(
    prospect: Prospect,
    touched: TouchedMemory,
    copiesBytes: boolean,
  ): { outcome: Outcome; store: () => void } {
    const placement = new Placement(prospect, this.session);
    const [reads, writes] = [
      placement.shares(touched.readRuns, 'read'),
      placement.shares(touched.writtenRuns, 'written'),
    ];
    const source = copiesBytes ? copyOf : sourceOf;
    const read = source(touched.read, touched.readBytes);
    const overwritten = source(touched.overwritten, touched.writtenBytes);
    const written = source(touched.written, touched.writtenBytes);
    const steps: (() => void)[] = [];
    // In the order of their addresses, since the snapshot's bytes are fetched in blocks.
    const all = [...placement.all.values()].sort((a, b) => Number(a.known.address - b.known.address));
    const effects = all.map((given): Effect | TouchedEffect => {
      const [ownReads, ownWrites] = [reads.get(given), writes.get(given)];
      const both = [ownReads?.runs ?? [], ownWrites?.runs ?? []];
      const refusal = this.session.capture.refusal(Math.max(...both.map(bytesIn)));
      if (refusal) return omitted(given, refusal);
      for (const runs of both.filter(({ length }) => length > 0)) {
        const around = declaredIn(given.known, runs[0] as number, runs.at(-1) as number);
        given.buffers.push(
          ...around.filter(({ offset, size }) => clipped(runs, offset, offset + size).length > 0),
        );
      }
      const { allocation, reach, buffers } = factsOf(given);
      const effect = { allocation, reach, buffers, read: [] as Part[], written: [] as WrittenPart[] };
      steps.push(() => {
        const bounds = given.buffers.flatMap(({ offset, size }) => [offset, offset + size]);
        const cuts = [...given.pointers, ...bounds].sort((a, b) => a - b);
        const part = (runs: Runs, start: number, bytes: ByteSource): Part =>
          this.part(given.known, runs, (offset, length) => bytes(start + offset, length));
        effect.read = eachPart(ownReads, cuts, (runs, start) => part(runs, start, read));
        effect.written = eachPart(ownWrites, cuts, (runs, start) =>
          Object.assign({ overwritten: part(runs, start, overwritten).data }, part(runs, start, written)),
        );
      });
      return effect;
    });
    effects.sort((a, b) => a.allocation - b.allocation);
    const lost = touched.lostBytes > 0 ? 'what a kernel wrote could not all be read back' : undefined;
    const outcome = { effects, unseen: prospect.kernel.probes.unseen ?? placement.unseen ?? lost };
    return { outcome, store: () => steps.forEach((step) => step()) };
  }

  /** For a kernel without probes. `copies` are of the whole allocation, or of the declared buffers in it. */
  ofCopies(given: Given, copies: readonly SnapshotBuffer<MemoryRange>[]): Effect | TouchedEffect {
    const { known } = given;
    const { capture } = this.session;
    const [first] = copies;
    if (first && Number(first.range.size) === known.size) {
      const before = capture.saved(first.before, known.size, known.latest);
      const after = capture.saved(first.after, known.size, contentOf(before));
      known.latest = contentOf(after);
      return { ...factsOf(given), before, after };
    }
    const pairs = copies.map(({ range, before, after }) => {
      const [offset, size] = [Number(range.address - known.address), Number(range.size)];
      const part = (bytes: Readable): Part =>
        this.part(known, [offset, offset + size], sourceOf(bytes, size));
      return [part(before), part(after)] as const;
    });
    return {
      ...factsOf(given),
      read: pairs.map(([before]) => before),
      written: pairs
        .filter(([before, after]) => before.data.hash !== after.data.hash)
        .map(([before, after]) => ({ ...after, overwritten: before.data })),
    };
  }

  private part({ id }: KnownAllocation, runs: Runs, source: ByteSource): Part {
    if (bytesIn(runs) < LEAST_PATCHED_BYTES) return this.session.capture.part(runs, source);
    const key = `${id} ${runs[0]}`;
    const part = this.session.capture.part(runs, source, this.latest.get(key));
    if (this.latest.size >= MAX_REMEMBERED_PARTS) this.latest.clear();
    this.latest.set(key, part.data);
    return part;
  }
}
