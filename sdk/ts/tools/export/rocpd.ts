// rocprofv3's SQLite database.
import { createHash, randomUUID } from 'node:crypto';

import sqlite, { type Database, type SQLiteValue, type Statement } from 'node-sqlite3-wasm';

import type { Type } from '../../api/schema.js';
import { HipxError } from '../../base/error.js';
import { entryOf } from '../../base/group.js';
import type { TraceAllocation, TracedProcess, TraceEvent, TraceMarker } from '../../core.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import type { RecordedCall } from '../../formats/trace/events.js';
import { type MergedEvent, mergedEvents } from '../../formats/trace/merge.js';
import { type Agent, agentsOf } from './agents.js';
import { addEvent, byProcess, type Conventions, type ExportJob, signed, threadNamesIn } from './exporter.js';
import { type Table, tablesSql, viewsSql } from './rocpd-schema.js';
import { categoryOf, copyNameOf } from './rocprofv3-words.js';
import { StreamNumbers } from './stream-numbers.js';

type Row = Readonly<Record<string, SQLiteValue>>;

/** The library keeps this much of the file in memory, in KiB. */
const CACHE_SIZE = 8192;
const AGENT_STRUCT_BYTES = 312;
/** The kernel driver's `capability`, from its lowest bit, with each width. */
const CAPABILITY_BITS = {
  ...{ HotPluggable: 1, HSAMMUPresent: 1, SharedWithGraphics: 1, QueueSizePowerOfTwo: 1, QueueSize32bit: 1 },
  ...{ QueueIdleEvent: 1, VALimit: 1, WatchPointsSupported: 1, WatchPointsTotalBits: 4, DoorbellType: 2 },
  ...{
    AQLQueueDoubleMap: 1,
    DebugTrapSupported: 1,
    WaveLaunchTrapOverrideSupported: 1,
    WaveLaunchModeSupported: 1,
  },
  ...{
    PreciseMemoryOperationsSupported: 1,
    DEPRECATED_SRAM_EDCSupport: 1,
    Mem_EDCSupport: 1,
    RASEventNotify: 1,
  },
  ASICRevision: 4,
};

/** AMD's converters take an agent from this JSON alone, and refuse it if a field is missing. */
function agentJson({ type, typeIndex, values }: Agent): string {
  let bits = Number(values.capability);
  const capability = Object.entries(CAPABILITY_BITS).map(([name, width]) => {
    const value = bits & (2 ** width - 1);
    bits >>>= width;
    return [name, value] as const;
  });
  const sizes = (name: string): object =>
    Object.fromEntries(['x', 'y', 'z'].map((axis) => [axis, values[`${name}_${axis}`]]));
  const fields = {
    ...values,
    ...{ size: AGENT_STRUCT_BYTES, id: { handle: values.logical_node_id }, type: type === 'CPU' ? 1 : 2 },
    ...{ mem_banks_count: 0, caches_count: 0, io_links_count: 0, mem_banks: [], caches: [], io_links: [] },
    sdma_fw_version: { uCodeSDMA: values.sdma_fw_version, uCodeRes: 0 },
    fw_version: { uCode: values.fw_version, Major: 0, Minor: 0, Stepping: 0 },
    capability: Object.fromEntries(capability),
    workgroup_max_dim: sizes('workgroup_max_dim'),
    grid_max_dim: sizes('grid_max_dim'),
    logical_node_type_id: typeIndex,
  };
  // A hive's id takes all 64 bits.
  const marked = JSON.stringify(fields, (_, value: unknown) =>
    typeof value === 'bigint' ? { digits: String(value) } : value,
  );
  return marked.replace(/\{"digits":"(\d+)"\}/g, '$1');
}

function typeText(type: Type): string {
  switch (type.kind) {
    case 'address':
      return 'void*';
    case 'string':
      return 'const char*';
    case 'int':
      return `${type.signed ? '' : 'u'}int${8 * type.size}_t`;
    case 'float':
      return type.size === 4 ? 'float' : 'double';
    case 'array':
      return `${typeText(type.element)}[${type.length}]`;
    case 'pointer':
      return `${typeText(type.target)}${type.constant ? ' const' : ''}*`;
    default:
      return 'name' in type ? type.name : type.kind;
  }
}

/** The tables of one process. */
class ProcessTables {
  readonly suffix: string;
  /** By table. All rows of one table have the same columns. */
  private readonly inserts = new Map<Table, Statement>();
  private readonly ids = new Map<string, number>();
  private readonly streams = new StreamNumbers();
  private readonly agents: readonly Agent[];
  private readonly owner: { nid: number; pid: number };
  private last = 0n;

  constructor(
    private readonly database: Database,
    private readonly process: TracedProcess,
    private readonly conventions: Conventions,
    private readonly threadNames: ReadonlyMap<number, string>,
  ) {
    const guid = randomUUID();
    this.suffix = `_${guid.replaceAll('-', '_')}`;
    database.exec(tablesSql(this.suffix, guid));
    this.note({ schema_version: 3, uuid: this.suffix, guid });
    const nid = createHash('sha256').update(process.host).digest().readUInt32LE();
    this.owner = { nid, pid: process.pid };
    this.insert('info_node', {
      id: nid,
      hash: nid,
      machine_id: process.host,
      system_name: 'Linux',
      hostname: process.host,
    });
    this.agents = agentsOf(process);
    for (const index of this.agents.keys()) this.agent(index, 'GPU');
  }

