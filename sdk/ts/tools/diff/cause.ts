// Picks, from all that differs, what made the rest differ.
import { allocationOf, isLeftOut, type Work } from '../../formats/recording/model.js';
import { fieldOf } from '../../formats/recording/regions.js';
import {
  dataDiffers,
  type Finding,
  isDifference,
  type LaunchFinding,
  type LoneFinding,
  type MemoryFinding,
  type TransferFinding,
} from './findings.js';
import { differs } from '../../formats/recording/memory/mismatch.js';
import type { Run, RunName } from './run.js';
import { launchesGiven, type Reader } from './typing.js';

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
    }
  | { readonly kind: 'transfer'; readonly finding: TransferFinding; readonly reader?: Victim }
  | { readonly kind: 'lone'; readonly finding: LoneFinding; readonly reader?: Victim };

/** The kernel argument through which a difference first reached a kernel. */
export interface Victim {
  readonly launch: Reader['launch'];
  readonly argument: number;
  readonly field?: number;
  readonly name?: string;
}

type Runs = Readonly<Record<RunName, Run>>;

function mayWrite(work: Work, allocation: number): boolean {
  if (work.kind !== 'launch') return work.destination?.allocation === allocation;
  return work.effects.some(
    ({ allocation: touched, before, after }) =>
      touched === allocation && (isLeftOut(before) || isLeftOut(after) || before.hash !== after.hash),
  );
}

/** The last operation that wrote one of these allocations and that the runs do not have in common. */
function lastWriter(
  earlier: readonly Finding[],
  allocations: Partial<Record<RunName, number>>,
): LoneFinding | TransferFinding | undefined {
  const writes = (work: Work, run: RunName): boolean => mayWrite(work, allocations[run] ?? -1);
  return earlier.findLast((finding): finding is LoneFinding | TransferFinding =>
    finding.kind === 'lone'
      ? writes(finding.work, finding.run)
      : finding.kind === 'transfer' &&
        isDifference(finding) &&
        (writes(finding.a, 'a') || writes(finding.b, 'b')),
  );
}

function blame(finding: LoneFinding | TransferFinding, reader?: Victim): Cause {
  return finding.kind === 'lone' ? { kind: 'lone', finding, reader } : { kind: 'transfer', finding, reader };
}

function causeOfLaunch(finding: LaunchFinding, earlier: readonly Finding[], runs: Runs): Cause {
  const victim = ({ argument, field, name }: MemoryFinding): Victim => ({
    launch: finding.a,
    argument,
    field,
    name,
  });
  const inputs = finding.memory.filter(({ before }) => differs(before));
  for (const input of inputs) {
    const writer = lastWriter(earlier, input.allocations);
    if (writer) return blame(writer, victim(input));
  }
  const [input] = inputs;
  const output = finding.memory.find(({ after }) => differs(after));
  if (finding.settings.length > 0) return { kind: 'configuration', finding, output };
  if (input) {
    const hostCanWrite = allocationOf(runs.a.recording, input.allocations.a).memory !== 'device';
    const tolerated = earlier.findLast(
      (each): each is LaunchFinding =>
        each.kind === 'launch' &&
        each.memory.some(
          ({ allocations, after }) => allocations.a === input.allocations.a && !!after?.tolerated,
        ),
    );
    return { kind: 'input', finding, input, hostCanWrite, tolerated };
  }
  if (!output) return { kind: 'configuration', finding };

  // A copy that only one run made is probably the cause. An extra fill often only clears memory that is then written.
  let suspect: LoneFinding | undefined;
  for (const memory of finding.memory.filter(({ before }) => before && before.unwritten > 0)) {
    const writer = lastWriter(earlier, memory.allocations);
    if (writer?.kind === 'lone' && writer.work.kind === 'fill') suspect = writer;
    else if (writer) return blame(writer, victim(memory));
  }
  return { kind: 'kernel', finding, output, suspect };
}

function causeOfTransfer(finding: TransferFinding, earlier: readonly Finding[], runs: Runs): Cause {
  const { a, b } = finding;
  if (a.kind !== 'copy' || b.kind !== 'copy') return blame(finding);
  const writer = lastWriter(earlier, { a: a.source?.allocation, b: b.source?.allocation });
  if (writer) return blame(writer);
  const [reader] = a.destination ? launchesGiven(a.destination, a, 1, runs.a) : [];
  if (!reader) return blame(finding);
  const { launch, region } = reader;
  return blame(finding, {
    launch,
    argument: region.argument,
    field: fieldOf(launch, region),
    name: region.name,
  });
}

/** Starts from the first data that differ, so that a harmless difference before them does not take the blame. */
export function findCause(findings: readonly Finding[], runs: Runs): Cause | undefined {
  const withData = findings.findIndex(dataDiffers);
  const position = withData >= 0 ? withData : findings.findIndex(isDifference);
  const finding = findings[position];
  if (!finding) return undefined;
  const earlier = findings.slice(0, position);
  if (finding.kind === 'lone') return blame(finding);
  return finding.kind === 'launch'
    ? causeOfLaunch(finding, earlier, runs)
    : causeOfTransfer(finding, earlier, runs);
}
