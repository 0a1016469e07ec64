import { createRequire } from 'node:module';

import type { Region } from './region.js';

export type Metadata = Partial<Record<string, unknown>>;

export function asMap(value: unknown): Metadata {
  return typeof value === 'object' && value !== null ? value : {};
}

/** The map at the start of `region`. Padding may follow it. */
export function messagePackIn(region: Region, what: string): Metadata {
  const library = createRequire(import.meta.url)('@msgpack/msgpack') as typeof import('@msgpack/msgpack');
  const bytes = region.read(0, region.size, what);
  try {
    const [value] = library.decodeMulti(bytes, { maxArrayLength: bytes.length, maxMapLength: bytes.length });
    return asMap(value);
  } catch (error) {
    throw region.damage(0, `${what} is damaged: ${(error as Error).message}`);
  }
}
