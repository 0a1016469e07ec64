import { HipxError } from '../../sdk/ts/base/error.js';
import { roles } from '../data/meanings.js';
import { perThreadSuffix, tableOnly, unmentionedEnums, unmentionedRecords } from '../data/notes.js';
import type { ParsedHeaders } from '../parse/headers.js';
import { exportsOf } from './exports.js';
import { isWrapped } from './is-wrapped.js';
import { layOut, sortedByName } from './laid-out.js';
import { type Api, type Model, NATIVE_PREFIX } from './model.js';
import { type Declared, distinct, readSignature } from './signatures.js';
import { Slots } from './slots.js';
import { TypeResolver, Undescribable } from './type-resolver.js';

export async function buildModel(headers: ParsedHeaders): Promise<Model> {
  const { declarations, macros } = headers;
  const types = new TypeResolver(declarations, macros.sourceNames);
  const signaturesWhere = (wanted: (name: string) => boolean): Declared[] =>
    distinct(declarations.functions.filter(({ name }) => wanted(name ?? ''))).map((node) => {
      try {
        return readSignature(node, types);
      } catch (error) {
        if (!(error instanceof Undescribable)) throw error;
        throw new HipxError(`${node.name} cannot be wrapped, ${error.message}`);
      }
    });
  const wrapped = signaturesWhere(isWrapped);
  const natives = signaturesWhere((name) => name.startsWith(NATIVE_PREFIX));
  addUnmentionedTypes(headers, types);
  types.handles.add('hsa_agent_t'); // the SDK's Device has one, also on a platform without HSA

  const { layouts, tables, describe, ...definitions } = await layOut(
    headers,
    types,
    [...wrapped, ...natives],
    Slots.structsIn(headers),
  );
  const apis = shareHooks(wrapped.map(describe), macros.sourceNames);
  const slots = new Slots(headers, layouts);
  const version = (part: string): number => macros.numbers.get(`HIP_VERSION_${part}`) ?? 0;
  return {
    hipVersion: { major: version('MAJOR'), minor: version('MINOR'), patch: version('PATCH') },
    libraries: headers.libraries,
    headers: headers.present,
    apis,
    exports: apis.flatMap((api, index) => exportsOf(api, wrapped[index]?.symbol ?? api.name, slots, tables)),
    roles,
    natives: natives.map(describe),
    tables: slots.tables,
    tableOnly: slots.matching(tableOnly),
    ...definitions,
    constants: sortedByName([...macros.numbers].map(([name, value]) => ({ name, value }))).filter(
      ({ name }) => isWrapped(name),
    ),
  };
}

/** Puts each function under the name that it has in the user's source, where the layouts allow one hook. */
function shareHooks(apis: readonly Api[], sourceNames: ReadonlyMap<string, string>): Api[] {
  const renamed = apis.map((api) => ({ ...api, hookName: sourceNames.get(api.name) ?? api.name }));
  const byName = new Map(renamed.map((api) => [api.name, api]));
  return renamed.map((api) => {
    const plain =
      api.name.endsWith(perThreadSuffix) && byName.get(api.name.slice(0, -perThreadSuffix.length));
    // The twin takes the plain function's parameter names too, as one hook reads both.
    return plain && plain.layoutHash === api.layoutHash ? { ...plain, name: api.name } : api;
  });
}

function addUnmentionedTypes({ declarations }: ParsedHeaders, types: TypeResolver): void {
  for (const tag of declarations.definitions) {
    const wanted = tag.kind === 'EnumDecl' ? unmentionedEnums : unmentionedRecords;
    if (wanted.test(declarations.nameOf(tag) ?? '')) types.define(tag);
  }
}
