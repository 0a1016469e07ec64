import { LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { roles } from '../data/meanings.js';
import { tableOnly, unmentionedEnums, unmentionedRecords } from '../data/notes.js';
import type { ParsedHeaders } from '../parse/headers.js';
import type { Layout } from '../parse/layouts.js';
import { describeApi, shareHooks } from './apis.js';
import { describeEnum } from './enums.js';
import { exportsOf } from './exports.js';
import { isWrapped } from './is-wrapped.js';
import { type Api, type Model, NATIVE_PREFIX } from './model.js';
import { place } from './placement.js';
import { type Declared, readSignatures } from './signatures.js';
import { Slots } from './slots.js';
import { TypeResolver } from './type-resolver.js';
import { typeTables } from './type-tables.js';

export async function buildModel(headers: ParsedHeaders): Promise<Model> {
  const { declarations, macros } = headers;
  const types = new TypeResolver(declarations, macros.sourceNames);
  const signaturesWhere = (wanted: (name: string) => boolean): Declared[] =>
    readSignatures(
      declarations.functions.filter(({ name }) => wanted(name ?? '')),
      types,
    );
  const wrapped = signaturesWhere(isWrapped);
  const natives = signaturesWhere((name) => name.startsWith(NATIVE_PREFIX));
  addUnmentionedTypes(headers, types);

  const layouts = await layOutEverything(headers, types, [...wrapped, ...natives]);
  const layoutOf = (cppType: string): Layout => {
    const layout = layouts.get(cppType);
    if (!layout) throw new HipxError(`clang printed no layout for ${cppType}`);
    return layout;
  };
  const records = sortedByName(types.records.values()).map((record) => {
    const layout = layoutOf(record.cppType);
    return { ...record, size: layout.size, fields: place(record.fields, layout, record.name) };
  });
  const enums = sortedByName(types.enums.values()).map((each) =>
    describeEnum(each, layoutOf(each.cppType).size),
  );
  const tables = typeTables({ records, enums });
  const describe = (declared: Declared): Api =>
    describeApi(declared, layoutOf(argsStructName(declared)), tables);

  const apis = shareHooks(wrapped.map(describe), macros.sourceNames);
  const slots = new Slots(headers, layouts);
  const version = (part: string): number => macros.numbers.get(`HIP_VERSION_${part}`) ?? 0;
  return {
    hipVersion: { major: version('MAJOR'), minor: version('MINOR'), patch: version('PATCH') },
    libraries: LIBRARIES,
    headers: headers.present,
    apis,
    exports: apis.flatMap((api, index) => exportsOf(api, wrapped[index]?.symbol ?? api.name, slots, tables)),
    roles,
    natives: natives.map(describe),
    tables: slots.tables,
    tableOnly: slots.matching(tableOnly),
    records,
    enums,
    handles: [...types.handles].sort(),
    constants: sortedByName([...macros.numbers].map(([name, value]) => ({ name, value }))).filter(
      ({ name }) => isWrapped(name),
    ),
  };
}

function addUnmentionedTypes({ declarations }: ParsedHeaders, types: TypeResolver): void {
  for (const tag of declarations.definitions) {
    const wanted = tag.kind === 'EnumDecl' ? unmentionedEnums : unmentionedRecords;
    if (wanted.test(declarations.nameOf(tag) ?? '')) types.define(tag);
  }
}

function argsStructName({ name }: Declared): string {
  return `hipx_args_${name}`;
}

/** One run of clang, for types, argument structs and dispatch tables alike. */
async function layOutEverything(
  headers: ParsedHeaders,
  types: TypeResolver,
  functions: readonly Declared[],
): Promise<Map<string, Layout>> {
  const argsStructs = functions.map((declared) => {
    const fields = declared.parameters.map(({ spelling, name }) => `${spelling} ${name};`);
    return `struct ${argsStructName(declared)} { ${fields.join(' ')} };`;
  });
  const cppTypes = [
    ...[...types.records.values(), ...types.enums.values()].map(({ cppType }) => cppType),
    ...functions.map(argsStructName),
    ...Slots.structsIn(headers),
  ];
  const definitions = ['#include <hipx/detail/innermost.hpp>', ...argsStructs].join('\n');
  const layouts = await headers.layOut(definitions, cppTypes);
  return new Map(layouts.flatMap((layout, index) => [[cppTypes[index] ?? '', layout] as const]));
}

function sortedByName<T extends { readonly name: string }>(items: Iterable<T>): T[] {
  return [...items].sort((a, b) => (a.name < b.name ? -1 : 1));
}
