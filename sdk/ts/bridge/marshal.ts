// Calls a function in the program, lending it whatever its pointer arguments need.
import { type Codec, snapshot } from '../api/codec.js';
import { ProgramPointer, terminated } from '../api/pointer.js';
import type { Field, Signature } from '../api/schema.js';
import { bytesOf, LocalStorage, type Storage } from '../api/storage.js';
import type { Codecs } from '../api/codecs.js';
import type { Accessors } from './accessors.js';
import type { WaitingThread } from './waiting-thread.js';

/** An argument that was lent, and how its owner gets the program's changes. */
interface Loan {
  readonly bytes: Uint8Array;
  readonly takeBack?: () => void;
}

function blank(thread: WaitingThread, size: number): Storage {
  return new LocalStorage(thread, new DataView(new ArrayBuffer(size)));
}

function lendElements(
  thread: WaitingThread,
  name: string,
  element: Codec,
  values: unknown[],
  done: () => void,
): Loan {
  const storage = blank(thread, values.length * element.size);
  values.forEach((value, index) => {
    if (value !== undefined) element.write(storage, index * element.size, value, name);
  });
  const takeBack = (): void => {
    for (const index of values.keys()) values[index] = snapshot(element.read(storage, index * element.size));
    done();
  };
  return { bytes: bytesOf(storage.view), takeBack };
}

function loanFor(
  thread: WaitingThread,
  codecs: Codecs,
  { name, type }: Field,
  value: unknown,
): Loan | undefined {
  if (type.kind === 'string') return value === null ? undefined : { bytes: terminated(value, name) };
  if (type.kind !== 'address' && type.kind !== 'pointer') return undefined;
  if (ArrayBuffer.isView(value)) return { bytes: bytesOf(value), takeBack: () => undefined };
  if (type.kind !== 'pointer' || typeof value !== 'object' || !value || value instanceof ProgramPointer)
    return undefined;

  const element = codecs.of(type.target);
  if (Array.isArray(value)) return lendElements(thread, name, element, value, () => undefined);
  if (!('value' in value)) return undefined;
  const cell = [value.value];
  return lendElements(thread, name, element, cell, () => {
    value.value = cell[0];
  });
}

export function callInProgram(
  thread: WaitingThread,
  operation: 'Call' | 'CallNative',
  index: number,
  { schema, codecs, result }: Accessors<Signature>,
  values: readonly unknown[],
): unknown {
  const { fields, size } = schema.args;
  if (values.length !== fields.length) {
    const names = fields.map(({ name }) => name).join(', ');
    throw new TypeError(`${schema.name}(${names}) takes ${fields.length} arguments, not ${values.length}`);
  }
  const allocationsBefore = thread.allocationCount;
  try {
    const args = blank(thread, size);
    const returns = fields.flatMap((field, position) => {
      const loan = loanFor(thread, codecs, field, values[position]);
      if (!loan) {
        codecs.of(field.type).write(args, field.offset, values[position], field.name);
        return [];
      }
      const address = thread.allocate(loan.bytes);
      args.view.setBigUint64(field.offset, address, true);
      const isInput = field.type.kind === 'pointer' && field.type.constant;
      return loan.takeBack && !isInput ? [{ ...loan, address }] : [];
    });

    const returned = thread.call(operation, index, bytesOf(args.view));
    if (!returned) throw new Error(`the program's runtime has no ${schema.name}, or is not loaded yet`);
    for (const { address, bytes, takeBack } of returns) {
      thread.read(address, bytes);
      takeBack?.();
    }
    return snapshot(result.read(new LocalStorage(thread, new DataView(returned.buffer)), 0));
  } finally {
    thread.releaseSince(allocationsBefore);
  }
}
