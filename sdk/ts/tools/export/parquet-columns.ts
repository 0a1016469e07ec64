// Encodes the columns of a Parquet file. The library's own encoder looks at every cell, which takes it some
// microseconds for a row. Here most rows are repeats of an earlier one, so it writes only the footer.
import { ByteWriter, type ParquetWriter } from 'hyparquet-writer';

export type ColumnChunk = ParquetWriter['row_groups'][number]['columns'][number];
type Metadata = NonNullable<ColumnChunk['meta_data']>;
export type Value = string | number | bigint | boolean;

export interface Column {
  readonly path: string[];
  readonly type: Metadata['type'];
  /** The definition level of a value that is there. A column with more than 1 is part of a map. */
  readonly depth: number;
  /** Whether each group gets a least and a greatest value. */
  readonly hasBounds: boolean;
}

/** The rows of a group, as runs of equal ones: for each run in turn, its row among the distinct ones and its length. */
export type Runs = readonly number[];

// From parquet.thrift.
const PAGE = { data: 0, dictionary: 2 };
const ENCODING = { PLAIN: 0, RLE: 3, DELTA_BINARY_PACKED: 5, RLE_DICTIONARY: 8 };
const THRIFT = { nextInteger: 0x15, struct: 0x0c, stop: 0 };

const DELTA_BLOCK = 1024;
const packed = new DataView(new ArrayBuffer(8 * DELTA_BLOCK));

/** Parquet's hybrid of runs and packed bits, with runs alone. */
class RunEncoder {
  private readonly output = new ByteWriter();
  private value = 0;
  private count = 0;

  constructor(private readonly bits: number) {}

  add(value: number, count: number): void {
    if (value !== this.value) this.endRun();
    this.value = value;
    this.count += count;
  }

  appendTo(page: ByteWriter, withLength: boolean): void {
    this.endRun();
    if (withLength) page.appendUint32(this.output.offset);
    else page.appendUint8(this.bits);
    page.appendBytes(this.output.getBytes());
  }

  private endRun(): void {
    if (this.count === 0) return;
    this.output.appendVarInt(2 * this.count);
    for (let shift = 0; shift < this.bits; shift += 8) this.output.appendUint8((this.value >> shift) & 0xff);
    this.count = 0;
  }
}

function plain(type: Column['type'], values: Iterable<Value>): ByteWriter {
  const page = new ByteWriter();
  for (const value of values) {
    if (type === 'INT32') page.appendInt32(value as number);
    else if (type === 'INT64') page.appendInt64(value as bigint);
    else if (type === 'DOUBLE') page.appendFloat64(value as number);
    else {
      const bytes = Buffer.from(value as string);
      page.appendUint32(bytes.length);
      page.appendBytes(bytes);
    }
  }
  return page;
}

/** One block of differences. Each takes whole bytes, which is quick, and which compresses well. */
function appendDeltas(page: ByteWriter, values: BigInt64Array, from: number, deltas: Float64Array): void {
  const count = Math.min(DELTA_BLOCK, values.length - from);
  const words = new Uint32Array(values.buffer, values.byteOffset + 8 * (from - 1), 2 * count + 2);
  let least = Infinity;
  let most = -Infinity;
  for (let index = 0, at = 0; index < count; index++, at += 2) {
    const high = (words[at + 3] as number) - (words[at + 1] as number);
    const delta = high * 2 ** 32 + ((words[at + 2] as number) - (words[at] as number));
    deltas[index] = delta;
    if (delta < least) least = delta;
    if (delta > most) most = delta;
  }
  if (least < -(2 ** 51) || most > 2 ** 51) {
    // Too large for a double to be exact.
    page.appendBytes(Uint8Array.of(0, 64));
    const valueAt = (index: number): bigint => values[Math.min(index, values.length - 1)] as bigint;
    for (let index = from; index < from + DELTA_BLOCK; index++)
      page.appendInt64(BigInt.asIntN(64, valueAt(index) - valueAt(index - 1)));
    return;
  }
  let width = 0;
  while (most - least >= 256 ** width) width++;
  page.appendZigZag(BigInt(least));
  page.appendUint8(8 * width);
  // Each value is written whole, and the next overwrites its upper bytes.
  for (let index = 0; index < count; index++) {
    const rest = (deltas[index] as number) - least;
    packed.setUint32(index * width, rest, true);
    if (width > 4) packed.setUint32(index * width + 4, rest / 2 ** 32, true);
  }
  page.appendBytes(new Uint8Array(packed.buffer, 0, DELTA_BLOCK * width).fill(0, count * width));
}

function boundsOf<T extends Value>(values: Iterable<T>): Metadata['statistics'] {
  let [least, most]: (T | undefined)[] = [];
  for (const value of values) {
    if (least === undefined || value < least) least = value;
    if (most === undefined || value > most) most = value;
  }
  return least === undefined ? undefined : { min_value: least, max_value: most };
}

/** It compares halves, since a bigint for each value would cost more than all the rest. */
function boundsOfLongs(values: BigInt64Array): Metadata['statistics'] {
  const words = new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
  const order = (a: number, b: number): number =>
    (words[2 * a + 1] as number) - (words[2 * b + 1] as number) ||
    ((words[2 * a] as number) >>> 0) - ((words[2 * b] as number) >>> 0);
  let least = 0;
  let most = 0;
  for (let index = 1; index < values.length; index++) {
    if (order(index, most) > 0) most = index;
    else if (order(index, least) < 0) least = index;
  }
  return { min_value: values[least], max_value: values[most] };
}

export class ColumnWriter {
  private uncompressedBytes = 0;

