import type { Codec } from '../api/codec.js';
import { findFunctions } from '../api/patterns.js';
import { type FunctionSchema, paddedTo8, type Signature } from '../api/schema.js';
import { buildCodecs, buildOutline, buildSchema } from '../api/build-schema.js';

/** How one function's message is read. */
export interface Accessors<S extends Signature = FunctionSchema> {
  readonly schema: S;
  readonly args: Codec;
  readonly result: Codec;
  /** From the start of the arguments. */
  readonly resultOffset: number;
}

export function accessorsFor<S extends Signature>(schema: S): Accessors<S> {
  const codecs = buildCodecs();
  return {
    schema,
    args: codecs.ofRecord(schema.name, schema.args),
    result: codecs.of(schema.result),
    resultOffset: paddedTo8(schema.args.size),
  };
}

const byIndex: (Accessors | undefined)[] = [];

export function accessorsOf(index: number): Accessors {
  return (byIndex[index] ??= accessorsFor(buildSchema().functions[index] as FunctionSchema));
}

/** The positions of the functions that a hook is registered for, and its name in messages. */
export function select(verb: string, functions: unknown): { functions: number[]; title: string } {
  const patterns: unknown[] = Array.isArray(functions) ? functions : [functions];
  if (!patterns.every((pattern) => typeof pattern === 'string')) {
    throw new TypeError(`${verb} takes a function's name, a glob, or a list of them`);
  }
  const shown = patterns.length > 3 ? [...patterns.slice(0, 3), '...'] : patterns;
  return {
    functions: findFunctions(buildOutline().functions, patterns),
    title: `${verb}(${shown.join(', ')})`,
  };
}
