// The types in which memory is compared and printed.
import { bfloat16Value, halfValue } from '../../api/scalars.js';

export interface ElementType {
  readonly name: ElementTypeName;
  readonly size: 1 | 2 | 4 | 8;
  readonly isFloat: boolean;
  read(view: DataView, at: number): number | bigint;
}

type Reading = readonly [size: ElementType['size'], read: (view: DataView, at: number) => number | bigint];

const TYPES = {
  half: [2, (view, at) => halfValue(view.getUint16(at, true))],
  bfloat16: [2, (view, at) => bfloat16Value(view.getUint16(at, true))],
  float: [4, (view, at) => view.getFloat32(at, true)],
  double: [8, (view, at) => view.getFloat64(at, true)],
  int8: [1, (view, at) => view.getInt8(at)],
  uint8: [1, (view, at) => view.getUint8(at)],
  int16: [2, (view, at) => view.getInt16(at, true)],
  uint16: [2, (view, at) => view.getUint16(at, true)],
  int32: [4, (view, at) => view.getInt32(at, true)],
  uint32: [4, (view, at) => view.getUint32(at, true)],
  int64: [8, (view, at) => view.getBigInt64(at, true)],
  uint64: [8, (view, at) => view.getBigUint64(at, true)],
} as const satisfies Record<string, Reading>;

export type ElementTypeName = keyof typeof TYPES;

export const ELEMENT_TYPES = Object.fromEntries(
  Object.entries(TYPES).map(([name, [size, read]]) => [
    name,
    { name, size, read, isFloat: !name.includes('int') },
  ]),
) as Record<ElementTypeName, ElementType>;

/** The SDK's names, where they are others. */
const ALIASES: Readonly<Record<string, ElementTypeName>> = {
  float16: 'half',
  float32: 'float',
  float64: 'double',
  bool: 'uint8',
};

/** Nothing for a name that this version does not know. */
export function elementTypeNamed(name = ''): ElementType | undefined {
  const own = Object.hasOwn(ALIASES, name) ? (ALIASES[name] as string) : name;
  return Object.hasOwn(ELEMENT_TYPES, own) ? ELEMENT_TYPES[own as ElementTypeName] : undefined;
}

/** As printf's %g. */
export function formatValue(value: number | bigint, type: ElementType, digits = 6): string {
  if (typeof value === 'bigint' || !type.isFloat) return String(value);
  if (Number.isNaN(value)) return 'nan';
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  const trimmed = (text: string): string => (text.includes('.') ? text.replace(/\.?0+$/, '') : text);
  const [mantissa = '', power = ''] = value.toExponential(digits - 1).split('e');
  const exponent = Number(power);
  if (exponent >= -4 && exponent < digits) return trimmed(value.toFixed(digits - 1 - exponent));
  return `${trimmed(mantissa)}e${power[0]}${power.slice(1).padStart(2, '0')}`;
}

const MAX_DIGITS = 17;

/** Two values that differ in their bits, with as many digits as it takes to see that. */
export function formatBoth(a: DataView, b: DataView, at: number, type: ElementType): [a: string, b: string] {
  for (let digits = 6; digits <= MAX_DIGITS; digits++) {
    const left = formatValue(type.read(a, at), type, digits);
    const right = formatValue(type.read(b, at), type, digits);
    if (left !== right) return [left, right];
  }
  const nanWithBits = (view: DataView): string =>
    `nan(0x${Buffer.from(new Uint8Array(view.buffer, view.byteOffset + at, type.size))
      .reverse()
      .toString('hex')})`;
  return [nanWithBits(a), nanWithBits(b)];
}

export function viewOfHex(hex: string): DataView {
  const bytes = Buffer.from(hex, 'hex');
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
