import { createHash } from 'node:crypto';

import {
  definitionOf,
  type RecordSchema,
  sizeOf,
  type Type,
  type TypeTables,
} from '../../sdk/ts/api/schema.js';

/**
 * Identifies every size, offset and kind of value that a function can reach; names and `const` do not count.
 * Compiled tools carry these hashes, so the recipe must never change.
 */
export function layoutHash(args: RecordSchema, result: Type, tables: TypeTables): string {
  const visited: string[] = [];

  function describeRecord(record: RecordSchema): string {
    const fields = record.fields.map(({ offset, bits, type }) => {
      const place = bits ? `${offset}.${bits.shift}.${bits.width}` : `${offset}`;
      return `${place}:${describe(type)}`;
    });
    return `${record.size}{${fields.join(',')}}`;
  }

  function describe(type: Type): string {
    switch (type.kind) {
      case 'pointer':
        return `*${describe(type.target)}`;
      case 'string':
        return '*char1';
      case 'array':
        return `[${type.length}]${describe(type.element)}`;
      case 'record':
        if (visited.includes(type.name)) return `#${visited.indexOf(type.name)}`;
        visited.push(type.name);
        return describeRecord(definitionOf(tables.records, type.name));
      default:
        return `${type.kind}${sizeOf(type, tables)}`;
    }
  }

  const description = `${describeRecord(args)}->${describe(result)}`;
  return createHash('sha256').update(description).digest('hex').slice(0, 16);
}
