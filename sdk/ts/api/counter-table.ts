// counters.tsv has a line for each formula of a counter: name, architectures, formula and description, with tabs
// between. A formula is in postfix order, of numbers, `+ - * /`, `sum avr min max`, events (`SQ:4`) and
// properties of the GPU (`$simd_count`); or it is `!` and why the counter is unavailable.
// A line `#limit BLOCK N` says how many events of a block can be counted at once.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../base/error.js';
import { currentBuild } from '../base/installation.js';
import { suggestion } from '../base/suggest.js';

export interface CounterInfo {
  readonly name: string;
  readonly description: string;
  /** The hardware events that it takes, as `BLOCK:NUMBER`. */
  readonly events: readonly string[];
  /** Why hipx cannot count it, if so. */
  readonly unavailable?: string;
}

export class CounterTable {
  private readonly rows: (CounterInfo & { architectures: string[] })[] = [];
  private readonly limits = new Map<string, number>();

  static ofBuild(): CounterTable {
    return new CounterTable(readFileSync(join(currentBuild().prefix, 'share/hipx/counters.tsv'), 'utf8'));
  }

  constructor(text: string) {
    for (const line of text.split('\n').filter(Boolean)) {
      const [name = '', second = '', third = '', description = ''] = line.split('\t');
      if (name === '#limit') {
        this.limits.set(second, Number(third));
        continue;
      }
      const use = third.startsWith('!')
        ? { events: [], unavailable: third.slice(1) }
        : { events: [...new Set(third.match(/\w+:\d+/g))] };
      this.rows.push({ name, architectures: second.split(' '), description, ...use });
    }
  }

  architectures(): string[] {
    return [...new Set(this.rows.flatMap((row) => row.architectures))].sort();
  }

  offeredBy(architecture: string): CounterInfo[] {
    const offered = this.rows.filter((row) => row.architectures.includes(architecture));
    if (offered.length > 0) return offered;
    throw new HipxError(
      `no counters are defined for ${architecture}, only for ${this.architectures().join(', ')}`,
    );
  }

  /** Throws unless that architecture can count them all at once. With none, some architecture must. */
  check(names: readonly string[], architecture?: string): void {
    const offered = architecture ? this.offeredBy(architecture) : this.rows;
    const unknown = names.find((name) => !offered.some((each) => each.name === name));
    if (unknown !== undefined) {
      const hint = suggestion(
        unknown,
        offered.map((each) => each.name),
      );
      throw new HipxError(
        `there is no counter ${unknown}${architecture ? ` on ${architecture}` : ''}${hint}`,
      );
    }
    const problems = (architecture ? [architecture] : this.architectures()).flatMap((each) => {
      const chosen = this.offeredBy(each).filter(({ name }) => names.includes(name));
      return chosen.length === new Set(names).size ? [this.problemWith(chosen)] : [];
    });
    if (!problems.includes(undefined))
      throw new HipxError(problems[0] ?? `no one GPU has all of ${names.join(', ')}`);
  }

  private problemWith(chosen: readonly CounterInfo[]): string | undefined {
    const broken = chosen.find((each) => each.unavailable);
    if (broken) return `${broken.name} cannot be counted: ${broken.unavailable}`;
    const events = [...new Set(chosen.flatMap((each) => each.events))];
    for (const [block, limit] of this.limits) {
      const needed = events.filter((event) => event.startsWith(`${block}:`)).length;
      if (needed > limit) return `the set needs ${needed} ${block} counters, and the GPU has ${limit}`;
    }
    return undefined;
  }
}
