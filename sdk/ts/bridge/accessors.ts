import type { Codec } from '../api/codec.js';
import type { Codecs } from '../api/codecs.js';
import { findFunctions } from '../api/patterns.js';
import { type FunctionSchema, paddedTo8, type Signature } from '../api/schema.js';
import { hookableFunctions, setOfFunction } from '../api/build-schema.js';

/** How one function's message is read. */
export interface Accessors<S extends Signature = FunctionSchema> {
  readonly schema: S;
  readonly codecs: Codecs;
  readonly args: Codec;
  readonly result: Codec;
  /** From the start of the arguments. */
  readonly resultOffset: number;
}

export function accessorsFor<S extends Signature>(schema: S, codecs: Codecs): Accessors<S> {
  return {
    schema,
    codecs,
    args: codecs.ofRecord(schema.name, schema.args),
    result: codecs.of(schema.result),
    resultOffset: paddedTo8(schema.args.size),
  };
}

const byNumber: (Accessors | undefined)[] = [];

function makeAccessors(number: number): Accessors {
  const { schema, codecs, first } = setOfFunction(number);
  return accessorsFor(schema().functions[number - first] as FunctionSchema, codecs());
}

export function accessorsOf(number: number): Accessors {
  return (byNumber[number] ??= makeAccessors(number));
}

/** The numbers of the functions that a hook is registered for, and its name in messages. */
export function select(verb: string, functions: unknown): { functions: number[]; title: string } {
  const patterns: unknown[] = Array.isArray(functions) ? functions : [functions];
  if (!patterns.every((pattern) => typeof pattern === 'string')) {
    throw new TypeError(`${verb} takes a function's name, a glob, or a list of them`);
  }
  const shown = patterns.length > 3 ? [...patterns.slice(0, 3), '...'] : patterns;
  return {
    functions: findFunctions(hookableFunctions(), patterns),
    title: `${verb}(${shown.join(', ')})`,
  };
}
