// Prints and changes each argument and result, as the C++ hooks of every_function.h do.
import { readFileSync } from 'node:fs';

import { onEnter, onExit } from 'hipx';

type Values = Record<string, unknown>;
type Leaf = { path: string[]; kind: string };

const plans = JSON.parse(readFileSync(process.env.PLANS ?? '', 'utf8')) as Record<
  string,
  Record<string, Leaf[]>
>;

function changed(value: unknown, kind: string): unknown {
  if (typeof value === 'boolean') return !value;
  if (typeof value === 'string') return `${value}x`;
  if (typeof value === 'number') return value + 1;
  return BigInt(String(value)) + (kind === 'Address' ? 8n : 1n);
}

function printAndChange(stage: string, values: object, leaves: Leaf[] = []): void {
  const seen = leaves.map(({ path, kind }) => {
    const owner = path.slice(0, -1).reduce((outer, key) => outer[key] as Values, values as Values);
    const key = path.at(-1) ?? '';
    const value = owner[key];
    owner[key] = changed(value, kind);
    return typeof value === 'string'
      ? value.length
      : BigInt(typeof value === 'boolean' ? value : String(value));
  });
  console.log([stage, ...seen].join(' '));
}

onEnter('*', (args, { symbol }) => printAndChange('ts', args, plans[symbol]?.args));
onExit('*', (_, call) => printAndChange('ts-result', call, plans[call.symbol]?.result));
