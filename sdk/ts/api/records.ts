// Structs, unions and arrays, as objects whose properties read and write the bytes.
import { suggestion } from '../suggest.js';
import { type Codec, LiveValue, snapshot } from './codec.js';
import { terminated } from './pointer.js';
import { refuse } from './scalars.js';
import { bytesOf, LocalStorage, type Storage } from './storage.js';

export interface MemberCodec {
  readonly name: string;
  readonly offset: number;
  readonly codec: Codec;
}

/** Builds the value apart and stores it whole, so that a refused member changes nothing. */
function assign(storage: Storage, offset: number, size: number, fill: (draft: Storage) => void): void {
  const draft = new LocalStorage(storage.memory, new DataView(new ArrayBuffer(size)));
  fill(draft);
  const at = storage.edit(offset, size);
  bytesOf(storage.view, at, size).set(bytesOf(draft.view));
  storage.save(offset, size);
}

function noSuchField(owner: string, key: string, members: readonly MemberCodec[]): TypeError {
  const names = members.map(({ name }) => name);
  return new TypeError(`${owner} has no field ${key}${suggestion(key, names)}`);
}

export function recordCodec(typeName: string, size: number, members: readonly MemberCodec[]): Codec {
  class Struct extends LiveValue {
    readonly #storage: Storage;
    readonly #start: number;

    constructor(storage: Storage, start: number) {
      super();
      this.#storage = storage;
      this.#start = start;
    }

    toJSON(): unknown {
      const field = ({ codec, offset }: MemberCodec): unknown =>
        codec.read(this.#storage, this.#start + offset);
      return Object.fromEntries(members.map((member) => [member.name, snapshot(field(member))]));
    }

    static {
      for (const { name, offset, codec } of members) {
        Object.defineProperty(Struct.prototype, name, {
          enumerable: true,
          configurable: true,
          get(this: Struct) {
            return codec.read(this.#storage, this.#start + offset);
          },
          set(this: Struct, value: unknown) {
            codec.write(this.#storage, this.#start + offset, snapshot(value), name);
          },
        });
      }
      // Only an assignment to a name that is no field gets this far, so the proxy costs the others nothing.
      const misspelt = (_: object, key: string | symbol): never => {
        throw noSuchField(typeName, String(key), members);
      };
      Object.setPrototypeOf(
        Struct.prototype,
        new Proxy(Object.create(LiveValue.prototype), { set: misspelt }),
      );
    }
  }

  return {
    size,
    read: (storage, offset) => new Struct(storage, offset),
    write(storage, offset, value, name) {
      if (typeof value !== 'object' || value === null) refuse(name, value, `a ${typeName}`);
      assign(storage, offset, size, (draft) => {
        for (const [key, field] of Object.entries(value)) {
          const member = members.find((each) => each.name === key);
          if (!member) throw noSuchField(typeName, key, members);
          if (field !== undefined)
            member.codec.write(draft, member.offset, snapshot(field), `${name}.${key}`);
        }
      });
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
          element.write(storage, offset + index * element.size, snapshot(value), `element ${index}`);
          return true;
        },
      });
    },
    write(storage, offset, value, name) {
      const isList = typeof value === 'object' && value !== null && 'length' in value;
      if (!isList || Number(value.length) > length) refuse(name, value, `a list of at most ${length}`);
      assign(storage, offset, size, (draft) => {
        Array.from(value as ArrayLike<unknown>).forEach((item, index) => {
          element.write(draft, index * element.size, snapshot(item), `${name}[${index}]`);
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
      if (bytes.length > size + 1) refuse(name, value, `at most ${size} bytes long`, RangeError);
      assign(storage, offset, size, (draft) => {
        bytesOf(draft.view).set(bytes.subarray(0, size));
      });
    },
  };
}

export function textIn(bytes: Uint8Array): string {
  const end = bytes.indexOf(0);
  return Buffer.from(bytes.buffer, bytes.byteOffset, end < 0 ? bytes.length : end).toString();
}
