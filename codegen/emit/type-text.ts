// How a C type is written in TypeScript.
import type { Type } from '../../sdk/ts/api/schema.js';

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

/** What a field may be assigned. */
export function assignedType(type: Type): string {
  return type.kind === 'pointer' ? `${valueType(type)} | bigint | null` : valueType(type);
}

/** What a parameter of a real function takes. */
export function argumentType(type: Type): string {
  if (type.kind === 'address') return 'AddressArgument';
  if (type.kind === 'pointer') return `PointerArgument<${valueType(type.target)}>`;
  return type.kind === 'record' ? `Initializer<${type.name}>` : valueType(type);
}
