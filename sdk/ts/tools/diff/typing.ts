// Finds the type in which to compare memory.
import { HipxError } from '../../base/error.js';
import { ELEMENT_TYPES, type ElementType, elementTypeNamed } from '../../formats/recording/element-types.js';
import type { Copy, Launch, Place } from '../../formats/recording/model.js';
import { pointerOf, type Region, regionsOf } from '../../formats/recording/regions.js';
import type { Run } from './run.js';

const MAX_USES_SEARCHED = 256;

/** With no argument named, it is for all memory whose type is not known. */
export interface TypeRule {
  readonly text: string;
  readonly type: ElementType;
  readonly kernel?: string;
  readonly argument?: number;
  readonly field?: number;
}

/** TYPE, ARG=TYPE or KERNEL:ARG=TYPE. */
export function parseTypeRule(text: string): TypeRule {
  const [, kernel, argument, field, name = ''] = /^(?:(?:(.+):)?(\d+)(?:\+(\d+))?=)?(.*)$/s.exec(text) ?? [];
  const type = elementTypeNamed(name);
  if (!type) {
    const types = Object.keys(ELEMENT_TYPES).join(', ');
    throw new HipxError(
      `--type ${text}: give TYPE, ARG=TYPE or KERNEL:ARG=TYPE, where TYPE is one of ${types}`,
    );
  }
  const numberOf = (digits?: string): number | undefined =>
    digits === undefined ? undefined : Number(digits);
  return { text, type, kernel, argument: numberOf(argument), field: numberOf(field) };
}

function applies(rule: TypeRule, launch: Launch, at: Pick<Region, 'argument' | 'field'>): boolean {
  const isSamePointer = rule.argument === at.argument && (rule.field ?? at.field) === at.field;
  return isSamePointer && launch.name.includes(rule.kernel ?? '');
}

export interface Reader {
  readonly launch: Launch;
  readonly region: Region;
}

export class Typing {
  private readonly fallback: ElementType | undefined;

  constructor(private readonly rules: readonly TypeRule[]) {
    this.fallback = rules.findLast(({ argument }) => argument === undefined)?.type;
  }

  ofRegion(launch: Launch, region: Region): ElementType | undefined {
    return this.stated(launch, region) ?? this.fallback;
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
        const type = this.stated(launch, region);
        if (type && copy.extent[0] % type.size === 0) return type;
      }
    }
    return this.fallback;
  }

  /** The rules that name no pointer of this run. */
  unused(run: Run): TypeRule[] {
    const isUsed = (rule: TypeRule): boolean =>
      run.work.some(
        (work) =>
          work.kind === 'launch' &&
          work.args.some(({ pointees }, argument) =>
            pointees.some(({ field }) => applies(rule, work, { argument, field })),
          ),
      );
    return this.rules.filter((rule) => rule.argument !== undefined && !isUsed(rule));
  }

  private stated(launch: Launch, region: Region): ElementType | undefined {
    return (
      this.rules.findLast((rule) => applies(rule, launch, region))?.type ??
      elementTypeNamed(pointerOf(launch, region)?.element)
    );
  }
}

/** The nearest launches after a copy (1) or before it (-1) that were given this place. */
export function* launchesGiven(place: Place, copy: Copy, direction: 1 | -1, run: Run): Generator<Reader> {
  const uses = run.usesOf(place.allocation);
  const position = run.usesBefore(place.allocation, copy.id);
  for (let step = 1; step <= MAX_USES_SEARCHED; step++) {
    const launch = uses[position + direction * step];
    if (!launch) return;
    if (launch.kind !== 'launch') continue;
    for (const region of regionsOf(launch, run.recording)) {
      const { allocation, offset, length } = region;
      const overlaps = offset < place.offset + copy.extent[0] && place.offset < offset + length;
      if (allocation === place.allocation && overlaps) yield { launch, region };
    }
  }
}
