// Finds the addresses among a launch's arguments and data. They must be changed, as its memory will lie elsewhere.
import { HipxError } from '../../base/error.js';
import { countLeading } from '../../base/group.js';
import { allocationOf } from '../../formats/recording/model.js';
import { clipped, eachRun, type Runs } from '../../formats/recording/runs.js';
import { type Block, type Moment, piecesOf, type Scene } from './scene.js';

export const POINTER_BYTES = 8;
const HIGH_UNIT = 2 ** 32;
/** A pointer may lie this far outside its array, as when the array's indices do not start at 0. */
const MAX_BIAS_BYTES = 2 ** 24;

/** Memory that moves as one: an allocation's block, or the code object with all its variables. */
export type Target = Block | 'code';

export interface Pointer {
  /** Its address, or its offset among the arguments. */
  readonly at: number;
  readonly value: number;
  readonly target: Target;
}

/** Each list is in ascending order. */
export type Pointers = Readonly<Record<Moment | 'arguments', readonly Pointer[]>>;

/** The values from `start` to `end`, both included, lead into `target`. */
interface Range {
  readonly start: number;
  readonly end: number;
  readonly target: Target;
}

class Search {
  private readonly lowest: number;
  private readonly highest: number;

  /** `step` is the alignment of the pointers that are sought. */
  constructor(
    private readonly scene: Scene,
    private readonly ranges: Range[],
    private readonly step: number,
  ) {
    ranges.sort((a, b) => a.start - b.start);
    this.lowest = Math.floor((ranges[0]?.start ?? Infinity) / HIGH_UNIT);
    this.highest = Math.floor(ranges.reduce((most, { end }) => Math.max(most, end), 0) / HIGH_UNIT);
  }

  all(): Record<keyof Pointers, Pointer[]> {
    const { arguments: bytes, read, known } = this.scene;
    return {
      arguments: this.among(bytes, 0, [0, bytes.length]),
      before: this.inMemory('before', read),
      after: this.inMemory('after', known),
    };
  }

  private inMemory(moment: Moment, runs: Runs): Pointer[] {
    const { scene } = this;
    const windows = scene.blocks.flatMap((block) => scene.windowsOf(block, 4096));
    return [...piecesOf(windows)].flatMap(([start, last]) => {
      // A pointer that starts in this piece may end in the next.
      const end = last + POINTER_BYTES - 1;
      return this.among(scene.contents(moment, start, end), start, clipped(runs, start, end));
    });
  }

  private among(bytes: Buffer, origin: number, runs: Runs): Pointer[] {
    const { ranges, step, lowest, highest } = this;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const found: Pointer[] = [];
    for (const [start, end] of eachRun(runs)) {
      const last = end - origin - POINTER_BYTES;
      for (let offset = Math.ceil(start / step) * step - origin; offset <= last; offset += step) {
        const high = view.getUint32(offset + 4, true);
        if (high < lowest || high > highest) continue;
        const value = high * HIGH_UNIT + view.getUint32(offset, true);
        const range = ranges[countLeading(ranges, (each) => each.start <= value) - 1];
        if (range && value <= range.end) found.push({ at: origin + offset, value, target: range.target });
      }
    }
    return found;
  }
}

/** Those of `more` that overlap none of `known` are added. */
function merged(known: readonly Pointer[], more: readonly Pointer[]): Pointer[] {
  const isFree = ({ at }: Pointer): boolean =>
    (known[countLeading(known, (each) => each.at + POINTER_BYTES <= at)]?.at ?? Infinity) >=
    at + POINTER_BYTES;
  return [...known, ...more.filter(isFree)].sort((a, b) => a.at - b.at);
}

/** The recorder knows which allocation one belongs to, even where it is the end of one and the start of another. */
function statedPointers(scene: Scene, blocks: readonly Block[]): Pointer[] {
  return scene.launch.args.flatMap(({ pointees }, index) =>
    pointees.flatMap(({ field, allocation, offset }) => {
      const { address } = allocationOf(scene.recording, allocation);
      const target = scene.isInCode(address)
        ? 'code'
        : blocks.find(({ start, end }) => start <= address && address < end);
      const at = (scene.parameters[index]?.offset ?? 0) + field;
      return target ? { at, value: address + offset, target } : [];
    }),
  );
}

/**
 * A pointer is an aligned word that leads into memory which this very launch uses, so few numbers are taken for one.
 * Only for memory that none leads to are unaligned and biased ones sought. Throws if there is still none.
 */
export function findPointers(scene: Scene): Pointers {
  const { address, size } = scene.kernel;
  const blocks = scene.blocks.filter(({ symbol }) => symbol === undefined);
  const rangeOf = (target: Block, bias: number): Range => ({
    start: target.start - bias,
    end: target.end + bias,
    target,
  });
  const code: Range = { start: address, end: address + size - 1, target: 'code' };
  const pointers = new Search(scene, [code, ...blocks.map((each) => rangeOf(each, 0))], POINTER_BYTES).all();
  pointers.arguments = merged(statedPointers(scene, blocks), pointers.arguments);

  const unreached = (): Block[] => {
    const reached = new Set([...pointers.arguments, ...pointers.before].map(({ target }) => target));
    return blocks.filter(
      (each) => !reached.has(each) && clipped(scene.known, each.start, each.end).length > 0,
    );
  };
  for (const [bias, step] of [
    [0, 1],
    [MAX_BIAS_BYTES, 4],
  ] as const) {
    const ranges = unreached().map((each) => rangeOf(each, bias));
    if (ranges.length === 0) return pointers;
    const more = new Search(scene, ranges, step).all();
    for (const list of ['arguments', 'before', 'after'] as const)
      pointers[list] = merged(pointers[list], more[list]);
  }
  const [lost] = unreached();
  if (lost)
    throw new HipxError(`it reaches ${lost.name} through no pointer that is stored as a plain address`);
  return pointers;
}

/** Whether a pointer leads into the code object, or the launch uses one of its variables. */
export function needsCodeAddress({ blocks }: Scene, pointers: Pointers): boolean {
  const leadsIntoCode = Object.values(pointers).some((list) => list.some(({ target }) => target === 'code'));
  return leadsIntoCode || blocks.some(({ symbol }) => symbol !== undefined);
}

/** Those that lie at least partly within a stretch. */
export function pointersIn(all: readonly Pointer[], start: number, end: number): Pointer[] {
  return all.slice(
    countLeading(all, ({ at }) => at + POINTER_BYTES <= start),
    countLeading(all, ({ at }) => at < end),
  );
}
