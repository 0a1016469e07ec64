// How long the program is held for its work to end.
//
// Waiting makes the work run one piece at a time, so that each kernel is seen with only its own effects. But a
// kernel may be waiting for something that the program has yet to do, so no wait is without a limit.
import { NOT_READY } from '../../api/enums.js';

/** Each snapshot that is not waited for takes up memory in the program. */
const MAX_UNAWAITED = 8;

export class WaitLimits {
  private readonly slow = new Set<string>();

  constructor(readonly milliseconds: number) {}

  /** What has outlasted the limit once is not waited for again, unless too much is outstanding. */
  limitFor(name: string, outstanding: number): number {
    return this.slow.has(name) && outstanding < MAX_UNAWAITED ? 0 : this.milliseconds;
  }

  noteSlow(name: string): void {
    this.slow.add(name);
  }
}

export function errorOf(result: number | undefined): number | undefined {
  return result === 0 || result === NOT_READY ? undefined : result;
}
