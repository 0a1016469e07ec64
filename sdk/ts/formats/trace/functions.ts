// How the calls of each function in a file are read.
import { CapturedMemory, NOT_CAPTURED, readCaptures } from '../../api/captured.js';
import { Codecs } from '../../api/codecs.js';
import { type Capture, type FunctionSchema, paddedTo8, sizeOf } from '../../api/schema.js';
import { bytesOf, LocalStorage } from '../../api/storage.js';
import type { FileSchema, TracedFunction } from './file-schema.js';
import { HEAD } from './record-layout.js';
import { addressText, listText, quotedBytes, type ValueText, ValueTexts } from './value-text.js';

interface ArgumentText {
  readonly name: string;
  readonly offset: number;
  readonly value: ValueText;
  /** Its place among the captures in a record, or -1. */
  readonly capture: number;
  readonly pointee: (view: DataView, at: number, length: number) => string;
}

/** Reads the arguments and result of a call's record, which lies in `view` from `at` to `end`. */
export class CallDecoder {
  private readonly resultAt: number;
  private readonly capturesAt: number;
  private readonly captureCount: number;
  private readonly arguments: readonly ArgumentText[];
  private readonly shape: readonly ArgumentText[];
  private readonly resultValue: ValueText;
  /** Where each capture's length lies in the record that was looked at last. */
  private readonly capturePlaces: number[] = [];

  constructor(
    readonly signature: FunctionSchema,
    schema: FileSchema,
    private readonly codecs: Codecs,
    texts: ValueTexts,
  ) {
    const { args, result, captures } = signature;
    this.resultAt = HEAD.bytes + paddedTo8(args.size);
    this.capturesAt = this.resultAt + paddedTo8(sizeOf(result, schema.tables));
    this.captureCount = captures.length;
    this.resultValue = texts.of(result);
    const inOrder = (['before', 'after'] as const).flatMap((when) =>
      captures.filter((each) => each.when === when),
    );
    this.arguments = args.fields.map(({ name, offset, type, bits }, index) => {
      const capture = inOrder.findIndex(({ argument }) => argument === index);
      const elementSize = inOrder[capture]?.elementSize ?? 0;
      const element = type.kind === 'pointer' && elementSize > 0 ? texts.of(type.target) : undefined;
      const pointee: ArgumentText['pointee'] = element
        ? (view, at, length) => listText(element, elementSize, Math.floor(length / elementSize), view, at)
        : (view, at, length) => quotedBytes(bytesOf(view, at, length));
      const value = bits ? () => '?' : texts.of(type);
      return { name, offset: HEAD.bytes + offset, value, capture, pointee };
    });
    const ofKinds = (...kinds: string[]): ArgumentText[] =>
      this.arguments.filter((_, index) => kinds.includes(args.fields[index]?.type.kind ?? ''));
    this.shape = [...ofKinds('int'), ...ofKinds('enum', 'bool', 'char')];
  }

  fits(size: number): boolean {
    return size >= this.capturesAt;
  }

  /** Calls `visit` with each argument's name and text. */
  eachArgument(view: DataView, at: number, end: number, visit: (name: string, text: string) => void): void {
    const found = this.findCaptures(view, at, end);
    for (const { name, offset, value, capture, pointee } of this.arguments) {
      const place = capture >= 0 && capture < found ? (this.capturePlaces[capture] as number) : -1;
      const length = place < 0 ? NOT_CAPTURED : view.getUint32(place, true);
      if (length !== NOT_CAPTURED) visit(name, pointee(view, place + 4, length));
      else visit(name, (capture < 0 ? value : addressText)(view, at + offset));
    }
  }

  /** The sizes and choices among arguments that lie at `at`: first the integers, then the enums. */
  shapeText(view: DataView, at: number): string {
    return this.shape
      .map(({ name, offset, value }) => `${name}=${value(view, at + offset - HEAD.bytes)}`)
      .join(', ');
  }

  get argumentsSize(): number {
    return this.signature.args.size;
  }

  resultText(view: DataView, at: number): string {
    return this.resultValue(view, at + this.resultAt);
  }

  args(view: DataView, at: number, end: number, hasReturned: boolean): unknown {
    const { name, args } = this.signature;
    return this.codecs.ofRecord(name, args).read(this.storage(view, at, end, hasReturned), HEAD.bytes);
  }

  result(view: DataView, at: number, end: number): unknown {
    return this.codecs.of(this.signature.result).read(this.storage(view, at, end, true), this.resultAt);
  }

  /** The bytes of the first capture, which for a marker are its text. */
  firstCapture(view: DataView, at: number, end: number): Uint8Array | undefined {
    const place = this.findCaptures(view, at, end) > 0 ? (this.capturePlaces[0] as number) : -1;
    const length = place < 0 ? NOT_CAPTURED : view.getUint32(place, true);
    return length === NOT_CAPTURED ? undefined : bytesOf(view, place + 4, length);
  }

  private storage(view: DataView, at: number, end: number, hasReturned: boolean): LocalStorage {
    const record = new DataView(view.buffer, view.byteOffset + at, end - at);
    const moments: Capture['when'][] = hasReturned ? ['before', 'after'] : ['before'];
    const memory = new CapturedMemory(() =>
      readCaptures(this.signature, record, HEAD.bytes, this.capturesAt, moments),
    );
    return new LocalStorage(memory, record, 0, false);
  }

  /** Gives how many the record holds whole. A call in flight has only those from before it. */
  private findCaptures(view: DataView, at: number, end: number): number {
    let place = at + this.capturesAt;
    for (let index = 0; index < this.captureCount; index++) {
      if (place + 4 > end) return index;
      const length = view.getUint32(place, true);
      this.capturePlaces[index] = place;
      place += 4 + (length === NOT_CAPTURED ? 0 : Math.ceil(length / 4) * 4);
      if (place > end) return index;
    }
    return this.captureCount;
  }
}

/** The functions of one schema, which the files of many processes share. */
export class FunctionTable {
  readonly functions: readonly (TracedFunction | undefined)[];
  private readonly decoders = new Map<number, CallDecoder | undefined>();
  private readonly codecs: Codecs;
  private readonly texts: ValueTexts;

  constructor(readonly schema: FileSchema) {
    this.functions = schema.names();
    this.codecs = new Codecs(schema.tables);
    this.texts = new ValueTexts(schema.tables);
  }

  /** Undefined if the function's types cannot be read. */
  decoderOf(index: number): CallDecoder | undefined {
    const known = this.decoders.get(index);
    if (known || this.decoders.has(index)) return known;
    const signature = this.schema.signatureOf(index);
    const decoder = signature && new CallDecoder(signature, this.schema, this.codecs, this.texts);
    this.decoders.set(index, decoder);
    return decoder;
  }
}
