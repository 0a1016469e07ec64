// `hipx check`, with the public SDK alone.
import { groupBy } from '../../base/group.js';
import { gaps, type KernelCoverage, onShutdown } from '../../core.js';
import { addLeaks, followAllocations } from './allocations.js';
import { Processes } from './checked-process.js';
import { describe, type Finding } from './describe.js';
import { Findings } from './findings.js';
import { Kernels } from './kernels.js';
import type { Checks } from './probes/common.js';
import { followRuntimeMemory } from './runtime-memory.js';
import { type Suppression, suppresses } from './suppressions.js';
import { checkTransfers } from './transfers.js';

export interface CheckOptions extends Checks {
  readonly leaks: boolean;
  readonly kernel: RegExp | undefined;
  readonly budget: number;
  readonly suppressions: readonly Suppression[];
}

export interface Unchecked {
  /** Absent if it is not about one kernel. */
  readonly kernel?: string;
  readonly launches?: number;
  readonly reason: string;
}

export interface CheckReport {
  readonly findings: readonly Finding[];
  /** How many more there are, and which lines of the file took none. */
  readonly suppressed: number;
  readonly unusedSuppressions: readonly string[];
  readonly checked: { readonly launches: number; readonly kernels: number; readonly processes: number };
  readonly unchecked: readonly Unchecked[];
}

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

function uncheckedIn(coverage: readonly KernelCoverage[]): Unchecked[] {
  const incomplete = coverage.filter(({ reasons }) => reasons.length > 0);
  return [...groupBy(incomplete, ({ kernel }) => kernel.name)].map(([kernel, all]) => ({
    kernel,
    launches: sum(all.map(({ launches, instrumented }) => launches - instrumented)),
    reason: [...new Set(all.flatMap(({ reasons }) => reasons))].join('; '),
  }));
}

/** Call the result once the program has ended. */
export function startCheck(options: CheckOptions): () => CheckReport {
  const processes = new Processes();
  const findings = new Findings();
  const kernels = new Kernels(processes, findings, options, options.kernel);
  followAllocations(processes, findings, { ...options, flushFindings: () => kernels.flush() });
  followRuntimeMemory(processes);
  checkTransfers(processes, findings);
  onShutdown((device) => {
    const process = processes.current();
    process.memory.table.forget(device);
    process.hasEndedWell = true;
  });

  return () => {
    const coverage = kernels.finish();
    if (options.leaks) addLeaks(processes, findings);
    for (const { pid, memory, hasLaunched, hasEndedWell } of processes.all.values()) {
      if (memory.table.isFull)
        findings.omissions.add(`the bounds of allocations in process ${pid}, once it had too many`);
      if (hasLaunched && !hasEndedWell)
        findings.omissions.add(`any kernel that was still running when process ${pid} ended suddenly`);
    }
    const entries = [...findings.entries.values()];
    const { suppressions } = options;
    const shown = entries.filter(({ first }) => !suppressions.some((each) => suppresses(each, first)));
    const unused = suppressions.filter((each) => !entries.some(({ first }) => suppresses(each, first)));
    const ran = coverage.filter(({ instrumented }) => instrumented > 0);
    const missed = gaps().flatMap(({ reason }) =>
      reason.startsWith('a kernel ran without') ? [] : [reason],
    );
    return {
      findings: shown.map(describe),
      suppressed: entries.length - shown.length,
      unusedSuppressions: unused.map(({ place }) => place),
      checked: {
        launches: sum(ran.map(({ instrumented }) => instrumented)),
        kernels: new Set(ran.map(({ kernel }) => kernel.mangledName)).size,
        processes: processes.all.size,
      },
      unchecked: [
        ...uncheckedIn(coverage),
        ...[...kernels.unchosenLaunches].map(([kernel, launches]) => ({
          kernel,
          launches,
          reason: 'it does not match -k',
        })),
        ...[...findings.omissions, ...missed].map((reason) => ({ reason })),
      ],
    };
  };
}
