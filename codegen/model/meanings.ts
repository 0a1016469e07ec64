// Finds where, among a function's arguments, each role of data/meanings.ts lies.
import { definitionOf, type Field, sizeOf, type Type, type TypeTables } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { asynchronous, cooperative, type Group, groups, structRoles } from '../data/meanings.js';
import { perThreadSuffix } from '../data/notes.js';
import type { Api, Binding, Operation } from './model.js';

const ASYNC_FORM = '[Async]';

export interface Classified {
  readonly group: Group;
  readonly words: readonly string[];
}

/** By a function's name. */
export function classifiedFunctions(): Map<string, Classified> {
  const forms = (name: string, roles: string): [string, string][] => {
    if (!name.endsWith(ASYNC_FORM)) return [[name, roles]];
    const plain = name.slice(0, -ASYNC_FORM.length);
    return [
      [plain, roles],
      [`${plain}Async`, `${roles} stream`],
    ];
  };
  const entries = groups.flatMap((group) =>
    Object.entries(group.functions)
      .flatMap(([names, roles]) => names.split('|').flatMap((name) => forms(name, roles)))
      .map(([name, roles]) => [name, { group, words: roles.split(' ') }] as const),
  );
  return new Map(entries);
}

const classified = classifiedFunctions();

export function operationOf(api: Api, tables: TypeTables): Operation | undefined {
  const isPerThread = api.name.endsWith(perThreadSuffix);
  const name = isPerThread ? api.name.slice(0, -perThreadSuffix.length) : api.name;
  const entry = classified.get(name);
  if (!entry) return undefined;
  const { fields } = api.args;
  if (fields.length !== entry.words.length) {
    throw new HipxError(`${api.name} has ${fields.length} parameters, and ${entry.words.length} have roles`);
  }
  const { meaning, memory = 'unknown', elementSize = 1 } = entry.group;
  return {
    meaning,
    memory,
    elementSize,
    isPerThread,
    isAsync: meaning === 'launch' || asynchronous.test(name),
    isCooperative: cooperative.test(name),
    bindings: fields.flatMap((field, position) => bind(entry.words[position] ?? '_', field, tables)),
  };
}

function bind(word: string, { type, offset, name }: Field, tables: TypeTables): Binding[] {
  if (word === '_') return [];
  const members = word.startsWith('*') ? { '': word.slice(1) } : structRoles[word];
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
