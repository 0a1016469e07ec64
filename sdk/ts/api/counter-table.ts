// counters.tsv has a line for each formula of a counter: name, architectures, formula and description, with tabs
// between. A formula is `!` and why the counter is unavailable, or these words in postfix order:
//   12.5  $simd_count   a number, or a property of the GPU
//   SQ:4  SQ:5:185      an event, or one as a second event adds it up over time
//   + - * /
//   sum avr min max     over all samples, or as in sum/XCC over one dimension
//   XCC=0,2             keeps the samples with these indices
// A line `#limit`, architectures, block and number says how many events of that block can be counted at once.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../base/error.js';
import { buildWithHsa } from '../setup/platform.js';
import { suggestion } from '../base/suggest.js';

export interface CounterInfo {
  readonly name: string;
  readonly description: string;
  /** The hardware events that it takes, as formulas write them. */
  readonly events: readonly string[];
  /** Why hipx cannot count it, if so. */
  readonly unavailable?: string;
}

export class CounterTable {
  private readonly rows: (CounterInfo & { architectures: string[] })[] = [];
  private readonly limits: { architectures: string[]; block: string; limit: number }[] = [];

  static ofBuild(): CounterTable {
    const { prefix } = buildWithHsa('counting');
    return new CounterTable(readFileSync(join(prefix, 'share/hipx/counters.tsv'), 'utf8'));
  }

  constructor(text: string) {
    for (const line of text.split('\n').filter(Boolean)) {
      const [name = '', second = '', third = '', fourth = ''] = line.split('\t');
      if (name === '#limit') {
        this.limits.push({ architectures: second.split(' '), block: third, limit: Number(fourth) });
        continue;
      }
      const use = third.startsWith('!')
        ? { events: [], unavailable: third.slice(1) }
        : { events: [...new Set(third.match(/\w+(:\d+)+/g))] };
      this.rows.push({ name, architectures: second.split(' '), description: fourth, ...use });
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
        `there is no counter ${unknown}${architecture ? ` on ${architecture}` : ''}${hint || '; `hipx counters` lists them'}`,
      );
    }
    const problems = (architecture ? [architecture] : this.architectures()).flatMap((each) => {
      const chosen = this.offeredBy(each).filter(({ name }) => names.includes(name));
      return chosen.length === new Set(names).size ? [this.problemWith(chosen, each)] : [];
    });
    if (!problems.includes(undefined))
      throw new HipxError(problems[0] ?? `no one GPU has all of ${names.join(', ')}`);
  }

  private problemWith(chosen: readonly CounterInfo[], architecture: string): string | undefined {
    const broken = chosen.find((each) => each.unavailable);
    if (broken) return `${broken.name} cannot be counted: ${broken.unavailable}`;
    const events = [...new Set(chosen.flatMap((each) => each.events))];
    // An accumulated event takes two counters, of which the first also gives the event by itself.
    const counters = events.flatMap((event) => {
      if (event.split(':').length > 2) return [event, event];
      return events.some((other) => other.startsWith(`${event}:`)) ? [] : [event];
    });
    for (const { block, limit } of this.limits.filter((each) => each.architectures.includes(architecture))) {
      const needed = counters.filter((event) => event.startsWith(`${block}:`)).length;
      if (needed > limit) return `the set needs ${needed} ${block} counters, and the GPU has ${limit}`;
    }
    return undefined;
  }
}
