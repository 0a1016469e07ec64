// Structs, unions and arrays, as objects whose properties read and write the bytes.
import { suggestion } from '../base/suggest.js';
import { type Codec, LiveValue, snapshot } from './codec.js';
import { terminated } from './pointer.js';
import { refuse } from './scalars.js';
import { bytesOf, LocalStorage, type Storage } from './storage.js';

export interface MemberCodec {
  readonly name: string;
  readonly offset: number;
  readonly codec: Codec;
}

/** A value that is being built. It starts zeroed, so its members are filled in place. */
class Draft extends LocalStorage {}

/** Builds the value apart and stores it whole, so that a refused member changes nothing. */
function assign(
  storage: Storage,
  offset: number,
  size: number,
  fill: (draft: Draft, at: number) => void,
): void {
  if (storage instanceof Draft) return fill(storage, offset);
  const draft = new Draft(storage.memory, new DataView(new ArrayBuffer(size)));
  fill(draft, 0);
  const at = storage.edit(offset, size);
  bytesOf(storage.view, at, size).set(bytesOf(draft.view));
  storage.save(offset, size);
}

function noSuchField(owner: string, key: string, members: readonly MemberCodec[]): TypeError {
  const names = members.map(({ name }) => name);
  return new TypeError(`${owner} has no field ${key}${suggestion(key, names)}`);
}

/** What stands behind a struct's proxy. */
class Struct extends LiveValue {
  constructor(
    readonly members: readonly MemberCodec[],
    readonly storage: Storage,
    readonly start: number,
  ) {
    super();
  }

  read({ codec, offset }: MemberCodec): unknown {
    return codec.read(this.storage, this.start + offset);
  }

  toJSON(): unknown {
    return Object.fromEntries(this.members.map((member) => [member.name, snapshot(this.read(member))]));
  }
}

const STRUCT = Symbol('struct');

/** Fields must be own properties, or `{ ...args }` would be empty. Only a proxy has them at no cost to make. */
function fieldHandler(typeName: string, members: readonly MemberCodec[]): ProxyHandler<Struct> {
  const byName = new Map<string | symbol, MemberCodec>(members.map((member) => [member.name, member]));
  return {
    get(struct, key): unknown {
      const member = byName.get(key);
      if (member) return struct.read(member);
      if (key === STRUCT) return struct;
      return key === 'toJSON' ? () => struct.toJSON() : Reflect.get(LiveValue.prototype, key);
    },
    set({ storage, start }, key, value) {
      const member = byName.get(key);
      if (!member) throw noSuchField(typeName, String(key), members);
      member.codec.write(storage, start + member.offset, value, member.name);
      return true;
    },
    has: (_, key) => byName.has(key),
    ownKeys: () => [...byName.keys()],
    getOwnPropertyDescriptor(struct, key) {
      const member = byName.get(key);
      return member && { enumerable: true, configurable: true, get: () => struct.read(member) };
    },
  };
}

export function recordCodec(typeName: string, size: number, members: readonly MemberCodec[]): Codec {
  const handler = fieldHandler(typeName, members);

  function fillFrom(value: object, name: string, draft: Draft, at: number): void {
    // Byte for byte where that can be done: a union's members do not all survive being read.
    const live = (value as { [STRUCT]?: Struct })[STRUCT];
    if (live?.members === members) {
      const from = live.storage.load(live.start, size);
      return bytesOf(draft.view, at, size).set(bytesOf(live.storage.view, from, size));
    }
    for (const [key, field] of Object.entries(value)) {
      const member = members.find((each) => each.name === key);
      if (!member) throw noSuchField(typeName, key, members);
      if (field !== undefined) member.codec.write(draft, at + member.offset, field, `${name}.${key}`);
    }
  }

  return {
    size,
    read: (storage, offset) => new Proxy(new Struct(members, storage, offset), handler),
    write(storage, offset, value, name) {
      if (typeof value !== 'object' || value === null) refuse(name, value, `a ${typeName}`);
      assign(storage, offset, size, (draft, at) => fillFrom(value, name, draft, at));
    },
  };
}

export function arrayCodec(element: Codec, length: number): Codec {
  const size = length * element.size;

  class LiveArray extends LiveValue {
    readonly length = length;

    constructor(private readonly at: (index: number) => unknown) {
      super();
    }

    *[Symbol.iterator](): Iterator<unknown> {
      for (let index = 0; index < length; index++) yield this.at(index);
    }

    toJSON(): unknown {
      return Array.from(this, snapshot);
    }
  }

  const indexIn = (key: string | symbol): number | undefined =>
    typeof key === 'string' && /^\d+$/.test(key) && Number(key) < length ? Number(key) : undefined;

  return {
    size,
    read(storage, offset) {
      const at = (index: number): unknown => element.read(storage, offset + index * element.size);
      return new Proxy(new LiveArray(at), {
        get(array, key): unknown {
          const index = indexIn(key);
          return index === undefined ? Reflect.get(array, key) : at(index);
        },
        set(_, key, value) {
          const index = indexIn(key) ?? refuse('an index', key, `from 0 to ${length - 1}`, RangeError);
          element.write(storage, offset + index * element.size, value, `element ${index}`);
          return true;
        },
      });
    },
    write(storage, offset, value, name) {
      const isList = typeof value === 'object' && value !== null && 'length' in value;
      if (!isList || Number(value.length) > length) refuse(name, value, `a list of at most ${length}`);
      assign(storage, offset, size, (draft, at) => {
        Array.from(value as ArrayLike<unknown>).forEach((item, index) => {
          element.write(draft, at + index * element.size, item, `${name}[${index}]`);
        });
      });
    },
  };
}

/** A `char name[size]`, as the text up to its first zero byte. */
export function textArrayCodec(size: number): Codec {
  return {
    size,
    read(storage, offset) {
      const at = storage.load(offset, size);
      return textIn(bytesOf(storage.view, at, size));
    },
    write(storage, offset, value, name) {
      const bytes = terminated(value, name);
      if (bytes.length > size) refuse(name, value, `at most ${size - 1} bytes long`, RangeError);
      assign(storage, offset, size, (draft, at) => bytesOf(draft.view, at, size).set(bytes));
    },
  };
}

export function beforeZero(bytes: Uint8Array): Buffer {
  const end = bytes.indexOf(0);
  return Buffer.from(bytes.buffer, bytes.byteOffset, end < 0 ? bytes.length : end);
}

export const textIn = (bytes: Uint8Array): string => beforeZero(bytes).toString();
