import type { RecordSchema, TypeTables } from '../../sdk/ts/api/schema.js';
import type { Model, RecordModel } from './model.js';

/** The model's types as the schema has them: by name, without documentation or C++ spellings. */
export function typeTables({ records, enums }: Pick<Model, 'records' | 'enums'>): TypeTables {
  return {
    records: Object.fromEntries(records.map((record) => [record.name, recordSchema(record)])),
    enums: Object.fromEntries(
      enums.map(({ name, size, signed, values }) => [
        name,
        { size, signed, values: Object.fromEntries(values.map((each) => [each.name, each.value])) },
      ]),
    ),
  };
}

export function recordSchema({ size, union, fields }: RecordModel): RecordSchema {
  return {
    size,
    union,
    fields: fields.map(({ name, type, offset, bits }) => ({ name, type, offset, bits })),
  };
}
