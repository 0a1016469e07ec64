// A large program registers thousands of kernels before it starts, and those calls would bury the rest.
import type { StoredEvent } from '../../formats/trace/decode.js';

const REGISTRATION = /^__hip(Register|Unregister)/;
/** A run that is no longer than this is printed whole. */
const LINES_KEPT = 12;

export class RegistrationFolder {
  private run = 0;
  private prefix = '';
  private readonly folded = new Map<string, number>();

  constructor(private readonly print: (line: string) => void) {}

  /** Whether the event is folded into a line that comes later. `prefix` is for that line. */
  folds(event: StoredEvent, prefix: string): boolean {
    if (event.kind !== 'call' || !REGISTRATION.test(event.name) || event.unfinished) {
      this.finish();
      return false;
    }
    if (++this.run <= LINES_KEPT) return false;
    if (this.folded.size === 0) this.prefix = prefix;
    this.folded.set(event.name, (this.folded.get(event.name) ?? 0) + 1);
    return true;
  }

  finish(): void {
    this.run = 0;
    if (this.folded.size === 0) return;
    const counts = [...this.folded].map(([name, count]) => `${name} ×${count}`).join(', ');
    this.print(`${this.prefix}... and ${counts} (-e @hip prints each)\n`);
    this.folded.clear();
  }
}
