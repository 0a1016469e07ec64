// Picks, from all that differs, what made the rest differ.
import { allocationOf, type Launch, type Work } from '../../formats/recording/model.js';
import { fieldOf, mayWrite } from '../../formats/recording/regions.js';
import {
  dataDiffers,
  differsInOutput,
  type Finding,
  isDifference,
  type LaunchFinding,
  type LoneFinding,
  type MemoryFinding,
  outputsOf,
  type TransferFinding,
} from './findings.js';
import { differs } from '../../formats/recording/memory/mismatch.js';
import { isTracked } from './arguments.js';
import { reaching } from './influence.js';
import { type Extent, extentOfEnd, extentsAt, extentsIn, Places, wholeAllocation } from './places.js';
import { nameOf } from './wording.js';
import type { Run, RunName } from './run.js';
import { launchesGiven } from './typing.js';

export type Cause =
  /** A kernel's inputs agree and its outputs do not. `suspect` wrote an input that the other run left unwritten. */
  | {
      readonly kind: 'kernel';
      readonly finding: LaunchFinding;
      readonly output: MemoryFinding;
      readonly suspect?: LoneFinding;
    }
  | { readonly kind: 'configuration'; readonly finding: LaunchFinding; readonly output?: MemoryFinding }
  /** An input differs that no recorded operation made differ. */
  | {
      readonly kind: 'input';
      readonly finding: LaunchFinding;
      readonly input: MemoryFinding;
      readonly hostCanWrite: boolean;
      /** The last kernel whose output there was within the tolerance, as its own type. */
      readonly tolerated?: LaunchFinding;
      /** The last kernel whose output there is ignored. */
      readonly ignored?: LaunchFinding;
      readonly reader?: Reader;
    }
  | { readonly kind: 'transfer'; readonly finding: TransferFinding; readonly reader?: Reader }
  | { readonly kind: 'lone'; readonly finding: LoneFinding; readonly reader?: Reader };

/** The kernel argument through which a difference first reached a kernel. */
export interface Reader {
  readonly launch: Launch;
  readonly argument: number;
  readonly field?: number;
  readonly name?: string;
  /** Otherwise it is known only to have been given that memory. */
  readonly hasRead: boolean;
}

type Runs = Readonly<Record<RunName, Run>>;

function writesInto(work: Work, { allocation, start, end }: Extent): boolean {
  if (work.kind === 'launch')
    return work.effects.some((effect) => effect.allocation === allocation && mayWrite(effect, start, end));
  return extentOfEnd(work, 'a', 'destination').some(
    (own) => own.allocation === allocation && own.start < end && start < own.end,
  );
}

/** The last operation that wrote some of this memory and that the runs do not have in common. */
function lastWriter(
  earlier: readonly Finding[],
  extents: readonly Extent[],
): LoneFinding | TransferFinding | undefined {
  const writes = (work: Work, run: RunName): boolean =>
    extents.some((extent) => extent.run === run && writesInto(work, extent));
  return earlier.findLast((finding): finding is LoneFinding | TransferFinding =>
    finding.kind === 'lone'
      ? writes(finding.work, finding.run)
      : finding.kind === 'transfer' &&
        isDifference(finding) &&
        (writes(finding.a, 'a') || writes(finding.b, 'b')),
  );
}

function blame(finding: LoneFinding | TransferFinding, reader?: Reader): Cause {
  return finding.kind === 'lone' ? { kind: 'lone', finding, reader } : { kind: 'transfer', finding, reader };
}

function readerOf({ a, b }: LaunchFinding, { argument, field, name }: MemoryFinding): Reader {
  return { launch: a, argument, field, name, hasRead: isTracked(a) && isTracked(b) };
}

/** The kernel arguments in which these differences arrive, also by way of further copies. */
function* arrivals(
  extents: readonly Extent[],
  later: readonly Finding[],
): Generator<[LaunchFinding, MemoryFinding]> {
  const differing = new Places(extents);
  for (const finding of later) {
    if (finding.kind === 'transfer' && differing.overlaps(extentsAt(finding, 'source')))
      differing.add(extentsAt(finding, 'destination'));
    if (finding.kind !== 'launch') continue;
    for (const memory of finding.memory)
      if (differing.overlaps(extentsIn(memory, memory.before))) yield [finding, memory];
  }
}

