// The table of counters that libhipx_sdk and the TypeScript side both read. sdk/ts/api/counter-table.ts gives its format.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { blockLimits, builtInCounters } from '../data/counters.js';
import type { OutputFile } from '../emit/output-file.js';
import { type CounterDefinition, parseCounterDefinitions } from './definitions.js';
import { toPostfix } from './expression.js';

const ROCM_DEFINITIONS = '../share/rocprofiler-sdk/counter_defs.yaml';
const MAX_PROGRAM_LENGTH = 10_000;

/** The formulas of one architecture, with every derived counter expanded down to events. */
class Formulas {
  private readonly expanded = new Map<string, readonly string[] | undefined>();

  constructor(private readonly byName: ReadonlyMap<string, CounterDefinition>) {}

  /** With `!` and the reason if hipx cannot count it. */
  textOf({ name, source }: CounterDefinition): string {
    try {
      // Each part of the GPU has its own copy of GRBM's clocks, so adding them up would mean nothing.
      const reduction = 'block' in source && source.block === 'GRBM' ? 'max' : 'sum';
      return [...this.expand(name), reduction].join(' ');
    } catch (error) {
      return `!${(error as Error).message}`;
    }
  }

  private readonly expand = (name: string): readonly string[] => {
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
  for (const architecture of [...new Set(definitions.flatMap((each) => each.architectures))].sort()) {
    const own = definitions.filter((each) => each.architectures.includes(architecture));
    const byName = new Map(own.map((each) => [each.name, each]));
    const formulas = new Formulas(byName);
    for (const definition of byName.values()) {
      const { name, description } = definition;
      const rest = [formulas.textOf(definition), description].map((text) => text.replace(/\s+/g, ' ').trim());
      const key = [name, ...rest].join('\t');
      rows.set(key, { name, rest, architectures: [...(rows.get(key)?.architectures ?? []), architecture] });
    }
  }
  const limits = Object.entries(blockLimits).map(([block, limit]) => `#limit\t${block}\t${limit}\n`);
  const lines = [...rows.values()].map(
    (row) => `${[row.name, row.architectures.join(' '), ...row.rest].join('\t')}\n`,
  );
  return [...limits, ...lines.sort()].join('');
}

/** From the ROCm that holds `includeDir` if it defines counters, else from hipx's own short list. */
export function emitCounterTable(includeDir: string): OutputFile[] {
  const path = join(includeDir, ROCM_DEFINITIONS);
  const definitions = existsSync(path)
    ? parseCounterDefinitions(readFileSync(path, 'utf8'), path)
    : builtInCounters;
  return [{ path: 'counters.tsv', text: counterTable(definitions) }];
}
