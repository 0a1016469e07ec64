// What a file says of the process that it comes from.
import type { Gap } from '../../api/gap.js';

export interface Description {
  /** `trace`, or `recording` for the output of `hipx record`. */
  readonly content: string;
  readonly host: string;
  readonly pid: number;
  /** In an MPI or Slurm job. */
  readonly rank?: number;
  readonly command: readonly string[];
  /** It ran on the virtual GPU, so its device times say nothing of hardware. */
  readonly virtualGpu: boolean;
  /** What its writer knew to be lacking. */
  readonly gaps?: readonly Gap[];
  /** A writer may add more. */
  readonly [other: string]: unknown;
}

function wholeNumber(value: unknown): number | undefined {
  return Number.isInteger(value) && (value as number) >= 0 && (value as number) < 2 ** 31
    ? (value as number)
    : undefined;
}

/** One that cannot be understood is still a gap. */
function checkedGap(stored: unknown): Gap {
  const { kind, reason, count } = (stored ?? {}) as Partial<Gap>;
  return {
    kind: typeof kind === 'string' ? kind : 'process',
    reason: typeof reason === 'string' ? reason : 'something was missed, for a reason that cannot be read',
    count: Number.isSafeInteger(count) ? Math.max(1, count as number) : 1,
  };
}

/** Whatever a file holds, the named fields have their types. */
export function checkedDescription(fields: Readonly<Record<string, unknown>>): Description {
  const { content, host, pid, rank, command, virtualGpu, gaps } = fields;
  return {
    ...fields,
    content: typeof content === 'string' ? content : 'trace',
    host: typeof host === 'string' ? host : '',
    pid: wholeNumber(pid) ?? 0,
    rank: wholeNumber(rank),
    command: Array.isArray(command) ? command.filter((word) => typeof word === 'string') : [],
    virtualGpu: virtualGpu === true,
    ...(gaps !== undefined && { gaps: [gaps].flat().map(checkedGap) }),
  };
}
