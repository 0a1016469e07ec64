// The real functions, called from a hook on the program's own thread.
import type { AddedFunctions } from '#generated/apis-internal';
import type { HipFunctions, HsaFunctions, NativeFunctions } from '#generated/internal';

import type { Signature } from '../api/schema.js';
import { accessorsFor, accessorsOf } from '../bridge/accessors.js';
import { callInProgram } from '../bridge/marshal.js';
import { waitingThread } from '../bridge/waiting-thread.js';
import {
  buildCodecs,
  buildSchema,
  type FunctionSet,
  functionSets,
  setOfFunction,
} from '../api/build-schema.js';
import { HipxError } from '../base/error.js';
import { entryOf } from '../base/group.js';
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

/** The number of a library's function in one set, or -1. A macro may have given it another name. */
function numberIn({ first, schema }: FunctionSet, library: string, name: string): number {
  const indexBy = (key: 'name' | 'hookName'): number =>
    schema().functions.findIndex((each) => each.library === library && each[key] === name);
  const index = indexBy('name') >= 0 ? indexBy('name') : indexBy('hookName');
  return index < 0 ? -1 : first + index;
}

function runtime(library: string, added?: string): unknown {
  const sets = (): FunctionSet[] => functionSets().filter((set) => set.added === added);
  const make = (name: string): Callable | undefined => {
    if (!sets().some((set) => numberIn(set, library, name) >= 0)) return undefined;
    const byBuild = new Map<number, number>();
    return (...values) => {
      const thread = waitingThread(`${library}.${name}`);
      if (library !== 'hsa' && thread.holdsLocksFor) {
        throw new Error(
          `${library}.${name} could deadlock here: HIP may hold its locks during ${thread.holdsLocksFor}`,
        );
      }
      const number = entryOf(byBuild, thread.build, () => {
        const own = sets().find(({ build }) => build === setOfFunction(thread.build).build);
        return own ? numberIn(own, library, name) : -1;
      });
      if (number < 0) throw new Error(`the program's runtime has no ${name}`);
      return callInProgram(thread, 'Call', number, accessorsOf(number), values);
    };
  };
  const names = (): string[] =>
    sets()
      .flatMap(({ schema }) => schema().functions)
      .flatMap((each) => (each.library === library ? [each.hookName, each.name] : []));
  return lazyMethods(library, make, names);
}

declare module '../api/libraries.js' {
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type
  interface Domains extends AddedFunctions {}
}

/** The functions of a library that `hipx api add` has added. `hipx` exports the same under its name. */
export function functionsOf<Name extends keyof AddedFunctions>(name: Name): AddedFunctions[Name] {
  const library = String(name);
  if (!functionSets().some(({ added }) => added === library))
    throw new HipxError(`there is no library ${library}; run \`hipx api add ${library}\` first`);
  return runtime(library, library) as AddedFunctions[Name];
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
    const accessors = accessorsFor(buildSchema().natives[index] as Signature, buildCodecs());
    return (...values) => callInProgram(waitingThread('this'), 'CallNative', index, accessors, values);
  },
  () => [],
) as NativeFunctions;

/** Throws what hipx_error says if one of the ABI's functions has failed. */
export function checkNative(status: number): void {
  if (status < 0) throw new Error(native.hipx_error() ?? 'libhipx_sdk failed');
}
