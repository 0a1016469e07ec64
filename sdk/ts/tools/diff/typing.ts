// Finds the type in which to compare memory.
import type { ElementType } from '../../formats/recording/element-types.js';
import type { Copy, Launch, Place } from '../../formats/recording/model.js';
import { mayRead, mayWrite, type Region, regionsOf } from '../../formats/recording/regions.js';
import { fallbackType, statedType, type TypeRule, unusedRules } from '../../formats/recording/type-rules.js';
import type { Run } from './run.js';

const MAX_USES_SEARCHED = 4096;

/** A launch, and the memory behind one of its pointers. */
interface GivenMemory {
  readonly launch: Launch;
  readonly region: Region;
}

export class Typing {
  private readonly fallback: ElementType | undefined;

  constructor(private readonly rules: readonly TypeRule[]) {
    this.fallback = fallbackType(rules);
  }

  /** It is enough that one of the runs states it. */
  ofRegions(a: GivenMemory, b: GivenMemory): ElementType | undefined {
    const [inA, inB] = [a, b].map(({ launch, region }) => statedType(this.rules, launch, region));
    return inA ?? inB ?? this.fallback;
  }

  /** A copy has no type, but a kernel that is given the same memory may. */
  ofCopy(copy: Copy, run: Run): ElementType | undefined {
    for (const [place, direction] of [
      [copy.destination, 1],
      [copy.source, -1],
      [copy.destination, -1],
      [copy.source, 1],
    ] as const) {
      for (const { launch, region } of place ? launchesGiven(place, copy, direction, run) : []) {
        const type = statedType(this.rules, launch, region);
        if (type && copy.extent[0] % type.size === 0) return type;
      }
    }
    return this.fallback;
  }

  /** The rules that name no pointer of this run. */
  unused(run: Run): TypeRule[] {
    return unusedRules(
      this.rules,
      run.work.filter((work) => work.kind === 'launch'),
    );
  }
}

/** The nearest launches after a copy (1) or before it (-1) that were given this place, and may have touched it. */
export function* launchesGiven(
  place: Place,
  copy: Copy,
  direction: 1 | -1,
  run: Run,
): Generator<GivenMemory> {
  const uses = run.usesOf(place.allocation);
  const position = run.usesBefore(place.allocation, copy.id);
  for (let step = 1; step <= MAX_USES_SEARCHED; step++) {
    const launch = uses[position + direction * step];
    if (!launch) return;
    if (launch.kind !== 'launch') continue;
    const effect = launch.effects.find(({ allocation }) => allocation === place.allocation);
    const [start, end] = [place.offset, place.offset + copy.extent[0]];
    if (effect && !mayRead(effect, start, end) && !mayWrite(effect, start, end)) continue;
    for (const region of regionsOf(launch, run.recording)) {
      const { allocation, offset, length } = region;
      const overlaps = offset < end && start < offset + length;
      if (allocation === place.allocation && overlaps) yield { launch, region };
    }
  }
}
