import { entryOf } from '../base/group.js';
import type { Codec } from './codec.js';
import { addressOf, ProgramPointer, terminated } from './pointer.js';
import { arrayCodec, recordCodec, textArrayCodec } from './records.js';
import { bitFieldScalar, boolScalar, floatScalar, integerScalar, type Scalar, uint64 } from './scalars.js';
import { definitionOf, type Field, type RecordSchema, type Type, type TypeTables } from './schema.js';

function scalarCodec(scalar: Scalar): Codec {
  const { size } = scalar;
  return {
    size,
    read(storage, offset) {
      const at = storage.load(offset, size);
      return scalar.get(storage.view, at);
    },
    write(storage, offset, value, name) {
      const at = storage.edit(offset, size);
      scalar.set(storage.view, at, value, name);
      storage.save(offset, size);
    },
  };
}

const word = scalarCodec(uint64);

const addressCodec: Codec = {
  ...word,
  write(storage, offset, value, name) {
    word.write(storage, offset, addressOf(value), name);
  },
};

const stringCodec: Codec = {
  size: 8,
  read(storage, offset) {
    const address = word.read(storage, offset) as bigint;
    return address === 0n ? null : storage.memory.readText(address);
  },
  write(storage, offset, value, name) {
    storage.edit(offset, 8); // refuses a read-only place before anything is lent
    word.write(storage, offset, value === null ? 0n : storage.memory.lend(terminated(value, name)), name);
  },
};

const voidCodec: Codec = { size: 0, read: () => undefined, write: () => undefined };

/** The accessors for the types of one schema, each made when it is first needed. */
export class Codecs {
  private readonly records = new Map<RecordSchema, Codec>();

  constructor(private readonly tables: TypeTables) {}

  of(type: Type): Codec {
    switch (type.kind) {
      case 'void':
        return voidCodec;
      case 'address':
        return addressCodec;
      case 'handle':
        return word;
      case 'string':
        return stringCodec;
      case 'pointer':
        return this.pointer(type.target, type.constant);
      case 'record':
        return this.ofRecord(type.name, definitionOf(this.tables.records, type.name));
      case 'array':
        if (type.element.kind === 'char') return textArrayCodec(type.length);
        return arrayCodec(this.of(type.element), type.length);
      default:
        return scalarCodec(this.scalar(type));
    }
  }

  ofRecord(name: string, record: RecordSchema): Codec {
    return entryOf(this.records, record, () => {
      const members = record.fields.map((field) => ({ ...field, codec: this.ofField(field) }));
      return recordCodec(name, record.size, members);
    });
  }

  private ofField({ type, bits }: Field): Codec {
    if (!bits) return this.of(type);
    return scalarCodec(bitFieldScalar(bits.shift, bits.width, this.isSigned(type), this.scalar(type)));
  }

  private isSigned(type: Type): boolean {
    if (type.kind === 'enum') return definitionOf(this.tables.enums, type.name).signed;
    return type.kind === 'char' || (type.kind === 'int' && type.signed);
  }

  private scalar(type: Type): Scalar {
    if (type.kind === 'bool') return boolScalar;
    if (type.kind === 'float') return floatScalar(type.size);
    if (type.kind === 'enum')
      return integerScalar(definitionOf(this.tables.enums, type.name).size, this.isSigned(type));
    return integerScalar(type.kind === 'int' ? type.size : 1, this.isSigned(type));
  }

  private pointer(target: Type, constant: boolean): Codec {
    // Looked up late, as a struct may point to itself.
    let pointee: Codec | undefined;
    return {
      ...addressCodec,
      read: (storage, offset) => {
        pointee ??= this.of(target);
        return new ProgramPointer(word.read(storage, offset) as bigint, storage.memory, pointee, constant);
      },
    };
  }
}
