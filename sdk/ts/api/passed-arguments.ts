// The values that a kernel was given, as plain data.
import type { ElementType } from './kernel-types.js';
import { bfloat16Value, boolScalar, floatScalar, halfValue, integerScalar } from './scalars.js';

export interface PassedArgument {
  /** Each is empty if the kernel's code does not state it. */
  readonly name: string;
  readonly typeName: string;
  readonly type: ElementType | 'pointer' | 'bytes';
  /** A pointer or a 64-bit integer is a `bigint`, and a struct is its bytes. Undefined if it was not passed. */
  readonly value: number | bigint | boolean | Uint8Array | undefined;
}

export interface PlacedParameter extends Omit<PassedArgument, 'value'> {
  readonly offset: number;
  readonly size: number;
}

/** The size of a value of that type, which for bytes is any. */
export function sizeOfType(type: PassedArgument['type']): number | undefined {
  return type === 'bytes' ? undefined : Number(/\d+/.exec(type)?.[0] ?? (type === 'bool' ? 8 : 64)) / 8;
}

function valueAt(view: DataView, { type, offset, size }: PlacedParameter): unknown {
  if (offset + size > view.byteLength) return undefined;
  if (type === 'bytes') return new Uint8Array(view.buffer, view.byteOffset + offset, size).slice();
  if (type === 'float16') return halfValue(view.getUint16(offset, true));
  if (type === 'bfloat16') return bfloat16Value(view.getUint16(offset, true));
  if (type === 'bool') return boolScalar.get(view, offset);
  return (type.startsWith('float') ? floatScalar(size) : integerScalar(size, type.startsWith('int'))).get(
    view,
    offset,
  );
}

export function passedArguments(parameters: readonly PlacedParameter[], bytes: DataView): PassedArgument[] {
  return parameters.map((parameter) => {
    const { name, typeName, type } = parameter;
    return { name, typeName, type, value: valueAt(bytes, parameter) as PassedArgument['value'] };
  });
}

export function bytesSpannedBy(parameters: readonly PlacedParameter[]): number {
  return parameters.reduce((end, { offset, size }) => Math.max(end, offset + size), 0);
}
