// The checker's state for each process.
import { readFileSync } from 'node:fs';

import { NOT_READY, RELAXED_CAPTURE } from '../../api/enums.js';
import { entryOf } from '../../base/group.js';
import { currentProcess, hip, type HookedProcess, type Operation } from '../../core.js';
import { jobPlace } from '../../formats/container/ranks.js';
import { type Block, MemoryMap } from './memory/memory-map.js';

/** A wait for a stream ends after this long, in case its kernel waits for what the thread does next. */
export const WAIT_LIMIT_MS = 10_000;

/** Asking about a stream in any other way could ruin a capture. */
export function isIdle(stream: Operation['stream']): boolean {
  const [mode, capture] = [{ value: RELAXED_CAPTURE }, { value: 0 }];
  hip.hipThreadExchangeStreamCaptureMode(mode);
  hip.hipStreamIsCapturing(stream, capture);
  const status: number = capture.value === 0 ? hip.hipStreamQuery(stream) : 0;
  hip.hipThreadExchangeStreamCaptureMode(mode);
  return status !== NOT_READY;
}

function rankOf(pid: number): number | undefined {
  const variables = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
  return jobPlace(Object.fromEntries(variables.map((each) => each.split('=', 2) as [string, string])))?.rank;
}

export class CheckedProcess {
  readonly memory = new MemoryMap();
  /** By their handles. */
  readonly arrays = new Map<bigint, Block>();
  readonly rank: number | undefined;
  /** The size that each thread has asked for, while it is in a call that allocates. */
  readonly requests = new Map<number, bigint>();
  /** Its runtime has shut down, so it has had its chance to free everything. */
  hasEndedWell = false;
  hasLaunched = false;

  constructor(readonly pid: number) {
    this.rank = rankOf(pid);
  }
}

export class Processes {
  readonly all = new Map<HookedProcess, CheckedProcess>();

  /** That of the running hook. */
  current(): CheckedProcess {
    const process = currentProcess();
    return entryOf(this.all, process, () => new CheckedProcess(process.pid));
  }
}
