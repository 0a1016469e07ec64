import type { Schema, Signature } from '../../sdk/ts/api/schema.js';
import type { Api, Model } from '../model/model.js';
import { recordSchema, typeTables } from '../model/type-tables.js';
import type { OutputFile } from './output-file.js';

/** The layouts from which the TypeScript side builds its accessors, and which traces carry. */
export function emitSchema(model: Model): OutputFile[] {
  const schema: Schema = {
    hipVersion: model.hipVersion,
    functions: model.exports.map(({ api, library, symbol, underLocks, captures, operation }) => ({
      ...signature(api),
      library,
      symbol,
      hookName: api.hookName,
      underLocks,
      captures,
      meaning: operation?.meaning,
    })),
    natives: model.natives.map(signature),
    ...typeTables(model),
  };
  return [{ path: 'schema.json', text: `${JSON.stringify(schema)}\n` }];
}

function signature({ name, args, result, layoutHash }: Api): Signature {
  return { name, args: recordSchema(args), result, layoutHash };
}
