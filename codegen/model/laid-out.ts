// Joins the types and functions that were read with the layouts that clang gives them.
import type { Type, TypeTables } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import type { Parsed } from '../parse/headers.js';
import type { Layout, Position } from '../parse/layouts.js';
import { describeEnum } from './enums.js';
import { layoutHash } from './layout-hash.js';
import type { Api, Model } from './model.js';
import type { Declared } from './signatures.js';
import type { TypeResolver } from './type-resolver.js';
import { typeTables } from './type-tables.js';

export interface LaidOut extends Pick<Model, 'records' | 'enums' | 'handles'> {
  readonly tables: TypeTables;
  readonly layouts: ReadonlyMap<string, Layout>;
  readonly describe: (declared: Declared) => Api;
}

export function sortedByName<T extends { readonly name: string }>(items: Iterable<T>): T[] {
  return [...items].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A type that is passed as this one is, and that a name can follow in C and in C++. */
export function passedAs(type: Type, spelling: string): string {
  const isPointer = ['address', 'string', 'pointer', 'handle'].includes(type.kind);
  return isPointer ? 'void*' : `__typeof__(${spelling})`;
}

/** Adds to each member the position that clang gave it. */
function place<M extends { readonly name: string }>(
  members: readonly M[],
  layout: Layout,
  owner: string,
): (M & Position)[] {
  return members.map((member) => {
    const position = layout.members.get(member.name);
    if (!position) throw new HipxError(`clang printed no offset for ${member.name} in ${owner}`);
    return { ...member, ...position };
  });
}

function describeApi(declared: Declared, layout: Layout, tables: TypeTables): Api {
  const { name, doc, parameters, result, resultSpelling } = declared;
  // C++ gives an empty struct one byte, which holds nothing.
  const size = parameters.length ? layout.size : 0;
  const args = { size, union: false, fields: place(parameters, layout, name) };
  const hash = layoutHash(args, result, tables);
  return { name, hookName: name, doc, args, result, resultSpelling, layoutHash: hash };
}

const argsStructOf = ({ name }: Declared): string => `struct hipx_args_${name}`;

/** One run of clang, for types, argument structs and `others` alike. */
export async function layOut(
  parsed: Parsed,
  types: TypeResolver,
  functions: readonly Declared[],
  others: readonly string[] = [],
): Promise<LaidOut> {
  const argsStructs = functions.map((declared) => {
    const fields = declared.parameters.map(
      ({ type, spelling, name }) => `${passedAs(type, spelling)} ${name};`,
    );
    return `${argsStructOf(declared)} { ${fields.join(' ')} };`;
  });
  const probed = [
    ...[...types.records.values(), ...types.enums.values()].map(({ cppType }) => cppType),
    ...functions.map(argsStructOf),
    ...others,
  ];
  const found = await parsed.layOut(argsStructs.join('\n'), probed);
  const layouts = new Map(found.flatMap((layout, index) => [[probed[index] ?? '', layout] as const]));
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
    describeApi(declared, layoutOf(argsStructOf(declared)), tables);
  return { records, enums, handles: [...types.handles].sort(), tables, layouts, describe };
}
