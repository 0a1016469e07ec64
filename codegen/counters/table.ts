// The table of counters that libhipx_sdk and the TypeScript side both read. sdk/ts/api/counter-table.ts gives its format.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { accumulators, builtInCounters, knownLimits } from '../data/counters.js';
import type { OutputFile } from '../emit/output-file.js';
import { type CounterDefinition, parseCounterDefinitions } from './definitions.js';
import { type Resolution, toPostfix } from './expression.js';

/** The second is the file's older name. */
const ROCM_DEFINITIONS = ['config.yaml', 'counter_defs.yaml'];
const MAX_PROGRAM_LENGTH = 10_000;

/** The formulas of one architecture, with every derived counter expanded down to events. */
class Formulas {
  private readonly expanded = new Map<string, readonly string[] | undefined>();

  constructor(
    private readonly architecture: string,
    private readonly byName: ReadonlyMap<string, CounterDefinition>,
  ) {}

  /** With `!` and the reason if hipx cannot count it. */
  textOf({ name, source }: CounterDefinition): string {
    try {
      // Each part of the GPU has its own copy of GRBM's clocks, so adding them up would mean nothing.
      const reduction = 'block' in source && source.block === 'GRBM' ? 'max' : 'sum';
      return [...this.expand(name, 'NONE'), reduction].join(' ');
    } catch (error) {
      return `!${(error as Error).message}`;
    }
  }

  private accumulated(name: string, resolution: Exclude<Resolution, 'NONE'>): string {
    const [event = '', ...rest] = this.expand(name, 'NONE');
    if (!/^SQ:\d+$/.test(event) || rest.length > 0)
      throw new Error(`it needs accumulate() of ${name}, which is no event of the SQ block`);
    const events = accumulators.find(({ architectures }) => architectures.test(this.architecture));
    if (!events) throw new Error('it needs accumulate(), which hipx cannot do on this GPU');
    return `${event}:${events[resolution]}`;
  }

  private readonly expand = (name: string, resolution: Resolution): readonly string[] => {
    if (resolution !== 'NONE') return [this.accumulated(name, resolution)];
    const source = this.byName.get(name)?.source;
    if (!source && /^[a-z_]+$/.test(name)) return [`$${name}`];
    if (!source) throw new Error(`it needs ${name}, which is not defined`);
    if ('block' in source) return [`${source.block}:${source.event}`];
    const known = this.expanded.get(name);
    if (known) return known;
    if (this.expanded.has(name)) throw new Error(`${name} is defined by itself`);
    this.expanded.set(name, undefined);
    try {
      const program = toPostfix(source.expression, this.expand);
      if (program.length > MAX_PROGRAM_LENGTH) throw new Error(`${name} expands to too long a formula`);
      this.expanded.set(name, program);
      return program;
    } catch (error) {
      this.expanded.delete(name);
      throw error;
    }
  };
}

export function counterTable(definitions: readonly CounterDefinition[]): string {
  const rows = new Map<string, { name: string; architectures: string[]; rest: string[] }>();
  const architectures = [...new Set(definitions.flatMap((each) => each.architectures))].sort();
  for (const architecture of architectures) {
    const own = definitions.filter((each) => each.architectures.includes(architecture));
    const byName = new Map(own.map((each) => [each.name, each]));
    const formulas = new Formulas(architecture, byName);
    for (const definition of byName.values()) {
      const { name, description } = definition;
      const rest = [formulas.textOf(definition), description].map((text) => text.replace(/\s+/g, ' ').trim());
      const key = [name, ...rest].join('\t');
      rows.set(key, { name, rest, architectures: [...(rows.get(key)?.architectures ?? []), architecture] });
    }
  }
  const limits = knownLimits.map(
    (limit) =>
      `#limit\t${architectures.filter((each) => limit.architectures.test(each)).join(' ')}\t${limit.block}\t${limit.counters}\n`,
  );
  const lines = [...rows.values()].map(
    (row) => `${[row.name, row.architectures.join(' '), ...row.rest].join('\t')}\n`,
  );
  return [...limits, ...lines.sort()].join('');
}

/** From the ROCm that holds `includeDir` if it defines counters, else from hipx's own short list. */
export function emitCounterTable(includeDir: string): OutputFile[] {
  const path = ROCM_DEFINITIONS.map((name) => join(includeDir, '../share/rocprofiler-sdk', name)).find(
    existsSync,
  );
  const definitions = path ? parseCounterDefinitions(readFileSync(path, 'utf8'), path) : builtInCounters;
  return [{ path: 'counters.tsv', text: counterTable(definitions) }];
}