  note(values: Readonly<Record<string, unknown>>): void {
    for (const [tag, value] of Object.entries(values)) this.insert('metadata', { tag, value: String(value) });
  }

  add(event: MergedEvent): void {
    if (event.end > this.last) this.last = event.end;
    addEvent(this, event);
  }

  addActivity(work: RecordedActivity): void {
    return work.kind === 'kernel' ? this.addKernel(work) : this.addTransfer(work);
  }

  finish(started: bigint): void {
    const [start, end] = [signed(started), signed(this.last > started ? this.last : started)];
    const { pid, command } = this.process;
    const times = { init: start, fini: end, start, end };
    this.insert('info_process', { id: pid, ...this.owner, ppid: 0, ...times, command: command.join(' ') });
  }

  release(): void {
    for (const statement of this.inserts.values()) statement.finalize();
  }

  addCall(call: RecordedCall): void {
    const event_id = this.event(categoryOf(call), call);
    this.insert('region', { ...this.span(call), name_id: this.string(call.name), event_id });
    const fields = call.decoder()?.signature.args.fields ?? [];
    let position = 0;
    call.eachArgumentText((name, value) => {
      const type = fields.find((field) => field.name === name)?.type;
      this.insert('arg', { event_id, position: position++, type: type ? typeText(type) : '', name, value });
    });
  }

  addMarker(marker: TraceMarker): void {
    const category = 'MARKER_CORE_RANGE_API';
    const event_id = this.event(category, marker, JSON.stringify({ message: marker.name }));
    if (marker.kind === 'range') {
      const name_id = this.string(marker.nested ? 'roctxThreadRangeA' : 'roctxProcessRangeA');
      return void this.insert('region', { ...this.span(marker), name_id, event_id });
    }
    const tid = this.thread(marker.thread);
    const track_id = this.once('track', tid, () => ({ ...this.owner, tid, name_id: this.string(category) }));
    this.insert('sample', { track_id, timestamp: signed(marker.start), event_id });
  }

  addAllocation(allocation: TraceAllocation): void {
    const { kind, agentId, memoryKind, address, size, device } = allocation;
    this.insert('memory_allocate', {
      ...this.span(allocation),
      agent_id: agentId < 0 ? null : this.agent(agentId, device < 0 ? 'CPU' : 'GPU'),
      type: kind.toUpperCase(),
      level: memoryKind === 'mapped' ? 'VIRTUAL' : 'REAL',
      address: signed(address),
      size: signed(size),
      queue_id: this.numbered('queue', 0),
      stream_id: this.numbered('stream', 0),
      event_id: this.event('MEMORY_ALLOCATION', allocation),
    });
  }

  private addKernel(kernel: RecordedActivity): void {
    const { block, workItems, mangledName } = kernel;
    const agent_id = this.agent(kernel.agentId, 'GPU');
    const event_id = this.event('KERNEL_DISPATCH', kernel);
    const display_name = this.conventions.kernelName(kernel);
    const kernel_id = this.once(
      'info_kernel_symbol',
      `${kernel.kernelId} ${mangledName} ${display_name}`,
      () => {
        const [arch_vgpr_count, accum_vgpr_count, sgpr_count] = kernel.allocatedRegisters();
        return {
          ...this.owner,
          // A trace does not say which code object a kernel is from, so one row stands for all of a GPU's.
          code_object_id: this.once('info_code_object', agent_id, () => ({
            ...this.owner,
            agent_id,
            uri: '',
          })),
          ...{
            kernel_name: `${mangledName}.kd`,
            display_name,
            arch_vgpr_count,
            accum_vgpr_count,
            sgpr_count,
          },
          group_segment_size: kernel.staticLds,
          private_segment_size: kernel.scratch,
          extdata: JSON.stringify({
            formatted_kernel_name: display_name,
            demangled_kernel_name: kernel.name,
          }),
        };
      },
    );
    this.insert('kernel_dispatch', {
      ...this.work(kernel),
      ...{ agent_id, kernel_id, event_id, dispatch_id: signed(kernel.dispatchId) },
      ...{ private_segment_size: kernel.scratch, group_segment_size: kernel.lds },
      ...{ workgroup_size_x: block.x, workgroup_size_y: block.y, workgroup_size_z: block.z },
      ...{ grid_size_x: workItems.x, grid_size_y: workItems.y, grid_size_z: workItems.z },
    });
    for (const [name, value] of this.conventions.countersOf(kernel)) {
      const pmc_id = this.once('info_pmc', name, () => ({
        ...this.owner,
        ...{ agent_id, target_arch: 'GPU', name, symbol: name, component: 'rocm', value_type: 'ABS' },
      }));
      this.insert('pmc_event', { event_id, pmc_id, value });
    }
  }

