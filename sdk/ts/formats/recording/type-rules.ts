// The type in which a launch's memory is compared: what `--type` says, or else the recording.
import { HipxError } from '../../base/error.js';
import { ELEMENT_TYPES, type ElementType, elementTypeNamed } from './element-types.js';
import type { Launch } from './model.js';
import { elementOf, type Region } from './regions.js';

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

/** The rules that name no pointer of these launches. */
export function unusedRules(rules: readonly TypeRule[], launches: readonly Launch[]): TypeRule[] {
  const isUsed = (rule: TypeRule): boolean =>
    launches.some((launch) =>
      launch.args.some(({ pointees }, argument) =>
        pointees.some(({ field }) => applies(rule, launch, { argument, field })),
      ),
    );
  return rules.filter((rule) => rule.argument !== undefined && !isUsed(rule));
}

/** For memory whose type nothing states. */
export function fallbackType(rules: readonly TypeRule[]): ElementType | undefined {
  return rules.findLast(({ argument }) => argument === undefined)?.type;
}

export function statedType(
  rules: readonly TypeRule[],
  launch: Launch,
  region: Region,
): ElementType | undefined {
  return (
    rules.findLast((rule) => applies(rule, launch, region))?.type ??
    elementTypeNamed(elementOf(launch, region))
  );
}
