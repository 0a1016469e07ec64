// One table with a row for each event. A column that does not apply to an event is null.
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';

import type { TraceActivity, TraceAllocation, TraceCall, TracedProcess, TraceEvent } from '../../core.js';
import { type MergedEvent, mergedEvents } from '../../formats/trace/merge.js';
import { HEAD } from '../../formats/trace/record-layout.js';
import { CallMemo } from './call-memo.js';
import { byProcess, type Conventions, type ExportJob, signed } from './exporter.js';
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

function callRow(call: TraceCall): Row {
  const { failed, unfinished } = call;
  return { result: call.resultText() || null, failed, unfinished };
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

/** Cells that many rows may have in common. */
interface Shared {
  readonly row: Row;
  /** Its place among those of the last group that had it. */
  index: number;
}

/** All of a row but its arguments, its id and its times. */
function sharedCellsOf(event: TraceEvent): Shared {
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

/** Some columns of a group, as runs of rows that share their cells. */
class SharedRuns {
  readonly distinct: Shared[] = [];
  readonly runs: number[] = [];

  /** True if the cells are new to the group. */
  add(cells: Shared): boolean {
    const { distinct, runs } = this;
    const isNew = distinct[cells.index] !== cells;
    if (isNew) cells.index = distinct.push(cells) - 1;
    if (!isNew && runs[runs.length - 2] === cells.index) (runs[runs.length - 1] as number)++;
    else runs.push(cells.index, 1);
    return isNew;
  }
}

const NO_ARGUMENTS: Shared = { row: {}, index: 0 };
const NULL: readonly Value[] = [];

/** Without the cost of a bigint. */
function copyLong(source: DataView, from: number, target: DataView, to: number): void {
  target.setInt32(to, source.getInt32(from, true), true);
  target.setInt32(to + 4, source.getInt32(from + 4, true), true);
}

class RowGroup {
  rows = 0;
  private textLength = 0;
  private common = new SharedRuns();
  private args = new SharedRuns();
  /** By function. Calls with other arguments mostly have all else in common with the last. */
  private readonly lastCalls = new Map<string, { readonly process: TracedProcess; readonly cells: Shared }>();
  private readonly calls = new CallMemo((call) => ({
    common: this.commonCellsOf(call),
    args: { row: { args: call.argumentsText() }, index: 0 },
  }));
  private readonly drifting = {
    correlation_id: new BigInt64Array(GROUP_ROWS),
    start_ns: new BigInt64Array(GROUP_ROWS),
    end_ns: new BigInt64Array(GROUP_ROWS),
    duration_ns: new BigInt64Array(GROUP_ROWS),
  };
  private readonly ids = new DataView(this.drifting.correlation_id.buffer);
  private readonly starts = new DataView(this.drifting.start_ns.buffer);
  private readonly ends = new DataView(this.drifting.end_ns.buffer);
  private readonly durations = new DataView(this.drifting.duration_ns.buffer);

  constructor(private readonly conventions: Conventions) {}

  get isFull(): boolean {
    return this.rows === GROUP_ROWS || this.textLength >= GROUP_TEXT_LENGTH;
  }

  add(event: MergedEvent): void {
    const { drifting, rows } = this;
    const call = event.kind === 'call' ? this.calls.of(event) : undefined;
    const common = call?.common ?? sharedCellsOf(event);
    if (event.kind === 'kernel') common.row.name = this.conventions.kernelName(event);
    const args = call?.args ?? NO_ARGUMENTS;
    // Apart from their texts, the cells take about as much memory as this many characters.
    if (this.common.add(common))
      this.textLength += 256 + event.name.length + String(common.row.annotation).length;
    if (this.args.add(args)) this.textLength += 64 + String(args.row.args).length;
    if (event.kind === 'call' && !event.unfinished) {
      const { chunk, at } = event;
      copyLong(chunk.view, at + HEAD.id, this.ids, 8 * rows);
      copyLong(chunk.view, at + HEAD.start, this.starts, 8 * rows);
      copyLong(chunk.view, at + HEAD.end, this.ends, 8 * rows);
    } else {
      drifting.correlation_id[rows] = event.callId;
      drifting.start_ns[rows] = event.start;
      drifting.end_ns[rows] = event.end;
    }
    const { duration } = event;
    this.durations.setUint32(8 * rows, duration, true);
    this.durations.setUint32(8 * rows + 4, duration / 2 ** 32, true);
    this.rows++;
  }

  private commonCellsOf(call: TraceCall): Shared {
    const { process, thread, name, failed, unfinished } = call;
    const last = this.lastCalls.get(name);
    const row = last?.process === process ? last.cells.row : {};
    const isAlike = row.thread === thread && row.failed === failed && row.unfinished === unfinished;
    if (last && isAlike && (row.result ?? '') === call.resultText()) return last.cells;
    const cells = sharedCellsOf(call);
    this.lastCalls.set(name, { process, cells });
    return cells;
  }

  /** Writes its columns, and starts afresh. */
  writeTo(writer: ColumnWriter): ColumnChunk[] {
    const { rows } = this;
    const repeating = (column: Column, cellOf: (row: Row) => readonly Value[]): ColumnChunk => {
      const { distinct, runs } = column.path[0] === 'args' ? this.args : this.common;
      const cells = distinct.map(({ row }) => cellOf(row));
      return writer.repeating(column, cells, runs, rows);
    };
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
    [this.rows, this.textLength, this.common, this.args] = [0, 0, new SharedRuns(), new SharedRuns()];
    return chunks;
  }
}

export function write({ trace, reading, files, path, conventions }: ExportJob): void {
  const file = files.create(path);
  const bytes = new ByteWriter();
  const drain = (): void => {
    file.write(new Uint8Array(bytes.buffer, 0, bytes.index));
    bytes.index = 0;
  };
  const writer = new ParquetWriter({ writer: bytes, schema: SCHEMA, createdBy: 'hipx' });
  const columnWriter = new ColumnWriter(bytes, writer.compressors.SNAPPY);
  const group = new RowGroup(conventions);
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
