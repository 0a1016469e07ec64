// The real functions, called from a hook on the program's own thread.
import type { HipFunctions, HsaFunctions, NativeFunctions } from '#generated/internal';

import type { Library } from '../api/libraries.js';
import type { Signature } from '../api/schema.js';
import { accessorsFor, accessorsOf } from '../bridge/accessors.js';
import { callInProgram } from '../bridge/marshal.js';
import { waitingThread } from '../bridge/waiting-thread.js';
import { buildSchema } from '../api/build-schema.js';
import { suggestion } from '../base/suggest.js';

type Callable = (...values: unknown[]) => unknown;

/** An object whose methods are made when they are first named. */
function lazyMethods(
  owner: string,
  make: (name: string) => Callable | undefined,
  names: () => string[],
): unknown {
  const made = new Map<string, Callable>();
  const find = (name: string | symbol): Callable | undefined => {
    if (typeof name !== 'string') return undefined;
    const method = made.get(name) ?? make(name);
    if (method) made.set(name, method);
    return method;
  };
  return new Proxy(Object.create(null), {
    get(_, name) {
      const method = find(name);
      if (method || typeof name !== 'string' || name === 'then') return method;
      throw new TypeError(`${owner} has no function ${name}${suggestion(name, names())}`);
    },
    has: (_, name) => find(name) !== undefined,
    ownKeys: () => [...new Set(names())],
    getOwnPropertyDescriptor(_, name) {
      const value = find(name);
      return value && { value, enumerable: true, configurable: true };
    },
  });
}

function runtime(library: Library): unknown {
  const make = (name: string): Callable | undefined => {
    const indexBy = (key: 'name' | 'hookName'): number =>
      buildSchema().functions.findIndex((each) => each.library === library && each[key] === name);
    const index = indexBy('name') >= 0 ? indexBy('name') : indexBy('hookName');
    if (index < 0) return undefined;
    return (...values) => {
      const thread = waitingThread(`${library}.${name}`);
      if (library === 'hip' && thread.holdsLocksFor) {
        throw new Error(
          `hip.${name} could deadlock here: HIP may hold its locks during ${thread.holdsLocksFor}`,
        );
      }
      return callInProgram(thread, 'Call', index, accessorsOf(index), values);
    };
  };
  const names = (): string[] =>
    buildSchema().functions.flatMap((each) => (each.library === library ? [each.hookName, each.name] : []));
  return lazyMethods(library, make, names);
}

/** HIP's functions. No tool sees these calls, and they leave the program's last error as it was. */
export const hip = runtime('hip') as HipFunctions;

/** HSA's functions. No tool sees these calls. */
export const hsa = runtime('hsa') as HsaFunctions;

export function nativeIndex(name: string): number {
  return buildSchema().natives.findIndex((each) => each.name === name);
}

/** libhipx_sdk's C ABI, for the SDK's own use. */
export const native = lazyMethods(
  'libhipx_sdk',
  (name) => {
    const index = nativeIndex(name);
    if (index < 0) return undefined;
    const accessors = accessorsFor(buildSchema().natives[index] as Signature);
    return (...values) => callInProgram(waitingThread('this'), 'CallNative', index, accessors, values);
  },
  () => [],
) as NativeFunctions;

/** Throws what hipx_error says if one of the ABI's functions has failed. */
export function checkNative(status: number): void {
  if (status < 0) throw new Error(native.hipx_error() ?? 'libhipx_sdk failed');
}
