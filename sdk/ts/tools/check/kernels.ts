// Has kernels checked, and makes findings of what their probes send.
import { entryOf } from '../../base/group.js';
import { matchesKernel } from '../../base/kernel-matcher.js';
import {
  channel,
  type ChannelOrigin,
  type ChannelValues,
  HipxError,
  type InstrumentedKernel,
  type InstrumentHandle,
  type KernelIdentity,
  onInstrument,
} from '../../core.js';
import type { CheckedProcess, Processes } from './checked-process.js';
import type { Access, Entry, Findings, Kind, Occurrence } from './findings.js';
import { KernelProbes, type ProbedKernel } from './kernel-probes.js';
import { Launches, type PastLaunch } from './launches.js';
import { holds, nearest, placementOf } from './memory/placement.js';
import { type Checks, PROBLEM, RECORD_FIELDS, SITE, tallyOf } from './probes/common.js';

const ACCESS_KINDS = ['read', 'write', 'atomic'] as const;
const SPACES = ['memory', 'LDS', 'scratch'] as const;

/** For a misaligned atomic, the probe says which space it is. */
const MEANINGS: Record<number, readonly [Kind, Access['space']?]> = {
  [PROBLEM.outside]: ['out-of-bounds', 'memory'],
  [PROBLEM.outsideLds]: ['lds-out-of-bounds', 'LDS'],
  [PROBLEM.outsideScratch]: ['scratch-out-of-bounds', 'scratch'],
  [PROBLEM.misaligned]: ['misaligned-atomic'],
  [PROBLEM.unwritten]: ['uninitialized', 'memory'],
  [PROBLEM.unwrittenLds]: ['uninitialized', 'LDS'],
  [PROBLEM.race]: ['race', 'LDS'],
};

interface CheckedKernel extends ProbedKernel {
  readonly process: CheckedProcess;
  /** By the place of a tally among the counters: the entries that its reports went to, and its count before each. */
  readonly reports: Map<number, { entry: Entry; earlier: bigint }[]>;
}

const keyOf = (pid: number, mangledName: string): string => `${pid} ${mangledName}`;

export class Kernels {
  private readonly checked = new Map<InstrumentedKernel, CheckedKernel>();
  private readonly launches: Launches;
  private readonly out = channel(RECORD_FIELDS, (values, origin) => this.receive(values, origin));
  private readonly handle: InstrumentHandle;
  /** Of kernels that the filter leaves out, by name. */
  readonly unchosenLaunches = new Map<string, number>();

  constructor(
    processes: Processes,
    private readonly findings: Findings,
    checks: Checks,
    filter: RegExp | undefined,
  ) {
    const probes = new KernelProbes(checks, this.out);
    const hasProbes = new Map<string, boolean>();
    const onRefused = ({ kernel }: { kernel: KernelIdentity }): void =>
      void hasProbes.set(keyOf(kernel.device.pid, kernel.mangledName), false);
    const instrument = (kernel: InstrumentedKernel): void => {
      const process = processes.current();
      process.memory.addOther(kernel.image);
      const probed = probes.addTo(kernel, process.memory.table.addressOn(kernel.device));
      this.checked.set(kernel, { ...probed, process, reports: new Map() });
      hasProbes.set(keyOf(process.pid, kernel.mangledName), true);
      if (kernel.instructions.some(({ unit }) => unit === 'image'))
        findings.omissions.add(`the image and typed buffer instructions of ${kernel.name}`);
    };
    this.handle = filter
      ? onInstrument(filter, instrument, { onRefused })
      : onInstrument(instrument, { onRefused });
    this.launches = new Launches(processes, ({ pid, kernel, instrumented }) => {
      const isChecked = hasProbes.get(keyOf(pid, kernel.mangledName));
      if (filter && !matchesKernel(filter, kernel))
        this.unchosenLaunches.set(kernel.name, 1 + (this.unchosenLaunches.get(kernel.name) ?? 0));
      return isChecked === true && instrumented;
    });
  }

  flush(): void {
    this.out.flush();
  }

  /** Once the program has ended, takes the findings' counts from the GPU. After a crash, each report counts as one. */
  finish(): ReturnType<InstrumentHandle['coverage']> {
    for (const { records, reports, process } of this.checked.values()) {
      try {
        for (const [tally, own] of reports) {
          own.sort((a, b) => Number(a.earlier - b.earlier));
          const bounds = [0n, ...own.slice(1).map(({ earlier }) => earlier), records.read()[tally] ?? 0n];
          own.forEach(
            ({ entry }, index) =>
              (entry.count += Number((bounds[index + 1] ?? 0n) - (bounds[index] ?? 0n)) - 1),
          );
        }
      } catch (error) {
        if (!(error instanceof HipxError)) throw error;
        this.findings.omissions.add(
          `how often each finding occurred in process ${process.pid}, which did not run to its end`,
        );
      }
    }
    return this.handle.coverage();
  }

  private receive(values: ChannelValues<typeof RECORD_FIELDS>, origin: ChannelOrigin): void {
    const [problem, index, , , , callId, earlier] = values;
    const { kernel } = origin.site;
    const checked = this.checked.get(kernel) as CheckedKernel;
    if (problem === PROBLEM.unwatchedBlock)
      return void this.findings.omissions.add(
        `the LDS and the barriers of some blocks of ${kernel.name}: too many ran at once`,
      );
    const launches = this.launches.find(checked.process, callId, kernel.mangledName);
    const entry = this.findings.add(occurrenceOf(values, origin, checked, launches));
    const tally = (SITE.BYTES * index + SITE.TALLY_BYTES * tallyOf(problem)) / 8;
    const reports = entryOf(checked.reports, tally, () => []);
    if (reports.at(-1)?.entry === entry) entry.count--;
    else reports.push({ entry, earlier });
  }
}

function occurrenceOf(
  [problem, index, address, form, detail]: ChannelValues<typeof RECORD_FIELDS>,
  { site: { kernel }, block, thread }: ChannelOrigin,
  { process, sites }: CheckedKernel,
  launches: readonly PastLaunch[],
): Occurrence {
  const [launch] = launches;
  const instruction = sites[index];
  const common = { process, kernel, instruction, stack: launch?.stack, function: launch?.function };
  const [kind, space = SPACES[detail] ?? 'memory'] = MEANINGS[problem] ?? [];
  if (!kind) {
    const missing = { x: detail & 1023, y: (detail >> 10) & 1023, z: detail >> 20 };
    return { ...common, kind: 'divergent-barrier', position: { block, thread: missing } };
  }
  const access = { kind: ACCESS_KINDS[form >> 8] ?? 'read', space, address, bytes: BigInt(form & 255) };
  const found = { ...common, kind, access, position: { block, thread } };
  if (kind === 'race') return { ...found, otherInstruction: sites[detail] };
  if (space === 'LDS') return { ...found, limit: launch?.ldsBytes };
  if (space === 'scratch') return { ...found, limit: kernel.hasDynamicStack ? undefined : kernel.scratch };
  // A graph may launch the kernel several times, with other arguments.
  const placements = (launches.length > 0 ? launches : [{ pointers: [] }]).map(({ pointers }) =>
    placementOf(process.memory, address, pointers, instruction?.addressArguments),
  );
  const placement = nearest(placements, address);
  const isStale =
    kind === 'out-of-bounds' &&
    placement?.block?.freed &&
    (placement.pointer ?? holds(placement.block, address));
  return { ...found, ...placement, kind: isStale ? 'use-after-free' : kind };
}