  constructor(
    private readonly output: ByteWriter,
    private readonly compress: (bytes: Uint8Array) => Uint8Array,
  ) {}

  /** `cells` has the values of each distinct row: none for null, and several only in a map. */
  repeating(column: Column, cells: readonly (readonly Value[])[], allRuns: Runs, rows: number): ColumnChunk {
    const { type, depth } = column;
    const dictionary = new Map<Value, number>();
    let [fewest, most] = [Infinity, 0];
    for (const cell of cells) {
      fewest = Math.min(fewest, cell.length);
      most = Math.max(most, cell.length);
      for (const value of cell) if (!dictionary.has(value)) dictionary.set(value, dictionary.size);
    }
    const isConstant = most === 0 || (fewest === 1 && most === 1 && dictionary.size === 1);
    const codes = (isConstant ? cells.slice(0, 1) : cells).map((cell) =>
      cell.map((value) => (type === 'BOOLEAN' ? Number(value) : (dictionary.get(value) as number))),
    );
    const [repetitions, definitions] = [new RunEncoder(1), new RunEncoder(depth > 1 ? 2 : 1)];
    const indexes = new RunEncoder(type === 'BOOLEAN' ? 1 : Math.max(1, 32 - Math.clz32(dictionary.size)));
    let count = 0;
    const runs = isConstant ? [0, rows] : allRuns;
    for (let at = 0; at < runs.length; at += 2) {
      const cell = codes[runs[at] as number] as number[];
      const repeats = runs[at + 1] as number;
      const entries = repeats * Math.max(1, cell.length);
      count += entries;
      definitions.add(cell.length > 0 ? depth : 0, entries);
      if (cell.length <= 1) repetitions.add(0, repeats);
      if (cell.length === 1) indexes.add(cell[0] as number, repeats);
      for (let entry = 0; cell.length > 1 && entry < entries; entry++) {
        repetitions.add(Math.sign(entry % cell.length), 1);
        indexes.add(cell[entry % cell.length] as number, 1);
      }
    }
    const page = new ByteWriter();
    if (depth > 1) repetitions.appendTo(page, true);
    definitions.appendTo(page, true);
    const encoding = most === 0 ? 'PLAIN' : type === 'BOOLEAN' ? 'RLE' : 'RLE_DICTIONARY';
    if (encoding !== 'PLAIN') indexes.appendTo(page, encoding === 'RLE');
    const statistics = column.hasBounds ? boundsOf(dictionary.keys()) : undefined;
    return this.chunk(column, { page, count, encoding, statistics, dictionary });
  }

  /** For numbers that are never null, and near their neighbours. */
  drifting(column: Column, values: BigInt64Array): ColumnChunk {
    const page = new ByteWriter();
    const definitions = new RunEncoder(1);
    definitions.add(1, values.length);
    definitions.appendTo(page, true);
    for (const number of [DELTA_BLOCK, 1, values.length]) page.appendVarInt(number);
    page.appendZigZag(values[0] as bigint);
    const deltas = new Float64Array(DELTA_BLOCK);
    for (let from = 1; from < values.length; from += DELTA_BLOCK) appendDeltas(page, values, from, deltas);
    const statistics = column.hasBounds ? boundsOfLongs(values) : undefined;
    return this.chunk(column, { page, count: values.length, encoding: 'DELTA_BINARY_PACKED', statistics });
  }

  private chunk(
    { path, type }: Column,
    content: Pick<Metadata, 'statistics'> & {
      page: ByteWriter;
      count: number;
      encoding: keyof typeof ENCODING;
      dictionary?: ReadonlyMap<Value, number>;
    },
  ): ColumnChunk {
    const { page, count, encoding, statistics, dictionary } = content;
    const start = BigInt(this.output.offset);
    this.uncompressedBytes = 0;
    const hasDictionary = dictionary && encoding === 'RLE_DICTIONARY';
    if (hasDictionary)
      this.page('dictionary', plain(type, dictionary.keys()), [dictionary.size, ENCODING.PLAIN]);
    const dataStart = BigInt(this.output.offset);
    this.page('data', page, [count, ENCODING[encoding], ENCODING.RLE, ENCODING.RLE]);
    return {
      file_offset: start,
      meta_data: {
        type,
        encodings: [...new Set(['PLAIN', 'RLE', encoding] as const)],
        path_in_schema: path,
        codec: 'SNAPPY',
        num_values: BigInt(count),
        total_uncompressed_size: BigInt(this.uncompressedBytes),
        total_compressed_size: BigInt(this.output.offset) - start,
        data_page_offset: dataStart,
        dictionary_page_offset: hasDictionary ? start : undefined,
        statistics,
      },
    };
  }

  /** The header is a Thrift struct of three integers and an inner struct, whose integers are `fields`. */
  private page(kind: keyof typeof PAGE, content: ByteWriter, fields: readonly number[]): void {
    const { output } = this;
    const integers = (numbers: readonly number[]): void => {
      for (const number of numbers) {
        output.appendUint8(THRIFT.nextInteger);
        output.appendZigZag(number);
      }
    };
    const compressed = this.compress(content.getBytes());
    const start = output.offset;
    integers([PAGE[kind], content.offset, compressed.length]);
    // Field 5 or 7, counted from field 3.
    output.appendUint8(((kind === 'data' ? 2 : 4) << 4) | THRIFT.struct);
    integers(fields);
    output.appendBytes(Uint8Array.of(THRIFT.stop, THRIFT.stop));
    this.uncompressedBytes += output.offset - start + content.offset;
    output.appendBytes(compressed);
  }
}
