// rocprofv3's CSV files, with its names and columns.
import { join } from 'node:path';

import { entryOf } from '../../base/group.js';
import type { TraceActivity, TraceAllocation, TraceMarker } from '../../core.js';
import type { RecordedActivity } from '../../formats/trace/activity.js';
import type { RecordedCall } from '../../formats/trace/events.js';
import { HEAD } from '../../formats/trace/record-layout.js';
import { warn } from '../../base/messages.js';
import { mergedEvents } from '../../formats/trace/merge.js';
import { rowsOf, Tallies, type Tally } from '../../formats/trace/tallies.js';
import { HipxError } from '../../base/error.js';
import { StreamNumbers } from './stream-numbers.js';
import { type Agent, AGENT_COLUMNS, agentsOf } from './agents.js';
import { type ByteOutput, putDecimalFrom } from './byte-output.js';
import { type Cell, CsvTable, rowText } from './csv-table.js';
import { categoryOf, copyNameOf } from './rocprofv3-words.js';
import { addEvent, byProcess, type Conventions, type ExportJob } from './exporter.js';
import type { OutputFiles } from './output-files.js';

const TIMES = 'Start_Timestamp End_Timestamp';
const RESOURCES = 'LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count';
const API_COLUMNS = `Domain Function Process_Id Thread_Id Correlation_Id ${TIMES}`;
const STATS_COLUMNS = 'Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev';

const COLUMNS = {
  agent_info: AGENT_COLUMNS.join(' '),
  // rocprofv3 has no such file. It ties the rows of the next three to calls of added libraries.
  library_call_work: `Kind Name Correlation_Id ${TIMES} Function Shape Function_Correlation_Id`,
  kernel_trace:
    `Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id ${TIMES} ${RESOURCES} ` +
    'Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z',
  memory_copy_trace: `Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id ${TIMES}`,
  // rocprofv3 has no such file: it lists HIP's own fill kernels.
  memory_fill_trace: `Kind Agent_Id Stream_Id Bytes Correlation_Id ${TIMES}`,
  memory_allocation_trace: `Kind Operation Agent_Id Allocation_Size Address Correlation_Id ${TIMES}`,
  counter_collection:
    'Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id Kernel_Name ' +
    `Workgroup_Size ${RESOURCES} Counter_Name Counter_Value ${TIMES}`,
} as const;
type TableName = keyof typeof COLUMNS | `${string}_api_trace` | `${string}_stats`;

function columnsOf(table: TableName): string {
  if (table.endsWith('_api_trace')) return API_COLUMNS;
  return table.endsWith('_stats') ? STATS_COLUMNS : COLUMNS[table as keyof typeof COLUMNS];
}

const LDS_BLOCK_BYTES = 512;
const MAX_THREADS_KEPT = 1024;
const [COMMA, NEWLINE] = [0x2c, 0x0a];

/** What the calls of one function on one thread have in common. */
interface CallRows {
  readonly output: ByteOutput;
  /** The row up to its correlation id. */
  readonly start: Uint8Array;
  tally?: Tally;
}

const volumeOf = ({ x, y, z }: TraceActivity['block']): number => x * y * z;

/** A file appears with its first row. */
class ProcessTables {
  private readonly tables = new Map<TableName, CsvTable>();
  private readonly tallies = new Map<TableName, Tallies>();
  private readonly streams = new StreamNumbers();
  private readonly callRows = new Map<number, Map<string, CallRows>>();

  constructor(
    private readonly files: OutputFiles,
    private readonly prefix: string,
    private readonly agents: readonly Agent[],
    private readonly conventions: Conventions,
  ) {}

  get isEmpty(): boolean {
    return this.tables.size === 0;
  }

  addActivity(work: RecordedActivity): void {
    this.tieToLibraryCall(work);
    return work.kind === 'kernel' ? this.addKernel(work) : this.addTransfer(work);
  }

  close(): void {
    for (const { values } of this.isEmpty ? [] : this.agents)
      this.row(
        'agent_info',
        AGENT_COLUMNS.map((name) => values[name.toLowerCase()] ?? ''),
      );
    const domains = new Tallies();
    for (const [table, tallies] of this.tallies) {
      const name = table === 'kernel_stats' ? 'KERNEL_DISPATCH' : table.replace(/_stats$/, '').toUpperCase();
      for (const tally of tallies.sorted()) domains.of(name).absorb(tally);
    }
    for (const [table, tallies] of [...this.tallies, ['domain_stats', domains] as const]) {
      for (const row of rowsOf(tallies, () => ({}))) {
        const { name, count, totalNs, averageNs, percent, minNs, maxNs, stdDevNs } = row;
        this.row(table, [name, count, totalNs, averageNs, percent, minNs, maxNs, stdDevNs]);
      }
    }
    for (const table of this.tables.values()) table.close();
  }

  addCall(call: RecordedCall): void {
    const { name, thread, chunk, at } = call;
    const rows = this.callRows.get(thread)?.get(name) ?? this.newCallRows(call);
    const { output } = rows;
    const { view } = output;
    let end = putDecimalFrom(view, output.bytes(rows.start), chunk.view, at + HEAD.id);
    view.setUint8(end, COMMA);
    end = putDecimalFrom(view, end + 1, chunk.view, at + HEAD.start);
    view.setUint8(end, COMMA);
    output.end = end + 1;
    if (call.unfinished) return output.text(`${call.end}\n`);
    end = putDecimalFrom(view, end + 1, chunk.view, at + HEAD.end);
    view.setUint8(end, NEWLINE);
    output.end = end + 1;
    (rows.tally ??= this.tally(`${call.domain}_api_stats`, name)).add(call.duration);
  }

