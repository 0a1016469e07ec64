import { dirname } from 'node:path';

import type { Outline, Schema, Signature } from '../../sdk/ts/api/schema.js';
import { WRAPPED_NAMES } from '../model/is-wrapped.js';
import type { Api, Model } from '../model/model.js';
import { recordSchema, typeTables } from '../model/type-tables.js';
import type { OutputFile } from './output-file.js';
import { emitTraceSchema } from './trace-schema.js';

/** The layouts from which the TypeScript side builds its accessors, and which traces carry. */
export function emitSchema(model: Model): OutputFile[] {
  const schema: Schema = {
    hipVersion: model.hipVersion,
    functions: model.exports.map(({ api, library, symbol, underLocks, captures, traits }) => ({
      ...signature(api),
      library,
      symbol,
      hookName: api.hookName,
      underLocks,
      captures,
      meaning: traits?.meaning,
    })),
    wrappedNames: WRAPPED_NAMES.source,
    natives: model.natives.map(signature),
    ...typeTables(model),
  };
  const outline: Outline = {
    digest: digestOf([...model.exports.map(({ api }) => api), ...model.natives]),
    runtime: { soname: model.libraries[0]?.soname ?? '', ...model.hipVersion },
    functions: schema.functions.map(({ name, hookName }) => ({ name, hookName })),
  };
  const folders = model.libraries.flatMap(({ headers }) => headers.map(({ path }) => dirname(path)));
  return [
    { path: 'schema.json', text: `${JSON.stringify(schema)}\n` },
    { path: 'outline.json', text: `${JSON.stringify(outline)}\n` },
    emitTraceSchema(schema),
    // The build runs the generator again when a file in one of these changes.
    { path: 'header-folders.json', text: `${JSON.stringify([...new Set(folders)])}\n` },
  ];
}

/** runtime/bridge/numbering.cpp works out the same from its tables. */
function digestOf(signatures: readonly Api[]): string {
  let digest = 0n;
  for (const { name, layoutHash } of signatures) {
    let nameHash = 0;
    for (let at = 0; at < name.length; at++) nameHash = (Math.imul(nameHash, 31) + name.charCodeAt(at)) >>> 0;
    digest = BigInt.asUintN(64, digest * 0x100000001b3n + BigInt(nameHash) + BigInt(`0x${layoutHash}`));
  }
  return digest.toString(16);
}

export function signature({ name, args, result, layoutHash }: Api): Signature {
  return { name, args: recordSchema(args), result, layoutHash };
}
