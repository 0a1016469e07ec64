// All that one launch needs to run alone. Every address here is the recorded one.
import { HipxError } from '../../base/error.js';
import { groupBy } from '../../base/group.js';
import { MAX_PIECE_BYTES } from '../../formats/code/region.js';
import {
  type Allocation,
  allocationOf,
  type Content,
  type Effect,
  isLeftOut,
  type Kernel,
  type Launch,
  OVERRUN,
  type Recording,
  UNFINISHED,
} from '../../formats/recording/model.js';
import { addRun, clipped, eachRun, runOf, type Runs, shifted, union } from '../../formats/recording/runs.js';
import { Sparse } from '../../formats/recording/sparse.js';
import { CodeObject, type Parameter } from './code.js';

/** Memory is moved in pieces of at most this size, which end at its multiples. */
const PIECE_BYTES = 4 * 2 ** 20;
/** Stands for the bytes that were not recorded. It is a finite number in every type, and no likely result. */
const FILLER = 0xcd;
const CACHED_CODE_BYTES = 2 ** 28;
/** A block keeps its place within a page, on which a kernel's choice of vector loads may depend. */
export const PAGE_BYTES = 4096;
const ONLY_HASHES = 'the recording has only hashes of it, since --max-bytes had been reached';

export type Moment = 'before' | 'after';

/** Memory that stays in one piece: an allocation, the mapped parts of a reservation, or a variable. */
export interface Block {
  readonly start: number;
  readonly end: number;
  /** As `Allocation.memory`. */
  readonly memory: string;
  readonly name: string;
  /** For a variable of the kernel's code object. */
  readonly symbol?: string;
}

interface Saved {
  readonly allocation: Allocation;
  readonly before: Content;
  readonly after: Content;
  /** The bytes that were recorded, and those of them that the kernel may have read. */
  readonly known: Runs;
  readonly read: Runs;
}

export function* piecesOf(runs: Runs): Generator<[start: number, end: number]> {
  for (const [first, last] of eachRun(runs)) {
    for (let start = first, end = 0; start < last; start = end)
      yield [start, (end = Math.min(last, start - (start % PIECE_BYTES) + PIECE_BYTES))];
  }
}

export function threadsOf({ threads, grid, block }: Launch): readonly number[] {
  return threads ?? grid.map((blocks, axis) => blocks * (block[axis] as number));
}

/** A recording's code objects. The latest ones are kept, as most serve many launches. */
export class CodeObjects {
  private readonly cached = new Map<string, CodeObject>();
  private cachedBytes = 0;

  constructor(private readonly recording: Recording) {}

  of({ code }: Kernel): CodeObject {
    if (isLeftOut(code)) throw new HipxError(`its code was left out: ${code.leftOut}`);
    const known = this.cached.get(code.hash);
    if (known) return known;
    if (code.size > MAX_PIECE_BYTES) throw new HipxError('the recording is damaged: its code is too large');
    const bytes = Buffer.allocUnsafeSlow(code.size);
    if (!this.recording.contents.read(code, 0, bytes)) throw new HipxError(ONLY_HASHES);
    if ((this.cachedBytes += code.size) > CACHED_CODE_BYTES) {
      this.cached.clear();
      this.cachedBytes = code.size;
    }
    const found = new CodeObject(bytes, 'its recorded code');
    this.cached.set(code.hash, found);
    return found;
  }
}

function kernelOf(recording: Recording, launch: Launch): Kernel {
  const kernel = recording.kernels?.[launch.kernel ?? -1];
  if (launch.error) throw new HipxError(`it failed when it was recorded, with error ${launch.error}`);
  if (launch.isUnfinished)
    throw new HipxError(recording.ending ? UNFINISHED.leftOut : 'the recording is cut short before its end');
  // After an overrun, all else is known. That is just the kernel that one wants to look into.
  if (launch.unseen && launch.unseen !== OVERRUN)
    throw new HipxError(`not all of its memory was recorded: ${launch.unseen}`);
  if (!kernel) throw new HipxError(`its code was not recorded: ${launch.untracked}`);
  return kernel;
}

function savedOf(recording: Recording, { allocation: id, before, after, touched }: Effect): Saved {
  if (isLeftOut(before)) throw new HipxError(`its memory was left out: ${before.leftOut}`);
  if (isLeftOut(after)) throw new HipxError(`its memory was left out: ${after.leftOut}`);
  const allocation = allocationOf(recording, id);
  const runsOf = (content: Content): Runs =>
    shifted(content instanceof Sparse ? content.runs() : runOf(0, content.size), allocation.address);
  return { allocation, before, after, known: runsOf(before), read: runsOf(touched?.read ?? before) };
}

