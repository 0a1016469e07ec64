// Holds the memory that a replayed kernel has left against the recording.
import { CHUNK_BYTES } from '../../formats/recording/content-format.js';
import {
  ELEMENT_TYPES,
  type ElementType,
  type ElementTypeName,
  formatBoth,
} from '../../formats/recording/element-types.js';
import { Piece, Suspects, type Tolerance } from '../../formats/recording/memory/piece.js';
import { allocationOf } from '../../formats/recording/model.js';
import {
  argumentLabel,
  fieldOf,
  pointerOf,
  regionsOf,
  runsOfRegion,
} from '../../formats/recording/regions.js';
import {
  clipped,
  eachRun,
  intersection,
  runOf,
  type Runs,
  shifted,
  without,
} from '../../formats/recording/runs.js';
import { fallbackType, statedType, type TypeRule } from '../../formats/recording/type-rules.js';
import type { Scene } from './scene.js';

/** How one stretch of memory differs from the recording. An index counts elements from its pointer. */
export interface OutputDifference {
  /** "Arg 2", "Arg 2+8", or the name of a variable, a buffer or an allocation. */
  readonly memory: string;
  readonly type: ElementTypeName;
  /** Elements with other values than the recorded ones. */
  count: number;
  first?: { readonly index: number; readonly recorded: string; readonly replayed: string };
  /** Elements that were changed, though the recorded kernel did not touch them. */
  strays: number;
  firstStray?: number;
}

/** Memory that has one name and type. */
interface Stretch {
  readonly memory: string;
  readonly type: ElementType;
  readonly origin: number;
  readonly runs: Runs;
}

const [recordedPiece, replayedPiece, suspects] = [new Piece(), new Piece(), new Suspects()];

/** In the order in which they claim bytes. Where arguments alias, that is the one through which it may write. */
function stretchesOf({ launch, recording, blocks }: Scene, rules: readonly TypeRule[]): Stretch[] {
  const regions = regionsOf(launch, recording).map((region) => {
    const type = statedType(rules, launch, region) ?? fallbackType(rules) ?? ELEMENT_TYPES.uint8;
    const origin = allocationOf(recording, region.allocation).address + region.offset;
    const memory = argumentLabel(region.argument, fieldOf(launch, region), region.name);
    const runs = shifted(runsOfRegion(region, type.size), origin);
    return { memory, type, origin, runs, isConst: pointerOf(launch, region)?.isConst === true };
  });
  return [
    ...regions.sort((a, b) => Number(a.isConst) - Number(b.isConst)),
    ...blocks.map(({ name, start, end }) => ({
      memory: name,
      type: ELEMENT_TYPES.uint8,
      origin: start,
      runs: runOf(start, end),
    })),
  ];
}

/** Takes one run's memory in ascending pieces. */
export class OutputCheck {
  /** Elements with other bits that count as equal. */
  tolerated = 0;
  private stretches: Stretch[] | undefined;
  private readonly found = new Map<Stretch, OutputDifference>();

  constructor(
    private readonly scene: Scene,
    private readonly rules: readonly TypeRule[],
    private readonly tolerance: Tolerance,
  ) {}

  get differences(): OutputDifference[] {
    return (this.stretches ?? []).flatMap((stretch) => this.found.get(stretch) ?? []);
  }

  add(start: number, recorded: Buffer, replayed: Buffer): void {
    if (recorded.equals(replayed)) return;
    let rest = runOf(start, start + recorded.length);
    for (const stretch of (this.stretches ??= stretchesOf(this.scene, this.rules))) {
      const { origin, type } = stretch;
      for (const [first, last] of eachRun(intersection(rest, stretch.runs))) {
        // Parts of elements are left for the last stretches, which are bytes.
        const from = origin + Math.ceil((first - origin) / type.size) * type.size;
        const to = origin + Math.floor((last - origin) / type.size) * type.size;
        for (let at = from; at < to; at += CHUNK_BYTES) {
          const part = (bytes: Buffer): Buffer =>
            bytes.subarray(at - start, Math.min(to, at + CHUNK_BYTES) - start);
          this.compare(stretch, at, part(recorded), part(replayed));
        }
        rest = without(rest, runOf(from, to));
      }
    }
  }

  private compare(stretch: Stretch, start: number, recorded: Buffer, replayed: Buffer): void {
    if (recorded.equals(replayed)) return;
    const { memory, type, origin } = stretch;
    recordedPiece.bytes.set(recorded);
    replayedPiece.bytes.set(replayed);
    suspects.findDifferent(recordedPiece, replayedPiece, recorded.length, type.size);
    const own = this.found.get(stretch) ?? { memory, type: type.name, count: 0, strays: 0 };
    const indexOf = (element: number): number => (start - origin) / type.size + element;

    const known = shifted(clipped(this.scene.known, start, start + recorded.length), -start);
    let run = 0;
    own.strays += suspects.drop((element) => {
      while ((known[run + 1] ?? Infinity) <= element * type.size) run += 2;
      const isStray = (known[run] ?? Infinity) >= (element + 1) * type.size;
      if (isStray) own.firstStray ??= indexOf(element);
      return isStray;
    });
    this.tolerated += suspects.dropClose(recordedPiece, replayedPiece, type, this.tolerance);
    own.count += suspects.count;
    if (suspects.count > 0 && !own.first) {
      const element = suspects.elements[0] as number;
      const [a, b] = formatBoth(recordedPiece.view, replayedPiece.view, element * type.size, type);
      own.first = { index: indexOf(element), recorded: a, replayed: b };
    }
    if (own.count + own.strays > 0) this.found.set(stretch, own);
  }
}
