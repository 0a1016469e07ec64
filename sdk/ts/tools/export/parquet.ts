// One table with a row for each event. A column that does not apply to an event is null.
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';

import type { TraceActivity, TraceAllocation, TraceCall, TraceEvent } from '../../core.js';
import { mergedEvents } from '../../formats/trace/merge.js';
import { byProcess, type ExportJob } from './exporter.js';

const GROUP_ROWS = 1 << 15;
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

type ColumnName = keyof typeof COLUMNS | 'counters';
type Row = Partial<Record<ColumnName, unknown>>;

const COUNTERS_SCHEMA: SchemaElement[] = [
  { name: 'counters', repetition_type: 'OPTIONAL', converted_type: 'MAP', num_children: 1 },
  { name: 'key_value', repetition_type: 'REPEATED', num_children: 2 },
  { name: 'key', repetition_type: 'REQUIRED', ...TYPES.text },
  { name: 'value', repetition_type: 'OPTIONAL', type: 'DOUBLE' },
];

const NAMES = [...Object.keys(COLUMNS), 'counters'] as ColumnName[];
/** Only these get a least and a greatest value for each group, as working those out is slow. */
const FILTERED_BY: readonly ColumnName[] = ['rank', 'pid', 'kind', 'start_ns'];
const SCHEMA: SchemaElement[] = [
  { name: 'events', num_children: NAMES.length },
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
    counters: Object.keys(counters).length > 0 ? new Map(Object.entries(counters)) : null,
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

class RowGroup {
  rows = 0;
  private textLength = 0;
  private readonly columns = Object.fromEntries(
    NAMES.map((name) => [name, new Array(GROUP_ROWS).fill(null)]),
  ) as Record<ColumnName, unknown[]>;

  get isFull(): boolean {
    return this.rows === GROUP_ROWS || this.textLength >= GROUP_TEXT_LENGTH;
  }

  add(event: TraceEvent): void {
    const { process, pid, thread, kind, name } = event;
    this.set({
      host: process.host,
      rank: process.rank,
      pid,
      thread,
      kind,
      name,
      correlation_id: signed(event.callId),
      start_ns: signed(event.start),
      end_ns: signed(event.end),
      duration_ns: signed(BigInt(event.duration)),
    });
    this.set(ownColumnsOf(event));
    this.rows++;
  }

  writeTo(writer: ParquetWriter): void {
    const columnData = NAMES.map((name) => ({
      name,
      data: this.rows === GROUP_ROWS ? this.columns[name] : this.columns[name].slice(0, this.rows),
      statistics: FILTERED_BY.includes(name),
      offsetIndex: false,
    }));
    void writer.write({ columnData, rowGroupSize: GROUP_ROWS });
    for (const name of NAMES) this.columns[name].fill(null);
    [this.rows, this.textLength] = [0, 0];
  }

  private set(row: Row): void {
    for (const name in row) {
      const value = row[name as ColumnName] ?? null;
      this.columns[name as ColumnName][this.rows] = value;
      if (typeof value === 'string') this.textLength += value.length;
    }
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
  const group = new RowGroup();
  for (const sources of byProcess(trace)) {
    for (const event of mergedEvents(sources, reading)) {
      group.add(event);
      if (!group.isFull) continue;
      group.writeTo(writer);
      drain();
    }
  }
  if (group.rows > 0) group.writeTo(writer);
  const { complete, dropped, virtualGpu } = trace;
  writer.kvMetadata = [{ key: 'hipx', value: JSON.stringify({ complete, dropped, virtualGpu }) }];
  void writer.finish();
  drain();
  file.close();
}
