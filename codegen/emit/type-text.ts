// How a C type is written in TypeScript.
import type { Field, Type } from '../../sdk/ts/api/schema.js';

/** Names that C allows, and that a module of TypeScript's cannot declare. */
export const RESERVED_WORDS: ReadonlySet<string> = new Set(
  (
    'arguments await catch class debugger delete eval export extends false finally function implements import in ' +
    'instanceof interface let new null package private protected public super this throw true try typeof var with yield'
  ).split(' '),
);

/** What reading gives. */
export function valueType(type: Type): string {
  switch (type.kind) {
    case 'void':
      return 'void';
    case 'bool':
      return 'boolean';
    case 'char':
    case 'float':
      return 'number';
    case 'int':
      return type.size === 8 ? 'bigint' : 'number';
    case 'address':
      return 'bigint';
    case 'string':
      return 'string | null';
    case 'handle':
    case 'enum':
    case 'record':
      return type.name;
    case 'array':
      return type.element.kind === 'char' ? 'string' : `FixedArray<${valueType(type.element)}>`;
    case 'pointer':
      if (type.target.kind === 'char') return 'CharPointer';
      return `${type.constant ? 'ConstPointer' : 'Pointer'}<${valueType(type.target)}>`;
  }
}

/** What a parameter of a real function takes. */
function argumentType(type: Type): string {
  if (type.kind === 'address') return 'AddressArgument';
  if (type.kind === 'pointer') return `PointerArgument<${valueType(type.target)}>`;
  return type.kind === 'record' ? `Initializer<${type.name}>` : valueType(type);
}

export function parameterList(fields: readonly Field[]): string {
  return fields
    .map(({ name, type }) => `${name}${RESERVED_WORDS.has(name) ? '_' : ''}: ${argumentType(type)}`)
    .join(', ');
}
