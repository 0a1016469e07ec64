// C values as text, in the manner of strace. Each type is turned into a function once, as traces are long.
import { isUtf8 } from 'node:buffer';

import { type Dimensions } from '../../api/kernel-types.js';
import { beforeZero } from '../../api/records.js';
import { bitFieldScalar, integerScalar } from '../../api/scalars.js';
import {
  definitionOf,
  type Field,
  type RecordSchema,
  sizeOf,
  type Type,
  type TypeTables,
} from '../../api/schema.js';
import type { PassedArgument } from '../../api/passed-arguments.js';
import { bytesOf, formatAddress } from '../../api/storage.js';
import { printable } from '../../base/messages.js';
import type { TracedKernel } from './types.js';

export type ValueText = (view: DataView, at: number) => string;

const MAX_ELEMENTS_SHOWN = 64;
const MAX_WORDS_SHOWN = 16;
const HEX_OF_BYTE = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));
const ESCAPES: Readonly<Record<string, string>> = {
  '"': '\\"',
  '\\': '\\\\',
  '\n': '\\n',
  '\t': '\\t',
  '\r': '\\r',
};

/** In quotes, with nothing left that could drive a terminal. */
export function quoted(text: string): string {
  return `"${printable(text.replace(/["\\\n\t\r]/g, (character) => ESCAPES[character] ?? character))}"`;
}

/** Bytes that are not UTF-8 are shown as escapes, so none is lost. */
export function quotedBytes(bytes: Uint8Array): string {
  const text = beforeZero(bytes);
  if (isUtf8(text)) return quoted(text.toString());
  return quoted(text.toString('latin1')).replace(
    /[\x80-\xff]/g,
    (byte) => `\\x${byte.charCodeAt(0).toString(16)}`,
  );
}

export function addressText(view: DataView, at: number): string {
  let top = 7;
  while (top >= 0 && view.getUint8(at + top) === 0) top--;
  if (top < 0) return 'NULL';
  const first = view.getUint8(at + top);
  let text = `0x${(HEX_OF_BYTE[first] as string).slice(first < 16 ? 1 : 0)}`;
  while (--top >= 0) text += HEX_OF_BYTE[view.getUint8(at + top)] as string;
  return text;
}

export function listText(
  element: ValueText,
  size: number,
  count: number,
  view: DataView,
  at: number,
): string {
  let text = '';
  for (let index = 0; index < Math.min(count, MAX_ELEMENTS_SHOWN); index++)
    text += (index > 0 ? ', ' : '') + element(view, at + index * size);
  return `[${text}${count > MAX_ELEMENTS_SHOWN ? ', ...' : ''}]`;
}

function integerText(size: number, signed: boolean): ValueText {
  const scalar = integerScalar(size, signed);
  const general: ValueText = (view, at) => String(scalar.get(view, at));
  if (size < 8) return general;
  return (view, at) =>
    view.getUint32(at + 4, true) === 0 ? String(view.getUint32(at, true)) : general(view, at);
}

/** The shortest decimal that is the same float. */
function floatText(value: number): string {
  for (let digits = 6; digits < 10; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(value);
}

/** Bytes of no known type are shown as words, among which pointers and small numbers can be told. */
function wordsText(bytes: Uint8Array): string {
  const size = [8, 4, 2].find((each) => bytes.length % each === 0) ?? 1;
  const count = bytes.length / size;
  const words = Array.from({ length: Math.min(count, MAX_WORDS_SHOWN) }, (_, index) => {
    const digits = Buffer.from(bytes.slice(index * size, (index + 1) * size).reverse()).toString('hex');
    return `0x${digits.replace(/^0+(?=.)/, '')}`;
  });
  return `{${words.join(' ')}${count > MAX_WORDS_SHOWN ? ' ...' : ''}}`;
}

function passedText({ type, value }: PassedArgument): string {
  if (value === undefined) return '?';
  if (value instanceof Uint8Array) return wordsText(value);
  if (type === 'pointer') return value === 0n ? 'NULL' : formatAddress(value as bigint);
  return type === 'float32' ? floatText(value as number) : String(value);
}

/** `0x7f00, n=4`, or `float* 0x7f00, int n=4`. */
export function passedArgumentsText(args: readonly PassedArgument[], withTypes: boolean): string {
  const labelOf = ({ name, typeName }: PassedArgument): string =>
    `${withTypes && typeName ? `${typeName} ` : ''}${name && `${name}=`}`;
  return printable(args.map((each) => labelOf(each) + passedText(each)).join(', '));
}

/** As a call: `scale<float>(float* 0x7f00, int 4)`. */
export function kernelText({ name, args }: TracedKernel): string {
  let [end, depth] = [name.length, 0];
  while (name.endsWith(')') && end > 0 && (depth > 0 || end === name.length)) {
    end--;
    depth += Number(name[end] === ')') - Number(name[end] === '(');
  }
  return `${printable(name.slice(0, end || undefined).replace(/^void /, ''))}(${passedArgumentsText(args, true)})`;
}

export class ValueTexts {
  private readonly records = new Map<RecordSchema, ValueText>();

  constructor(private readonly tables: TypeTables) {}

  of(type: Type): ValueText {
    switch (type.kind) {
      case 'void':
        return () => '';
      case 'bool':
        return (view, at) => String(view.getUint8(at) !== 0);
      case 'char':
        return integerText(1, true);
      case 'int':
        return integerText(type.size, type.signed);
      case 'float':
        return type.size === 4
          ? (view, at) => floatText(view.getFloat32(at, true))
          : (view, at) => String(view.getFloat64(at, true));
      case 'enum':
        return this.enum(type.name);
      case 'record':
        return this.record(definitionOf(this.tables.records, type.name));
      case 'array': {
        if (type.element.kind === 'char') return (view, at) => quotedBytes(bytesOf(view, at, type.length));
        const [element, size] = [this.of(type.element), sizeOf(type.element, this.tables)];
        return (view, at) => listText(element, size, type.length, view, at);
      }
      default:
        return addressText;
    }
  }

  private enum(name: string): ValueText {
    const { size, signed, values } = definitionOf(this.tables.enums, name);
    const scalar = integerScalar(size, signed);
    // Of several names for one value, the first is the current one.
    const lastFirst = Object.entries(values).reverse();
    const names = new Map(lastFirst.map(([key, value]) => [value, key]));
    return (view, at) => {
      const value = scalar.get(view, at);
      return names.get(Number(value)) ?? String(value);
    };
  }

  private record(record: RecordSchema): ValueText {
    const known = this.records.get(record);
    if (known) return known;
    const fields = record.fields.map((field, index) => ({
      label: `${index > 0 ? ', ' : ''}${field.name}=`,
      offset: field.offset,
      text: this.field(field),
    }));
    const text: ValueText = (view, at) => {
      let inner = '';
      for (const field of fields) inner += field.label + field.text(view, at + field.offset);
      return `{${inner}}`;
    };
    this.records.set(record, text);
    return text;
  }

  private field({ type, bits }: Field): ValueText {
    if (!bits) return this.of(type);
    const signed = type.kind === 'int' && type.signed;
    const scalar = bitFieldScalar(bits.shift, bits.width, signed, integerScalar(8, false));
    return (view, at) => String(scalar.get(view, at));
  }
}

export function dimensionsText({ x, y, z }: Dimensions): string {
  return `${x}x${y}x${z}`;
}