  private newCallRows(call: RecordedCall): CallRows {
    const { name, pid, thread, domain } = call;
    const start = Buffer.from(`${rowText([categoryOf(call), name, pid, thread])},`);
    const rows = { start, output: this.table(`${domain}_api_trace`).output };
    if (this.callRows.size >= MAX_THREADS_KEPT) this.callRows.clear();
    entryOf(this.callRows, thread, () => new Map<string, CallRows>()).set(name, rows);
    return rows;
  }

  private tieToLibraryCall({ kind, name, callId, start, end, libraryCall }: TraceActivity): void {
    if (!libraryCall) return;
    const cause = [libraryCall.name, libraryCall.shape, libraryCall.id];
    this.row('library_call_work', [kind, name, callId, start, end, ...cause]);
  }

  addMarker({ name, pid, thread, callId, start, end, duration }: TraceMarker): void {
    this.tally('marker_api_stats', name).add(duration);
    this.row('marker_api_trace', ['MARKER_CORE_API', name, pid, thread, callId, start, end]);
  }

  addAllocation(allocation: TraceAllocation): void {
    const { kind, agentId, size, address, callId, start, end } = allocation;
    const operation = kind === 'alloc' ? 'MEMORY_ALLOCATION_ALLOCATE' : 'MEMORY_ALLOCATION_FREE';
    const place = `0x${address.toString(16).padStart(16, '0')}`;
    const what = [
      'MEMORY_ALLOCATION',
      operation,
      kind === 'alloc' ? this.agentText(agentId) : '',
      size,
      place,
    ];
    this.row('memory_allocation_trace', [...what, callId, start, end]);
    this.tally('memory_allocation_stats', operation).add(allocation.duration);
  }

  private addKernel(kernel: RecordedActivity): void {
    const name = this.conventions.kernelName(kernel);
    const { pid, thread, callId, queueId, dispatchId, kernelId, start, end } = kernel;
    const agent = this.agentText(kernel.agentId);
    const where = ['KERNEL_DISPATCH', agent, queueId, this.streams.of(kernel), thread];
    const what = [dispatchId, kernelId, name, callId];
    const lds = Math.ceil(kernel.staticLds / LDS_BLOCK_BYTES) * LDS_BLOCK_BYTES;
    const resources = [lds, kernel.scratch, ...kernel.allocatedRegisters()];
    const sizes = [kernel.block, kernel.workItems].flatMap(({ x, y, z }) => [x, y, z]);
    this.row('kernel_trace', [...where, ...what, start, end, ...resources, ...sizes]);
    this.tally('kernel_stats', name).add(kernel.duration);
    const [grid, block] = [volumeOf(kernel.workItems), volumeOf(kernel.block)];
    const counted = [callId, dispatchId, agent, queueId, pid, thread, grid, kernelId, name, block];
    for (const counter of this.conventions.countersOf(kernel))
      this.row('counter_collection', [...counted, ...resources, ...counter, start, end]);
  }

  private addTransfer(transfer: TraceActivity): void {
    const { callId, start, end } = transfer;
    const stream = this.streams.of(transfer);
    if (transfer.kind === 'fill') {
      const what = ['MEMORY_FILL', this.agentText(transfer.agentId), stream, transfer.bytes ?? ''];
      return this.row('memory_fill_trace', [...what, callId, start, end]);
    }
    const direction = copyNameOf(transfer);
    const agents = [transfer.sourceAgentId, transfer.destinationAgentId].map((id) => this.agentText(id));
    this.row('memory_copy_trace', ['MEMORY_COPY', direction, stream, ...agents, callId, start, end]);
    this.tally('memory_copy_stats', direction).add(transfer.duration);
  }

  private agentText(agentId: number): string {
    if (agentId < 0) return '';
    const [agent, { agentIndex }] = [this.agents[agentId], this.conventions];
    if (agent && agentIndex === 'type-relative') return `${agent.type} ${agent.typeIndex}`;
    return `Agent ${agent && agentIndex === 'absolute' ? agent.node : agentId}`;
  }

  private tally(table: TableName, name: string): Tally {
    return entryOf(this.tallies, table, () => new Tallies()).of(name);
  }

  private table(name: TableName): CsvTable {
    const open = (): CsvTable =>
      new CsvTable(this.files.create(`${this.prefix}_${name}.csv`), columnsOf(name).split(' '));
    return entryOf(this.tables, name, open);
  }

  private row(name: TableName, cells: readonly Cell[]): void {
    this.table(name).add(cells);
  }
}

export function write({ trace, reading, files, path, conventions }: ExportJob): void {
  if (path === '-') throw new HipxError('CSV is several files, so -o must name a folder');
  const hasSeveralHosts = new Set(trace.processes.map(({ host }) => host)).size > 1;
  const prefixes = new Set<string>();
  let isEmpty = true;
  for (const sources of byProcess(trace)) {
    const { process } = sources[0];
    const plain = join(
      path,
      hasSeveralHosts ? process.host.replace(/[^\w.-]|^\./g, '_') : '',
      conventions.csvPrefix ?? String(process.pid),
    );
    // Containers on one host may give their processes the same id.
    const prefix = prefixes.has(plain) ? `${plain}-${prefixes.size}` : plain;
    prefixes.add(prefix);
    const tables = new ProcessTables(files, prefix, agentsOf(process), conventions);
    for (const event of mergedEvents(sources, reading)) addEvent(tables, event);
    tables.close();
    isEmpty &&= tables.isEmpty;
  }
  if (isEmpty) warn('the trace has no rows, so no CSV file is written');
}
