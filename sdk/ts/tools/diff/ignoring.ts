// What `--ignore` leaves out.
import { HipxError } from '../../base/error.js';
import { printable } from '../../base/messages.js';
import type { Launch } from '../../formats/recording/model.js';
import { type Finding, isDifference, type LaunchFinding } from './findings.js';
import { type Extent, extentsAt, extentsIn, Places } from './places.js';
import type { Run } from './run.js';

/** With neither an argument nor a name, it is for the whole kernel. */
export interface IgnoreRule {
  readonly text: string;
  readonly kernel: string;
  readonly argument?: number;
  readonly field?: number;
  /** Of a parameter, a declared buffer or a variable. */
  readonly name?: string;
}

/** KERNEL, [KERNEL:]ARG or [KERNEL]:NAME. Two colons together belong to a C++ name. */
export function parseIgnoreRule(text: string): IgnoreRule {
  const colon = text.search(/(?<!:):(?!:)/);
  const [kernel, part] =
    colon >= 0
      ? [text.slice(0, colon), text.slice(colon + 1)]
      : /^\d+(\+\d+)?$/.test(text)
        ? ['', text]
        : [text];
  if ((part ?? kernel).trim() === '')
    throw new HipxError(`--ignore "${printable(text)}": give KERNEL, ARG, KERNEL:ARG, KERNEL:NAME or :NAME`);
  const [, argument, field] = /^(\d+)(?:\+(\d+))?$/.exec(part ?? '') ?? [];
  if (argument === undefined) return { text, kernel, name: part };
  return { text, kernel, argument: Number(argument), field: field === undefined ? undefined : Number(field) };
}

/** A launch's argument, or the memory behind one of its pointers. */
export interface Part {
  readonly argument: number;
  readonly field?: number;
  readonly name?: string;
}

const isForKernel = ({ argument, name }: IgnoreRule): boolean => argument === undefined && name === undefined;

function applies(rule: IgnoreRule, launch: Launch, part?: Part): boolean {
  if (!launch.name.includes(rule.kernel)) return false;
  if (isForKernel(rule) || !part) return isForKernel(rule);
  if (rule.name !== undefined) return [part.name, launch.args[part.argument]?.name].includes(rule.name);
  return rule.argument === part.argument && (rule.field ?? part.field) === part.field;
}

function partsOf({ args, effects }: Launch): Part[] {
  return [
    ...args.flatMap(({ pointees }, argument) => [
      { argument },
      ...pointees.map(({ field }) => ({ argument, field })),
    ]),
    ...effects.flatMap(({ buffers = [] }) => buffers.map(({ name }) => ({ argument: -1, name }))),
  ];
}

export class Ignoring {
  constructor(readonly rules: readonly IgnoreRule[]) {}

  /** With no part, the whole launch. */
  has(launch: Launch, part?: Part): boolean {
    return this.rules.some((rule) => applies(rule, launch, part));
  }

  /** The rules that name nothing in these runs. */
  unused(runs: readonly Run[]): IgnoreRule[] {
    const isUsedBy = (rule: IgnoreRule, launch: Launch): boolean =>
      launch.name.includes(rule.kernel) &&
      [undefined, ...partsOf(launch)].some((part) => applies(rule, launch, part));
    return this.rules.filter(
      (rule) => !runs.some(({ work }) => work.some((each) => each.kind === 'launch' && isUsedBy(rule, each))),
    );
  }
}

function extentsOf(all: LaunchFinding['memory'], moment: 'before' | 'after' | 'output'): Extent[] {
  return all.flatMap((memory) => extentsIn(memory, memory[moment]));
}

/** Also leaves out the copies and fills whose differences only go into what is ignored, or only come from it. */
export function withoutIgnoredTransfers(findings: readonly Finding[]): Finding[] {
  const ignored = new Set<Finding>();
  const [readByIgnored, readByOthers, leftByIgnored] = [new Places(), new Places(), new Places()];
  for (const finding of findings.toReversed()) {
    if (finding.kind === 'launch') {
      readByIgnored.add(extentsOf(finding.ignored, 'before'));
      readByOthers.add(extentsOf(finding.memory, 'before'));
    } else if (finding.kind === 'transfer' && isDifference(finding)) {
      const into = extentsAt(finding, 'destination');
      if (readByIgnored.overlaps(into) && !readByOthers.overlaps(into)) ignored.add(finding);
      if (ignored.has(finding)) readByIgnored.add(extentsAt(finding, 'source'));
    }
  }
  for (const finding of findings) {
    if (finding.kind === 'launch') {
      leftByIgnored.add(extentsOf(finding.ignored, 'after'));
      leftByIgnored.remove(extentsOf(finding.memory, 'output'));
      continue;
    }
    const [from, into] = [extentsAt(finding, 'source'), extentsAt(finding, 'destination')];
    const onlyCarries = finding.kind === 'transfer' && finding.settings.length === 0 && isDifference(finding);
    if (onlyCarries && from.length > 0 && leftByIgnored.covers(from)) ignored.add(finding);
    leftByIgnored[ignored.has(finding) ? 'add' : 'remove'](into);
  }
  return findings.map((finding) =>
    finding.kind === 'transfer' && ignored.has(finding) && !finding.endsOtherwise
      ? { ...finding, settings: [], data: undefined, ignoresDifference: true }
      : finding,
  );
}
