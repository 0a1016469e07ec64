import type { TypeTables } from '../../sdk/ts/api/schema.js';
import { perThreadSuffix } from '../data/notes.js';
import type { Layout } from '../parse/layouts.js';
import { layoutHash } from './layout-hash.js';
import type { Api } from './model.js';
import { place } from './placement.js';
import type { Declared } from './signatures.js';

export function describeApi(declared: Declared, layout: Layout, tables: TypeTables): Api {
  const { name, doc, parameters, result, resultSpelling } = declared;
  // C++ gives an empty struct one byte, which holds nothing.
  const size = parameters.length ? layout.size : 0;
  const args = { size, union: false, fields: place(parameters, layout, name) };
  const hash = layoutHash(args, result, tables);
  return { name, hookName: name, doc, args, result, resultSpelling, layoutHash: hash };
}

/** Puts each function under the name that it has in the user's source, where the layouts allow one hook. */
export function shareHooks(apis: readonly Api[], sourceNames: ReadonlyMap<string, string>): Api[] {
  const renamed = apis.map((api) => ({ ...api, hookName: sourceNames.get(api.name) ?? api.name }));
  const byName = new Map(renamed.map((api) => [api.name, api]));
  return renamed.map((api) => {
    const plain =
      api.name.endsWith(perThreadSuffix) && byName.get(api.name.slice(0, -perThreadSuffix.length));
    // The twin takes the plain function's parameter names too, as one hook reads both.
    return plain && plain.layoutHash === api.layoutHash ? { ...plain, name: api.name } : api;
  });
}
