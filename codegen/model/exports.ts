import type { TypeTables } from '../../sdk/ts/api/schema.js';
import { exporters, olderSymbols, readsLastError, underLocks } from '../data/notes.js';
import { capturesOf } from './captures.js';
import { operationOf } from './meanings.js';
import type { Api, Export } from './model.js';
import type { Slots } from './slots.js';

/** Every symbol under which a library may export `api`. */
export function exportsOf(api: Api, declaredSymbol: string, slots: Slots, tables: TypeTables): Export[] {
  const libraries = exporters.find(([pattern]) => pattern.test(api.name))?.[1] ?? [];
  const symbols = new Set([declaredSymbol, olderSymbols[api.name] ?? declaredSymbol]);
  const returnsHipError = api.result.kind === 'enum' && api.result.name === 'hipError_t';
  // Where a macro renames a function, its slot may go by either name.
  const ownSlot = slots.own(api.name, api.hookName);

  return libraries.flatMap((library) =>
    [...symbols].map((symbol) => {
      const isDeclared = symbol === declaredSymbol;
      // The plain names that HIP 6 keeps for programs built with HIP 5 go round the table.
      const passesThroughTable = isDeclared || symbol.startsWith('_Z');
      const slot = passesThroughTable ? (ownSlot ?? slots.borrowed(api.name)) : undefined;
      return {
        api,
        library,
        symbol,
        slot,
        borrowsSlot: slot !== undefined && !(isDeclared && ownSlot),
        underLocks: underLocks.test(api.name),
        setsLastError: returnsHipError && !readsLastError.test(api.name),
        captures: capturesOf(api.args.fields, tables),
        operation: operationOf(api, tables),
      };
    }),
  );
}
