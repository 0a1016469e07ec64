// GPU code that a tool hands to the program.
import { fileURLToPath } from 'node:url';

import { HipxError } from '../base/error.js';
import { makeBundle } from '../formats/code/bundle.js';
import { extractCodeObjects } from '../formats/code/extract.js';

/** A code object, a bundle or a binary that holds some: its path or its bytes. hipx picks the GPU's target. */
export type Code = string | URL | Uint8Array;

export interface ReplaceOptions {
  /** The new kernel. By default, the one of the same name, or else the only one. */
  readonly name?: string;
}

/** The arguments by which libhipx_sdk takes code: a plain bundle, and its size. */
export function nativeCode(code: Code): [bytes: Uint8Array, size: bigint] {
  const source = code instanceof URL ? fileURLToPath(code) : code;
  if (typeof source !== 'string' && !(source instanceof Uint8Array)) {
    throw new TypeError('GPU code is given as a path or as bytes');
  }
  const entries = Array.from(extractCodeObjects(source), ({ bytes }) => ({ id: 'amdgcn', bytes }));
  if (entries.length === 0)
    throw new HipxError(`${typeof source === 'string' ? source : 'the file'} holds no GPU code`);
  const bundle = makeBundle(entries);
  return [bundle, BigInt(bundle.length)];
}
