import { LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { sizeOf, type TypeTables } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { lastErrorType, olderSymbols, readsLastError, underLocks } from '../data/notes.js';
import { capturesOf } from './captures.js';
import { traitsOf } from './meanings.js';
import type { Api, Export } from './model.js';
import type { Slots } from './slots.js';

/** Every symbol under which a library may export `api`. */
export function exportsOf(api: Api, declaredSymbol: string, slots: Slots, tables: TypeTables): Export[] {
  const libraries = LIBRARIES.filter(({ functions }) => functions.test(api.name));
  const symbols = new Set([declaredSymbol, olderSymbols[api.name] ?? declaredSymbol]);
  const returnsStatus = libraries.some(({ statusType }) => statusType === api.resultSpelling);
  if (returnsStatus && sizeOf(api.result, tables) !== 4)
    throw new HipxError(`the status type ${api.resultSpelling} does not have the size of an int`);
  // Where a macro renames a function, its slot may go by either name.
  const ownSlot = slots.own(api.name, api.hookName);

  return libraries.flatMap(({ name: library }) =>
    [...symbols].map((symbol) => {
      const isDeclared = symbol === declaredSymbol;
      // An older C symbol has code of its own, which does not use the dispatch table. An older C++ one does.
      const passesThroughTable = isDeclared || symbol.startsWith('_Z');
      const slot = passesThroughTable ? (ownSlot ?? slots.borrowed(api.name)) : undefined;
      return {
        api,
        library,
        symbol,
        slot,
        borrowsSlot: slot !== undefined && !(isDeclared && ownSlot),
        underLocks: underLocks.test(api.name),
        returnsStatus,
        setsLastError: api.resultSpelling === lastErrorType && !readsLastError.test(api.name),
        captures: capturesOf(api.args.fields, tables),
        traits: traitsOf(api, tables),
      };
    }),
  );
}
