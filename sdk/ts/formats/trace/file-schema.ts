// The schema that a trace file carries. It is input like any other, so nothing in it is used unchecked.
import { inflateSync } from 'node:zlib';

import { type Domain, LIBRARIES } from '../../api/libraries.js';
import {
  definitionOf,
  type EnumSchema,
  type FunctionSchema,
  type RecordSchema,
  sizeOf,
  type Type,
  type TypeTables,
} from '../../api/schema.js';

const MAX_SCHEMA_BYTES = 32 << 20;
const MAX_TYPE_BYTES = 1 << 20;
const MAX_NESTING = 24;
/** Unions let a few bytes stand for any number of values. */
const MAX_VALUES_IN_TYPE = 8192;
const IDENTIFIER = /^\w{1,256}$/;

function check(condition: boolean): void {
  if (!condition) throw new RangeError('the schema is damaged');
}

function isWithin(value: unknown, most: number): boolean {
  return Number.isInteger(value) && (value as number) >= 0 && (value as number) <= most;
}

function isIdentifier(name: unknown): name is string {
  return typeof name === 'string' && IDENTIFIER.test(name);
}

/** Each method throws for a type that readers could not use, and gives the number of values in it. */
class TypeChecker {
  private readonly checked = new Map<RecordSchema | EnumSchema, number>();
  private pointees: Type[] = [];

  constructor(private readonly tables: TypeTables) {}

  function({ args, result, captures }: FunctionSchema): void {
    this.pointees = [];
    this.record(args, 0);
    this.type(result, 0);
    for (let type = this.pointees.pop(); type; type = this.pointees.pop()) this.type(type, 0);
    check(Array.isArray(captures) && captures.length <= args.fields.length);
    for (const { argument, when, elementSize } of captures) {
      const type = Number.isInteger(argument) ? args.fields[argument]?.type : undefined;
      check(['before', 'after'].includes(when) && (type?.kind === 'string' || type?.kind === 'pointer'));
      if (type?.kind === 'pointer')
        check(elementSize === 0 || elementSize === sizeOf(type.target, this.tables));
      else check(elementSize === 0);
    }
  }

  private type(type: Type, depth: number): number {
    check(depth < MAX_NESTING);
    switch (type.kind) {
      case 'record':
        return this.record(definitionOf(this.tables.records, type.name), depth + 1);
      case 'enum':
        return this.enum(definitionOf(this.tables.enums, type.name));
      case 'array': {
        const values = this.type(type.element, depth + 1) * (type.element.kind === 'char' ? 1 : type.length);
        check(isWithin(type.length, MAX_TYPE_BYTES) && values <= MAX_VALUES_IN_TYPE);
        return Math.max(values, 1);
      }
      case 'pointer':
        this.pointees.push(type.target);
        return 1;
      case 'int':
      case 'float':
        check([4, 8, ...(type.kind === 'int' ? [1, 2] : [])].includes(type.size));
        return 1;
      default:
        check(['void', 'bool', 'char', 'address', 'string', 'handle'].includes(type.kind));
        return 1;
    }
  }

  private enum(definition: EnumSchema): number {
    if (this.checked.has(definition)) return 1;
    check([1, 2, 4, 8].includes(definition.size) && Object.keys(definition.values).every(isIdentifier));
    this.checked.set(definition, 1);
    return 1;
  }

  private record(record: RecordSchema, depth: number): number {
    const known = this.checked.get(record);
    if (known !== undefined) return known;
    check(isWithin(record.size, MAX_TYPE_BYTES) && Array.isArray(record.fields));
    let values = 1;
    for (const { name, type, offset, bits } of record.fields) {
      values += this.type(type, depth);
      if (bits) check(isWithin(bits.shift, 64) && isWithin(bits.width, 64));
      const size = bits ? Math.ceil((bits.shift + bits.width) / 8) : sizeOf(type, this.tables);
      check(isIdentifier(name) && isWithin(offset, record.size - size) && values <= MAX_VALUES_IN_TYPE);
    }
    this.checked.set(record, values);
    return values;
  }
}

/** `name` is as the program is linked (hipMemcpy_spt), and `hookName` as in its source (hipMemcpy). */
export type TracedFunction = Pick<FunctionSchema, 'name' | 'hookName' | 'meaning'> & {
  readonly domain: Domain;
  /** The name of its library, if `hipx api add` has added that. */
  readonly added?: string;
};

export class FileSchema {
  readonly tables: TypeTables;
  /** Of the headers that the writer was built with. */
  readonly hipVersion: string;
  private readonly functions: readonly unknown[];
  private readonly checker: TypeChecker;

  /** Throws if the bytes are no schema at all. */
  constructor(packed: Uint8Array) {
    const text = inflateSync(packed, { maxOutputLength: MAX_SCHEMA_BYTES }).toString();
    const { functions, records, enums, hipVersion } = JSON.parse(text) as Record<string, unknown>;
    check(Array.isArray(functions));
    this.functions = functions as unknown[];
    this.tables = { records: { ...(records as object) }, enums: { ...(enums as object) } };
    const { major, minor, patch } = { ...(hipVersion as Record<string, unknown>) };
    this.hipVersion = [major, minor, patch].filter((part) => Number.isInteger(part)).join('.');
    this.checker = new TypeChecker(this.tables);
  }

  /** Each function's names, as far as they are sound. */
  names(): (TracedFunction | undefined)[] {
    return this.functions.map((each) => {
      const { name, hookName, meaning, library } = { ...(each as Partial<FunctionSchema>) };
      if (!isIdentifier(name) || !isIdentifier(hookName) || !isIdentifier(library)) return undefined;
      const domain = LIBRARIES.find((row) => row.name === library)?.domain;
      // An added library is a domain of its own.
      return {
        name,
        hookName,
        meaning,
        ...(domain ? { domain } : { domain: library as Domain, added: library }),
      };
    });
  }

  /** Undefined if it is damaged, or uses a kind of type that a later version added. */
  signatureOf(index: number): FunctionSchema | undefined {
    try {
      const signature = this.functions[index] as FunctionSchema;
      this.checker.function(signature);
      return signature;
    } catch {
      return undefined;
    }
  }
}
