// Reads rocprofiler-sdk's definitions of counters, in either of the shapes that they have had.
import { parse } from 'yaml';

import { HipxError } from '../../sdk/ts/base/error.js';

export interface CounterDefinition {
  readonly name: string;
  readonly description: string;
  readonly architectures: readonly string[];
  readonly source: { readonly block: string; readonly event: number } | { readonly expression: string };
}

type Mapping = Readonly<Record<string, unknown>>;

const WORD = /^\w+$/;

function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function mappings(value: unknown): Mapping[] {
  return Array.isArray(value) ? value.filter(isMapping) : [];
}

function define(name: unknown, counter: Mapping, architectures: unknown, body: unknown): CounterDefinition {
  const { block, event, expression } = isMapping(body) ? body : ({} as Mapping);
  const isList = Array.isArray(architectures) && architectures.every((each) => WORD.test(String(each)));
  if (typeof name !== 'string' || !WORD.test(name) || !isList) {
    throw new Error(`the counter ${JSON.stringify(name)} needs a name and a list of architectures`);
  }
  const description = typeof counter.description === 'string' ? counter.description : '';
  const common = { name, description, architectures: architectures.map(String) };
  if (typeof expression === 'string' || typeof expression === 'number') {
    return { ...common, source: { expression: String(expression) } };
  }
  if (typeof block === 'string' && WORD.test(block) && /^\d{1,9}$/.test(String(event))) {
    return { ...common, source: { block, event: Number(event) } };
  }
  throw new Error(`the counter ${name} has neither an expression nor a block and an event`);
}

function definitionsIn(document: unknown): CounterDefinition[] {
  if (!isMapping(document)) throw new Error('it is not a mapping');
  const listed = document['rocprofiler-sdk'];
  if (isMapping(listed)) {
    return mappings(listed.counters).flatMap((counter) =>
      mappings(counter.definitions).map((body) => define(counter.name, counter, body.architectures, body)),
    );
  }
  // Before ROCm 7: by name, then by architectures with slashes between.
  return Object.entries(document).flatMap(([name, counter]) =>
    isMapping(counter) && isMapping(counter.architectures)
      ? Object.entries(counter.architectures).map(([names, body]) =>
          define(name, counter, names.split('/'), body),
        )
      : [],
  );
}

export function parseCounterDefinitions(text: string, path: string): CounterDefinition[] {
  try {
    const definitions = definitionsIn(parse(text, { uniqueKeys: false, logLevel: 'error' }));
    if (definitions.length === 0) throw new Error('it defines no counter');
    return definitions;
  } catch (error) {
    throw new HipxError(`cannot read ${path}: ${(error as Error).message.split('\n')[0] ?? ''}`);
  }
}
