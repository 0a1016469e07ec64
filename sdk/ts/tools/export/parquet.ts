// One table with a row for each event. A column that does not apply to an event is null.
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';

import type { TraceActivity, TraceAllocation, TraceCall, TraceEvent } from '../../core.js';
import { type MergedEvent, mergedEvents } from '../../formats/trace/merge.js';
import { CallMemo } from './call-memo.js';
import { byProcess, type ExportJob } from './exporter.js';
import { type Column, type ColumnChunk, ColumnWriter, type Value } from './parquet-columns.js';

const GROUP_ROWS = 1 << 16;
const GROUP_TEXT_LENGTH = 1 << 23;

const TYPES = {
  text: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  int: { type: 'INT32' },
  long: { type: 'INT64' },
  flag: { type: 'BOOLEAN' },
} as const;

const COLUMNS = {
  host: 'text',
  rank: 'int',
  pid: 'int',
  thread: 'int',
  kind: 'text',
  name: 'text',
  correlation_id: 'long',
  start_ns: 'long',
  end_ns: 'long',
  duration_ns: 'long',
  args: 'text',
  result: 'text',
  failed: 'flag',
  unfinished: 'flag',
  device: 'int',
  agent: 'int',
  stream: 'long',
  stream_id: 'long',
  annotation: 'text',
  corrected: 'flag',
  direction: 'text',
  bytes: 'long',
  address: 'long',
  memory: 'text',
  grid_x: 'long',
  grid_y: 'long',
  grid_z: 'long',
  block_x: 'int',
  block_y: 'int',
  block_z: 'int',
  lds: 'int',
  scratch: 'int',
  library_call: 'text',
  library_call_shape: 'text',
  library_call_id: 'long',
} as const satisfies Record<string, keyof typeof TYPES>;

type ColumnName = keyof typeof COLUMNS;
type Row = Partial<Record<ColumnName, Value | null>> & { counters?: Readonly<Record<string, number>> };

const COUNTERS_SCHEMA: SchemaElement[] = [
  { name: 'counters', repetition_type: 'OPTIONAL', converted_type: 'MAP', num_children: 1 },
  { name: 'key_value', repetition_type: 'REPEATED', num_children: 2 },
  { name: 'key', repetition_type: 'REQUIRED', ...TYPES.text },
  { name: 'value', repetition_type: 'OPTIONAL', type: 'DOUBLE' },
];

const NAMES = Object.keys(COLUMNS) as ColumnName[];
/** These get a least and a greatest value for each group. */
const FILTERED_BY: readonly ColumnName[] = ['rank', 'pid', 'kind', 'start_ns'];
const SCHEMA: SchemaElement[] = [
  { name: 'events', num_children: NAMES.length + 1 },
  ...Object.entries(COLUMNS).map(([name, type]) => ({
    name,
    repetition_type: 'OPTIONAL' as const,
    ...TYPES[type],
  })),
  ...COUNTERS_SCHEMA,
];

/** Spark has no unsigned integers. */
const signed = (value: bigint): bigint => BigInt.asIntN(64, value);

function callRow(call: TraceCall): Row {
  const { failed, unfinished } = call;
  return { args: call.argumentsText(), result: call.resultText() || null, failed, unfinished };
}

function allocationRow({ device, agentId, size, address, memoryKind }: TraceAllocation): Row {
  return { device, agent: agentId, bytes: signed(size), address: signed(address), memory: memoryKind };
}

function activityRow(work: TraceActivity): Row {
  const { device, agentId, corrected, direction, bytes } = work;
  const [stream, annotation] = [signed(work.stream), work.annotation || null];
  const { name, shape, id } = work.libraryCall ?? {};
  const common = {
    ...{ device, agent: agentId, stream, stream_id: work.streamId || null, annotation, corrected },
    ...{ library_call: name, library_call_shape: shape, library_call_id: id && signed(id) },
  };
  if (work.kind !== 'kernel')
    return { ...common, direction, bytes: bytes === undefined ? null : signed(bytes) };
  const { grid, block, counters } = work;
  return {
    ...common,
    ...{ grid_x: BigInt(grid.x), grid_y: BigInt(grid.y), grid_z: BigInt(grid.z) },
    ...{ block_x: block.x | 0, block_y: block.y | 0, block_z: block.z | 0 },
    lds: work.lds | 0,
    scratch: work.scratch | 0,
    counters,
  };
}

function ownColumnsOf(event: TraceEvent): Row {
  switch (event.kind) {
    case 'call':
      return callRow(event);
    case 'range':
    case 'mark':
      return { unfinished: event.unfinished };
    case 'alloc':
    case 'free':
      return allocationRow(event);
    default:
      return activityRow(event);
  }
}

/** A row but for the columns that differ from one call to the next. */
interface DistinctRow {
  readonly row: Row;
  /** Its place among those of the last group that had it. */
  index: number;
}