  private addTransfer(transfer: RecordedActivity): void {
    const isFill = transfer.kind === 'fill';
    const side = (agentId: number, device: number): number =>
      isFill || agentId < 0
        ? this.agent(transfer.agentId, 'GPU')
        : this.agent(agentId, device < 0 ? 'CPU' : 'GPU');
    this.insert('memory_copy', {
      ...this.work(transfer),
      name_id: this.string(isFill ? 'MEMORY_FILL' : copyNameOf(transfer)),
      src_agent_id: side(transfer.sourceAgentId, transfer.sourceDevice),
      dst_agent_id: side(transfer.destinationAgentId, transfer.destinationDevice),
      size: signed(transfer.bytes ?? 0n),
      event_id: this.event('MEMORY_COPY', transfer),
    });
  }

  private span({ thread, start, end }: TraceEvent): Row {
    const { nid, pid } = this.owner;
    return { nid, pid, tid: this.thread(thread), start: signed(start), end: signed(end) };
  }

  private work(work: RecordedActivity): Row {
    return {
      ...this.span(work),
      queue_id: this.numbered('queue', Number(signed(work.queueId))),
      stream_id: this.numbered('stream', this.streams.of(work)),
      region_name_id: this.string(work.annotation),
    };
  }

  /** What hipx and the CSV files call a correlation id is `stack_id` here. */
  private event(category: string, { kind, callId }: TraceEvent, extdata = '{}'): number {
    const stack_id = signed(callId);
    const parent_stack_id = kind === 'kernel' || kind === 'copy' || kind === 'fill' ? stack_id : 0;
    return this.insert('event', {
      category_id: this.string(category),
      stack_id,
      parent_stack_id,
      correlation_id: 0,
      extdata,
    });
  }

  private string(string: string): number {
    return this.once('string', string, () => ({ string }));
  }

  private thread(tid: number): number {
    return this.once('info_thread', tid, () => ({
      id: tid,
      ...this.owner,
      ppid: 0,
      tid,
      name: this.threadNames.get(tid) ?? null,
    }));
  }

  private numbered(kind: 'queue' | 'stream', id: number): number {
    const title = kind === 'queue' ? 'Queue' : 'Stream';
    return this.once(`info_${kind}`, id, () => ({
      id,
      ...this.owner,
      name: id === 0 ? `Default ${title}` : `${title} ${id}`,
    }));
  }

  /** `likelyType` is for a trace that does not describe its agents. */
  private agent(agentId: number, likelyType: Agent['type']): number {
    return this.once('info_agent', agentId, () => {
      const agent = this.agents[agentId];
      const { type = likelyType, node = agentId, typeIndex = null, values = {} } = agent ?? {};
      const { name = type, model_name = '', vendor_name = '', product_name = '', device_id = 0 } = values;
      return {
        ...{
          id: agentId,
          ...this.owner,
          type,
          absolute_index: node,
          logical_index: agentId,
          type_index: typeIndex,
        },
        ...{ uuid: device_id, name, model_name, vendor_name, product_name, user_name: product_name },
        extdata: agent ? agentJson(agent) : '{}',
      };
    });
  }

  private once(table: Table, key: string | number, make: () => Row): number {
    return entryOf(this.ids, `${table} ${key}`, () => this.insert(table, make()));
  }

  private insert(table: Table, row: Row): number {
    const statement = entryOf(this.inserts, table, () => {
      const names = Object.keys(row);
      const [columns, places] = [names.map((name) => `"${name}"`).join(), names.map(() => '?').join()];
      return this.database.prepare(
        `INSERT INTO rocpd_${table}${this.suffix} (${columns}) VALUES (${places})`,
      );
    });
    return Number(statement.run(Object.values(row)).lastInsertRowid);
  }
}

export function write({ trace, reading, files, path, conventions }: ExportJob): void {
  const draft = files.draftPath(path);
  try {
    const database = new sqlite.Database(draft);
    try {
      // A file that is not whole is thrown away, so nothing needs to be undone.
      database.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
        PRAGMA cache_size = -${CACHE_SIZE}; BEGIN`);
      const suffixes = byProcess(trace).map((sources) => {
        const [{ process }] = sources;
        const tables = new ProcessTables(database, process, conventions, threadNamesIn(sources));
        try {
          for (const event of mergedEvents(sources, reading)) tables.add(event);
          tables.finish(sources[0].describedTime('started'));
          tables.note({ hipx_complete: trace.complete, hipx_virtual_gpu: process.virtualGpu });
        } finally {
          tables.release();
        }
        return tables.suffix;
      });
      if (suffixes.length === 0) throw new HipxError('the trace has no process, and rocpd needs one');
      database.exec(`${viewsSql(suffixes)} COMMIT`);
    } finally {
      database.close();
    }
  } catch (error) {
    throw error instanceof sqlite.SQLite3Error
      ? new HipxError(`cannot write ${path}: ${error.message}`)
      : error;
  }
}
