// Finds where, among a function's arguments, each role of data/meanings.ts lies.
import { definitionOf, type Field, sizeOf, type Type, type TypeTables } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import * as data from '../data/meanings.js';
import { perThreadSuffix } from '../data/notes.js';
import type { Api, Binding, FunctionTraits } from './model.js';

/** The parameters of each function that has a prototype in the data, by the function's name. */
export const prototypes: ReadonlyMap<string, { group: data.Group; parameters: string[] }> = new Map(
  data.groups.flatMap((group) =>
    group.prototypes.map((prototype) => {
      const [name = '', ...parameters] = prototype.slice(0, -1).split(/\(|, /);
      return [name, { group, parameters }] as const;
    }),
  ),
);

export function traitsOf(api: Api, tables: TypeTables): FunctionTraits | undefined {
  const isPerThread = api.name.endsWith(perThreadSuffix);
  const name = isPerThread ? api.name.slice(0, -perThreadSuffix.length) : api.name;
  const entry = prototypes.get(name) ?? prototypes.get(name.replace(data.asynchronous, ''));
  if (!entry) return undefined;
  const parameters = prototypes.has(name) ? entry.parameters : [...entry.parameters, 'stream'];
  const { fields } = api.args;
  if (fields.length !== parameters.length) {
    throw new HipxError(`${api.name} has ${fields.length} parameters, and ${parameters.length} have roles`);
  }
  const { meaning, memory = 'unknown', elementSize = 1 } = entry.group;
  return {
    meaning,
    memory,
    elementSize,
    isPerThread,
    isAsync: meaning === 'launch' || data.asynchronous.test(name),
    isCooperative: data.cooperative.test(name),
    bindings: fields.flatMap((field, position) => bind(parameters[position] ?? '', field, tables)),
  };
}

/** `word` is a parameter of a prototype. A word that is no role fails to compile in meanings.cpp. */
function bind(word: string, { type, offset, name }: Field, tables: TypeTables): Binding[] {
  if (data.ignoredParameters.includes(word)) return [];
  const members = word.startsWith('*')
    ? { '': word.slice(1) }
    : data.structRoles[word.replace('struct ', '')];
  if (!members) return [{ role: word, offset, size: sizeOf(type, tables), pointerOffset: 0, stride: 0 }];
  if (word.startsWith('*') && type.kind !== 'pointer') throw new HipxError(`${name} is not a typed pointer`);

  return Object.entries(members).map(([path, role]) => {
    const member = locate(type.kind === 'pointer' ? type.target : type, path, tables);
    const size = sizeOf(member.type, tables);
    return type.kind === 'pointer'
      ? { role, offset: member.offset, size, pointerOffset: offset, stride: sizeOf(type.target, tables) }
      : { role, offset: offset + member.offset, size, pointerOffset: 0, stride: 0 };
  });
}

function locate(outermost: Type, path: string, tables: TypeTables): { type: Type; offset: number } {
  let found = { type: outermost, offset: 0 };
  for (const step of path.split('.').filter(Boolean)) {
    const fields = found.type.kind === 'record' ? definitionOf(tables.records, found.type.name).fields : [];
    const field = fields.find(({ name }) => name === step);
    if (!field) throw new HipxError(`${JSON.stringify(outermost)} has no member ${path}`);
    found = { type: field.type, offset: found.offset + field.offset };
  }
  return found;
}
