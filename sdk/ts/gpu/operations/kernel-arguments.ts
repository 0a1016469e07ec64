// A launch's arguments: a copy of their bytes, which goes back to the program if a hook has changed it.
import { boolScalar, floatScalar, integerScalar, refuse, type Scalar } from '../../api/scalars.js';
import { isShortFloat, shortFloatBits, shortFloatValues } from '../../api/short-floats.js';
import { bytesOf } from '../../api/storage.js';
import { type Address, checkedAddress } from '../../hooks/memory.js';
import { declaredBufferAt } from './declared-buffers.js';
import { OperationPointer, type PointerFacts } from './pointer.js';
import type {
  Allocation,
  ArgumentPointer,
  KernelArgument,
  KernelParameter,
  KernelSignature,
} from './types.js';

const POINTER_BYTES = 8;
/** No allocation lies outside these, which spares most words of a struct a look-up. */
const ADDRESSES = { lowest: 1n << 16n, beyond: 1n << 57n };

class KernelPointer extends OperationPointer implements ArgumentPointer {
  constructor(
    facts: PointerFacts,
    checkIdle: () => void,
    readonly argument: number,
    readonly isGuess: boolean,
    readonly fieldOffset: number,
  ) {
    super(facts, checkIdle);
  }
}

function scalarOf({ type, size }: KernelParameter): Scalar | undefined {
  if (type === 'bool') return boolScalar;
  if (type === 'float32' || type === 'float64') return floatScalar(size);
  return type.includes('int') && type !== 'pointer' ? integerScalar(size, type.startsWith('int')) : undefined;
}

export interface Guards {
  readonly checkChangeable: () => void;
  readonly checkIdle: () => void;
}

export class KernelArguments {
  private readonly view: DataView;
  private readonly original: Buffer;
  private readonly known = new Map<number, KernelPointer>();

  /** Reads like an array; assigning to an element writes the bytes. */
  readonly list: KernelArgument[];

  constructor(
    private readonly kernel: KernelSignature,
    readonly bytes: Buffer,
    private readonly passedCount: number,
    private readonly guards: Guards,
    private readonly allocationAt: (address: bigint) => Allocation | undefined,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.original = Buffer.from(bytes);
    const positionIn = (key: string | symbol): number | undefined =>
      typeof key === 'string' && /^\d+$/.test(key) && Number(key) < kernel.parameters.length
        ? Number(key)
        : undefined;
    // Node inspects a proxy's target, which holds nothing itself.
    const target = Object.defineProperty(
      kernel.parameters.map((): KernelArgument => undefined),
      Symbol.for('nodejs.util.inspect.custom'),
      { value: () => [...this.list] },
    );
    this.list = new Proxy(target, {
      get: (array, key): unknown => {
        const position = positionIn(key);
        return position === undefined ? Reflect.get(array, key) : this.get(position);
      },
      set: (_, key, value) => {
        const count = `${kernel.name} has ${kernel.parameters.length} arguments`;
        const position = positionIn(key);
        if (position === undefined)
          throw new RangeError(`${count}, so args[${String(key)}] cannot be assigned`);
        this.set(position, value);
        return true;
      },
    });
  }

  /** True once for each time that the bytes have changed. */
  takeChange(): boolean {
    const isChanged = !this.bytes.equals(this.original);
    if (isChanged) this.guards.checkChangeable();
    this.original.set(this.bytes);
    return isChanged;
  }

  rollBack(): void {
    this.bytes.set(this.original);
  }

  pointers(): ArgumentPointer[] {
    const found: ArgumentPointer[] = [];
    this.kernel.parameters.slice(0, this.passedCount).forEach((parameter, position) => {
      if (parameter.type === 'pointer') found.push(this.pointerAt(position, parameter, 0));
      if (parameter.type !== 'bytes') return;
      const first = -parameter.offset & (POINTER_BYTES - 1);
      for (let at = first; at + POINTER_BYTES <= parameter.size; at += POINTER_BYTES) {
        const guess = this.pointerAt(position, parameter, at);
        if (guess.allocation) found.push(guess);
      }
    });
    return found;
  }

  private get(position: number): KernelArgument {
    const parameter = this.kernel.parameters[position];
    if (!parameter || position >= this.passedCount) return undefined;
    if (parameter.type === 'pointer') return this.pointerAt(position, parameter, 0);
    const { type, offset, size } = parameter;
    const scalar = scalarOf(parameter);
    if (scalar) return scalar.get(this.view, offset) as KernelArgument;
    const bytes = this.bytes.subarray(offset, offset + size);
    if (!isShortFloat(type)) return bytes;
    // Tools rely on a 16-bit float being its bytes. `Number()` of them gives its value.
    const value = (): number => shortFloatValues(type)[bytes.readUInt16LE()] as number;
    return Object.defineProperty(bytes, 'valueOf', { value });
  }

  private set(position: number, value: unknown): void {
    this.guards.checkChangeable();
    const name = `argument ${position} of ${this.kernel.name}`;
    const parameter = this.kernel.parameters[position];
    if (!parameter || position >= this.passedCount) throw new RangeError(`${name} was not passed`);
    const { type, offset, size } = parameter;
    const scalar = scalarOf(parameter);
    if (ArrayBuffer.isView(value) && value.byteLength === size && !parameter.typeName)
      return this.bytes.set(bytesOf(value), offset);
    if (scalar) return scalar.set(this.view, offset, value, name);
    if (isShortFloat(type) && typeof value === 'number')
      return this.view.setUint16(offset, shortFloatBits(value, type, name), true);
    if (type === 'pointer')
      return this.view.setBigUint64(offset, checkedAddress((value ?? 0n) as Address), true);
    if (!ArrayBuffer.isView(value) || value.byteLength !== size) {
      refuse(name, value, `a typed array of ${size} bytes, as its type is not known to be a number`);
    }
    this.bytes.set(bytesOf(value), offset);
  }

  private pointerAt(position: number, parameter: KernelParameter, fieldOffset: number): KernelPointer {
    const place = parameter.offset + fieldOffset;
    const address = this.view.getBigUint64(place, true);
    const known = this.known.get(place);
    if (known?.address === address) return known;

    const isPlausible = address >= ADDRESSES.lowest && address < ADDRESSES.beyond;
    const allocation = isPlausible ? this.allocationAt(address) : undefined;
    const buffer = allocation && declaredBufferAt(address);
    const [toEnd, inBuffer] = [allocation, buffer ?? allocation].map((range) =>
      range ? range.address + range.size - address : 0n,
    ) as [bigint, bigint];
    const size = inBuffer < toEnd ? inBuffer : toEnd;
    const facts = {
      address,
      size,
      allocation,
      buffer,
      element: parameter.element,
      isConst: parameter.isConst,
    };
    const pointer = new KernelPointer(
      facts,
      this.guards.checkIdle,
      position,
      parameter.type !== 'pointer',
      fieldOffset,
    );
    this.known.set(place, pointer);
    return pointer;
  }
}