export class Scene {
  readonly kernel: Kernel;
  readonly code: CodeObject;
  readonly parameters: readonly Parameter[];
  /** As the kernel finds them. */
  readonly arguments: Buffer;
  /** By address. */
  readonly blocks: readonly Block[];
  readonly known: Runs;
  readonly read: Runs;
  /** Where its arguments point. */
  private readonly targets: Runs;
  private readonly saved: readonly Saved[];

  /** Throws a HipxError that says why the launch cannot be replayed. */
  constructor(
    readonly recording: Recording,
    readonly launch: Launch,
    codeObjects: CodeObjects,
  ) {
    this.kernel = kernelOf(recording, launch);
    this.saved = launch.effects.map((effect) => savedOf(recording, effect));
    this.code = codeObjects.of(this.kernel);
    this.parameters = this.code.parametersOf(this.kernel.mangledName);
    if (this.parameters.length !== launch.args.length)
      throw new HipxError('the recording is damaged: the kernel takes other arguments than it was given');
    this.arguments = Buffer.alloc(Math.max(0, ...this.parameters.map(({ offset, size }) => offset + size)));
    for (const [index, { offset, size }] of this.parameters.entries())
      this.arguments.write(launch.args[index]?.bytes ?? '', offset, size, 'hex');
    this.known = union(this.saved.map(({ known }) => known));
    this.read = union(this.saved.map(({ read }) => read));
    const targets = launch.args
      .flatMap(({ pointees }) => pointees)
      .map(({ allocation, offset }) => allocationOf(recording, allocation).address + offset);
    this.targets = union(targets.map((address) => runOf(address, address + 1)));
    this.blocks = [...this.variables(), ...this.allocations()].sort((a, b) => a.start - b.start);
  }

  isInCode(address: number): boolean {
    return this.kernel.address <= address && address < this.kernel.address + this.kernel.size;
  }

  /** The recorded bytes of a block, and `margin` more around them and around where the arguments point. */
  windowsOf({ start, end }: Block, margin: number): Runs {
    const windows: number[] = [];
    const wanted = [this.known, margin > 0 ? this.targets : []].map((runs) => clipped(runs, start, end));
    for (const [first, last] of eachRun(union(wanted)))
      addRun(windows, Math.max(start, first - margin), Math.min(end, last + margin));
    return windows;
  }

  /** Memory as it was recorded. The other bytes are those of `rest`. */
  contents(moment: Moment, start: number, end: number, rest?: Buffer): Buffer {
    const bytes = Buffer.allocUnsafeSlow(end - start).fill(rest ?? FILLER);
    for (const { allocation, known, [moment]: content } of this.saved) {
      const runs = clipped(known, start, end);
      const [first, last] = [runs[0], runs.at(-1)];
      if (first === undefined || last === undefined) continue;
      const hull = Buffer.allocUnsafe(last - first);
      if (!this.recording.contents.read(content, first - allocation.address, hull))
        throw new HipxError(ONLY_HASHES);
      for (const [from, to] of eachRun(runs)) hull.copy(bytes, from - start, from - first, to - first);
    }
    return bytes;
  }

  private variables(): Block[] {
    const { address } = this.kernel;
    return this.code.variables
      .map(({ start, end, ...names }) => ({
        start: address + start,
        end: address + end,
        memory: 'device',
        ...names,
      }))
      .filter(({ start, end }) =>
        [this.known, this.targets].some((runs) => clipped(runs, start, end).length > 0),
      );
  }

  private allocations(): Block[] {
    const all = this.launch.effects
      .map(({ allocation, reach }) => ({ ...allocationOf(this.recording, allocation), reach }))
      .filter(({ address }) => !this.isInCode(address));
    // A kernel may index across the gaps of a reservation, so its parts keep their distances.
    return [...groupBy(all, ({ reservation, address }) => reservation ?? address).values()].map((parts) => ({
      start: Math.min(...parts.map(({ address, reach }) => address - Math.max(0, reach?.distance ?? 0))),
      end: Math.max(...parts.map(({ address, size }) => address + size)),
      memory: parts[0]?.memory ?? 'device',
      name: parts.map(({ number }) => `allocation #${number}`).join(' and '),
    }));
  }
}