function distinctRowOf(event: TraceEvent): DistinctRow {
  const { process, pid, thread, kind, name } = event;
  const row = Object.assign(ownColumnsOf(event), {
    host: process.host,
    rank: process.rank,
    pid,
    thread,
    kind,
    name,
  });
  return { row, index: 0 };
}

const NULL: readonly Value[] = [];

class RowGroup {
  rows = 0;
  private textLength = 0;
  private distinct: DistinctRow[] = [];
  private runs: [row: number, count: number][] = [];
  private readonly calls = new CallMemo(distinctRowOf);
  private readonly drifting = {
    correlation_id: new BigInt64Array(GROUP_ROWS),
    start_ns: new BigInt64Array(GROUP_ROWS),
    end_ns: new BigInt64Array(GROUP_ROWS),
    duration_ns: new BigInt64Array(GROUP_ROWS),
  };
  private readonly durationWords = new Uint32Array(this.drifting.duration_ns.buffer);

  get isFull(): boolean {
    return this.rows === GROUP_ROWS || this.textLength >= GROUP_TEXT_LENGTH;
  }

  add(event: MergedEvent): void {
    const distinct = event.kind === 'call' ? this.calls.of(event) : distinctRowOf(event);
    if (this.distinct[distinct.index] !== distinct) {
      distinct.index = this.distinct.push(distinct) - 1;
      // The rest of a row takes about as much memory as 256 characters.
      const { name, args = '', annotation = '' } = distinct.row;
      this.textLength += 256 + String(name).length + String(args).length + String(annotation).length;
    }
    const run = this.runs[this.runs.length - 1];
    if (run?.[0] === distinct.index) run[1]++;
    else this.runs.push([distinct.index, 1]);
    const { drifting, rows } = this;
    drifting.correlation_id[rows] = event.callId;
    drifting.start_ns[rows] = event.start;
    drifting.end_ns[rows] = event.end;
    const { duration } = event;
    this.durationWords[2 * rows] = duration;
    this.durationWords[2 * rows + 1] = duration / 2 ** 32;
    this.rows++;
  }

  /** Writes its columns, and starts afresh. */
  writeTo(writer: ColumnWriter): ColumnChunk[] {
    const { rows, runs, distinct } = this;
    const repeating = (column: Column, cellOf: (row: Row) => readonly Value[]): ColumnChunk =>
      writer.repeating(
        column,
        distinct.map(({ row }) => cellOf(row)),
        runs,
        rows,
      );
    const chunks = NAMES.map((name) => {
      const { type } = TYPES[COLUMNS[name]];
      const column = { path: [name], type, depth: 1, hasBounds: FILTERED_BY.includes(name) };
      const values = (this.drifting as Partial<Record<ColumnName, BigInt64Array>>)[name];
      if (values) return writer.drifting(column, values.subarray(0, rows));
      return repeating(column, ({ [name]: value }) =>
        value === undefined || value === null ? NULL : [value],
      );
    });
    const inMap = (part: string): Pick<Column, 'path' | 'hasBounds'> => ({
      path: ['counters', 'key_value', part],
      hasBounds: false,
    });
    chunks.push(
      repeating({ ...inMap('key'), type: 'BYTE_ARRAY', depth: 2 }, ({ counters }) =>
        counters ? Object.keys(counters) : NULL,
      ),
      repeating({ ...inMap('value'), type: 'DOUBLE', depth: 3 }, ({ counters }) =>
        counters ? Object.values(counters) : NULL,
      ),
    );
    [this.rows, this.textLength, this.distinct, this.runs] = [0, 0, [], []];
    return chunks;
  }
}

export function write({ trace, reading, files, path }: ExportJob): void {
  const file = files.create(path);
  const bytes = new ByteWriter();
  const drain = (): void => {
    file.write(new Uint8Array(bytes.buffer, 0, bytes.index));
    bytes.index = 0;
  };
  const writer = new ParquetWriter({ writer: bytes, schema: SCHEMA, createdBy: 'hipx' });
  const columnWriter = new ColumnWriter(bytes, writer.compressors.SNAPPY);
  const group = new RowGroup();
  const writeGroup = (): void => {
    const rows = BigInt(group.rows);
    const columns = group.writeTo(columnWriter);
    const size = columns.reduce((sum, { meta_data }) => sum + (meta_data?.total_uncompressed_size ?? 0n), 0n);
    writer.row_groups.push({ columns, num_rows: rows, total_byte_size: size });
    writer.num_rows += rows;
    drain();
  };
  for (const sources of byProcess(trace)) {
    for (const event of mergedEvents(sources, reading)) {
      group.add(event);
      if (group.isFull) writeGroup();
    }
  }
  if (group.rows > 0) writeGroup();
  const { complete, dropped, virtualGpu } = trace;
  writer.kvMetadata = [{ key: 'hipx', value: JSON.stringify({ complete, dropped, virtualGpu }) }];
  void writer.finish();
  drain();
  file.close();
}
