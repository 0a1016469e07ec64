// rocprofv3's CSV files, with its names and columns.
import { join } from 'node:path';

import { entryOf } from '../../base/group.js';
import type { TraceActivity, TraceAllocation, TraceCall, TraceEvent, TraceMarker } from '../../core.js';
import { warn } from '../../base/messages.js';
import { mergedEvents } from '../../formats/trace/merge.js';
import { rowsOf, Tallies } from '../../formats/trace/tallies.js';
import { HipxError } from '../../base/error.js';
import { StreamNumbers } from './stream-numbers.js';
import { type Cell, CsvTable } from './csv-table.js';
import { byProcess, type ExportJob } from './exporter.js';
import type { OutputFiles } from './output-files.js';

const TIMES = 'Start_Timestamp End_Timestamp';
const RESOURCES = 'LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count';
const API_COLUMNS = `Domain Function Process_Id Thread_Id Correlation_Id ${TIMES}`;
const STATS_COLUMNS = 'Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev';

const COLUMNS = {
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

const DOMAINS = [
  ['__hip', 'HIP_COMPILER_API_EXT'],
  ['hip', 'HIP_RUNTIME_API_EXT'],
  ['hsa_amd_', 'HSA_AMD_EXT_API'],
  ['hsa_ext_program_', 'HSA_FINALIZE_EXT_API'],
  ['hsa_ext_', 'HSA_IMAGE_EXT_API'],
  ['hsa_', 'HSA_CORE_API'],
] as const;

const volumeOf = ({ x, y, z }: TraceActivity['block']): number => x * y * z;
const agentText = (node: number): string => (node < 0 ? '' : `Agent ${node}`);

/** A file appears with its first row. */
class ProcessTables {
  private readonly tables = new Map<TableName, CsvTable>();
  private readonly tallies = new Map<TableName, Tallies>();
  private readonly streams = new StreamNumbers();

  constructor(
    private readonly files: OutputFiles,
    private readonly prefix: string,
  ) {}

  get isEmpty(): boolean {
    return this.tables.size === 0;
  }

  add(event: TraceEvent): void {
    switch (event.kind) {
      case 'call':
        return event.domain === 'roctx' ? undefined : this.addCall(event);
      case 'range':
      case 'mark':
        return this.addMarker(event);
      case 'alloc':
      case 'free':
        return this.addAllocation(event);
      default:
        this.tieToLibraryCall(event);
        return event.kind === 'kernel' ? this.addKernel(event) : this.addTransfer(event);
    }
  }

  close(): void {
    for (const [table, tallies] of this.tallies) {
      for (const row of rowsOf(tallies, () => ({}))) {
        const { name, count, totalNs, averageNs, percent, minNs, maxNs, stdDevNs } = row;
        this.row(table, [name, count, totalNs, averageNs, percent, minNs, maxNs, stdDevNs]);
      }
    }
    for (const table of this.tables.values()) table.close();
  }

  private addCall(call: TraceCall): void {
    const { name, pid, thread, callId, start, end } = call;
    const isRuntime = call.domain === 'hip' || call.domain === 'hsa';
    const domain =
      DOMAINS.find(([prefix]) => isRuntime && name.startsWith(prefix))?.[1] ??
      `${call.domain.toUpperCase()}_API`;
    this.row(`${call.domain}_api_trace`, [domain, name, pid, thread, callId, start, end]);
    if (!call.unfinished) this.count(`${call.domain}_api_stats`, name, call.duration);
  }

  private tieToLibraryCall({ kind, name, callId, start, end, libraryCall }: TraceActivity): void {
    if (!libraryCall) return;
    const cause = [libraryCall.name, libraryCall.shape, libraryCall.id];
    this.row('library_call_work', [kind, name, callId, start, end, ...cause]);
  }

  private addMarker({ name, pid, thread, callId, start, end }: TraceMarker): void {
    this.row('marker_api_trace', ['MARKER_CORE_API', name, pid, thread, callId, start, end]);
  }

  private addAllocation({ kind, agentId, size, address, callId, start, end }: TraceAllocation): void {
    const operation = kind === 'alloc' ? 'MEMORY_ALLOCATION_ALLOCATE' : 'MEMORY_ALLOCATION_FREE';
    const place = `0x${address.toString(16).padStart(16, '0')}`;
    const what = ['MEMORY_ALLOCATION', operation, agentText(agentId), size, place];
    this.row('memory_allocation_trace', [...what, callId, start, end]);
  }

  private addKernel(kernel: TraceActivity): void {
    const { name, pid, thread, callId, queueId, dispatchId, kernelId, start, end } = kernel;
    const agent = agentText(kernel.agentId);
    const where = ['KERNEL_DISPATCH', agent, queueId, this.streams.of(kernel), thread];
    const what = [dispatchId, kernelId, name, callId];
    const resources = [kernel.lds, kernel.scratch, kernel.vgprs, kernel.agprs, kernel.sgprs];
    const sizes = [kernel.block, kernel.workItems].flatMap(({ x, y, z }) => [x, y, z]);
    this.row('kernel_trace', [...where, ...what, start, end, ...resources, ...sizes]);
    this.count('kernel_stats', name, kernel.duration);
    const [grid, block] = [volumeOf(kernel.workItems), volumeOf(kernel.block)];
    const counted = [callId, dispatchId, agent, queueId, pid, thread, grid, kernelId, name, block];
    for (const counter of Object.entries(kernel.counters))
      this.row('counter_collection', [...counted, ...resources, ...counter, start, end]);
  }

  private addTransfer(transfer: TraceActivity): void {
    const { callId, start, end } = transfer;
    const stream = this.streams.of(transfer);
    if (transfer.kind === 'fill') {
      const what = ['MEMORY_FILL', agentText(transfer.agentId), stream, transfer.bytes ?? ''];
      return this.row('memory_fill_trace', [...what, callId, start, end]);
    }
    const direction = `MEMORY_COPY_${(transfer.direction ?? 'none').replace(/[A-Z]/g, '_$&').toUpperCase()}`;
    const agents = [transfer.sourceAgentId, transfer.destinationAgentId].map(agentText);
    this.row('memory_copy_trace', ['MEMORY_COPY', direction, stream, ...agents, callId, start, end]);
    this.count('memory_copy_stats', direction, transfer.duration);
  }

  private count(table: TableName, name: string, duration: number): void {
    entryOf(this.tallies, table, () => new Tallies())
      .of(name)
      .add(duration);
  }

  private row(name: TableName, cells: readonly Cell[]): void {
    const open = (): CsvTable =>
      new CsvTable(this.files.create(`${this.prefix}_${name}.csv`), columnsOf(name).split(' '));
    entryOf(this.tables, name, open).add(cells);
  }
}

export function write({ trace, reading, files, path }: ExportJob): void {
  if (path === '-') throw new HipxError('CSV is several files, so -o must name a folder');
  const hasSeveralHosts = new Set(trace.processes.map(({ host }) => host)).size > 1;
  const prefixes = new Set<string>();
  let isEmpty = true;
  for (const sources of byProcess(trace)) {
    const { host, pid } = sources[0].process;
    const plain = join(path, hasSeveralHosts ? host.replace(/[^\w.-]|^\./g, '_') : '', String(pid));
    // Containers on one host may give their processes the same id.
    const prefix = prefixes.has(plain) ? `${plain}-${prefixes.size}` : plain;
    prefixes.add(prefix);
    const tables = new ProcessTables(files, prefix);
    for (const event of mergedEvents(sources, reading)) tables.add(event);
    tables.close();
    isEmpty &&= tables.isEmpty;
  }
  if (isEmpty) warn('the trace has no rows, so no CSV file is written');
}