function firstReaderOf(writer: LoneFinding | TransferFinding, later: readonly Finding[]): Reader | undefined {
  const [work, run] = writer.kind === 'lone' ? [writer.work, writer.run] : ([writer.a, 'a'] as const);
  const [whole] = work.kind === 'launch' ? [] : extentOfEnd(work, run, 'destination');
  let first: Reader | undefined;
  for (const [finding, memory] of arrivals(extentsAt(writer, 'destination'), later)) {
    const reader = readerOf(finding, memory);
    // In a pool every kernel is given all that follows its pointers, so one that points into the data is likelier.
    if (
      reader.hasRead ||
      !whole ||
      memory.allocations[run] !== whole.allocation ||
      memory.origins[run] >= whole.start
    )
      return reader;
    first ??= reader;
    if (differsInOutput(finding)) break;
  }
  return first;
}

function causeOfLaunch(finding: LaunchFinding, earlier: readonly Finding[], runs: Runs): Cause {
  const inputs = finding.memory.filter(({ before }) => differs(before));
  for (const input of inputs) {
    const writer = lastWriter(earlier, extentsIn(input, input.before));
    if (writer) return blame(writer, readerOf(finding, input));
  }
  const [input] = inputs;
  const output = finding.memory.find((memory) => differs(memory.output));
  if (finding.settings.length > 0) return { kind: 'configuration', finding, output };
  if (input) {
    const hostCanWrite = allocationOf(runs.a.recording, input.allocations.a).memory !== 'device';
    const extents = extentsIn(input, input.before);
    const launches = earlier.filter((each) => each.kind === 'launch');
    const tolerated = launches.findLast((each) =>
      each.memory.some(
        ({ allocations, after }) => allocations.a === input.allocations.a && !!after?.tolerated,
      ),
    );
    const places = new Places(extents);
    const ignored = launches.findLast((each) =>
      each.ignored.some((memory) => places.overlaps(extentsIn(memory, memory.output))),
    );
    const [arrival] = arrivals(extents, launches);
    const reader = arrival && readerOf(...arrival);
    return {
      kind: 'input',
      finding,
      input,
      hostCanWrite,
      tolerated,
      ignored,
      reader: reader?.hasRead ? reader : undefined,
    };
  }
  if (!output) return { kind: 'configuration', finding };

  // A copy that only one run made is probably the cause. An extra fill often only clears memory that is then written.
  let suspect: LoneFinding | undefined;
  for (const memory of finding.memory.filter(({ before }) => before && before.unwritten > 0)) {
    const { a, b } = memory.allocations;
    const writer = lastWriter(earlier, [wholeAllocation('a', a), wholeAllocation('b', b)]);
    if (writer?.kind === 'lone' && writer.work.kind === 'fill') suspect = writer;
    else if (writer) return blame(writer, readerOf(finding, memory));
  }
  return { kind: 'kernel', finding, output, suspect };
}

/** For a comparison that has stopped before any kernel. */
function nextGiven({ a: copy }: TransferFinding, { a: run }: Runs): Reader | undefined {
  const [reader] =
    copy.kind === 'copy' && copy.destination ? launchesGiven(copy.destination, copy, 1, run) : [];
  if (!reader) return undefined;
  const { launch, region } = reader;
  return {
    launch,
    argument: region.argument,
    field: fieldOf(launch, region),
    name: nameOf(launch, region),
    hasRead: false,
  };
}

/**
 * Starts from the first output that differs, and goes back to what reached it. So a difference without an effect takes
 * the blame only if there is no other.
 */
export function findCause(
  all: readonly Finding[],
  harmless: ReadonlySet<Finding>,
  runs: Runs,
  isWhole: boolean,
): Cause | undefined {
  const firstOutput = all.find((each) => outputsOf(each).length > 0);
  const suspects = firstOutput
    ? reaching(all.slice(0, all.indexOf(firstOutput) + 1), (each) => each === firstOutput)
    : new Set(all.filter((each) => isDifference(each) && !harmless.has(each)));
  const candidates = all.filter((each) => suspects.size === 0 || suspects.has(each));
  const finding = candidates.find(dataDiffers) ?? candidates.find(isDifference);
  if (!finding) return undefined;
  const earlier = all
    .slice(0, all.indexOf(finding))
    .filter((each) => each.kind !== 'transfer' || suspects.size === 0 || suspects.has(each));
  const cause =
    finding.kind === 'launch'
      ? causeOfLaunch(finding, earlier, runs)
      : blame((finding.kind === 'transfer' && lastWriter(earlier, extentsAt(finding, 'source'))) || finding);
  if (cause.kind !== 'transfer' && cause.kind !== 'lone') return cause;
  const reader = firstReaderOf(cause.finding, all.slice(all.indexOf(cause.finding) + 1)) ?? cause.reader;
  return {
    ...cause,
    reader: reader ?? (cause.kind === 'transfer' && !isWhole ? nextGiven(cause.finding, runs) : undefined),
  };
}
