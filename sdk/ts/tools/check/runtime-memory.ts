// Follows the memory that kernels may reach though the program has not allocated it through HIP: the buffers of printf,
// the heap of malloc on the GPU, variables, and whatever a library gets from HSA. It is checked only as a whole.
import { readFileSync } from 'node:fs';

import { entryOf } from '../../base/group.js';
import type { Range } from '../../base/range-index.js';
import { deviceMemory, hip, hsa, memory, onEnter, onExit, type Pattern, type Pointer } from '../../core.js';
import type { CheckedProcess, Processes } from './checked-process.js';

const PAGE_BYTES = 4096n;
/** In `amd_signal_t`. A kernel writes there to wake the host. */
const MAILBOX_POINTER = 16n;
const REACHES_ALL_HOST_MEMORY = 0x202;

type Args = Record<string, bigint | Pointer<bigint>>;

/** The parameters that have the address and the size, and the one by which the memory is given back. */
const SOURCES: Record<string, readonly [address: string, size: string, key?: string]> = {
  hsa_memory_allocate: ['ptr', 'size'],
  hsa_amd_memory_pool_allocate: ['ptr', 'size'],
  hsa_amd_memory_lock: ['agent_ptr', 'size', 'host_ptr'],
  hsa_amd_memory_lock_to_pool: ['agent_ptr', 'size', 'host_ptr'],
  hsa_amd_ipc_memory_attach: ['mapped_ptr', 'len'],
  hsa_amd_interop_map_buffer: ['ptr', 'size'],
  hsa_amd_svm_attributes_set: ['ptr', 'size'],
  hsa_amd_vmem_map: ['va', 'size'],
  hipModuleGetGlobal: ['dptr', 'bytes'],
};
const RETURNS: Record<string, string> = {
  hsa_memory_free: 'ptr',
  hsa_amd_memory_pool_free: 'ptr',
  hsa_amd_memory_unlock: 'host_ptr',
  hsa_amd_ipc_memory_detach: 'mapped_ptr',
  hsa_amd_interop_unmap_buffer: 'ptr',
  hsa_amd_vmem_unmap: 'va',
};

const valueOf = (argument: Args[string] = 0n): bigint =>
  typeof argument === 'bigint' ? argument : argument.isNull ? 0n : argument.value;

/** Those that this release has. */
const present = (names: string[]): Pattern[] =>
  names.filter((name) => name in hsa || name in hip) as Pattern[];

const pageOf = (address: bigint): Range => ({ address: address - (address % PAGE_BYTES), size: PAGE_BYTES });

export function followRuntimeMemory(processes: Processes): void {
  const byKey = new Map<CheckedProcess, Map<bigint, Range>>();
  const rangesOf = (process: CheckedProcess): Map<bigint, Range> => entryOf(byKey, process, () => new Map());

  /** The runtime may hand it to a kernel that is about to start, or is running. */
  function add(range: Range, thread: number): boolean {
    const process = processes.current();
    const isNew = range.address !== 0n && process.memory.addOther(range);
    if (isNew && !process.requests.has(thread)) process.memory.table.upload();
    return isNew;
  }

  onExit(present(Object.keys(SOURCES)), (given, { name, result, thread }) => {
    if (Number(result) !== 0) return;
    const args = given as unknown as Args;
    const [address = '', size = '', key = address] = SOURCES[name] ?? [];
    const range = { address: valueOf(args[address]), size: valueOf(args[size]) };
    if (add(range, thread)) rangesOf(processes.current()).set(valueOf(args[key]), range);
  });

  onEnter(present(Object.keys(RETURNS)), (given, { name }) => {
    const process = processes.current();
    const key = valueOf((given as unknown as Args)[RETURNS[name] ?? '']);
    const range = rangesOf(process).get(key);
    rangesOf(process).delete(key);
    if (range) process.memory.removeOther(range);
  });

  onExit('hsa_signal_create', ({ signal }, { result, thread }) => {
    if (Number(result) !== 0) return;
    const mailbox = memory.pointer('uint64', signal.value + MAILBOX_POINTER).value;
    for (const address of [signal.value, mailbox]) add(pageOf(address), thread);
  });

  onExit('hipGetSymbolAddress', ({ devPtr }, { result, thread }) => {
    const variable = Number(result) === 0 ? deviceMemory.allocationAt(devPtr.value) : undefined;
    if (variable) add(variable, thread);
  });

  for (const name of present(['hipGraphAddMemAllocNode'])) {
    onExit(name, (args, { result, thread }) => {
      if (Number(result) !== 0) return;
      const { pNodeParams } = args as unknown as { pNodeParams: Pointer<{ dptr: bigint; bytesize: bigint }> };
      add({ address: pNodeParams.value.dptr, size: pNodeParams.value.bytesize }, thread);
    });
  }
}

/** With XNACK, as on an MI300A, kernels may use what the host has from malloc. */
export function reachesAllHostMemory(): boolean {
  const answer = new Uint8Array(1);
  hsa.hsa_system_get_info(REACHES_ALL_HOST_MEMORY, answer);
  return answer[0] === 1;
}

/** The ordinary memory in the text of /proc/PID/maps, without the ranges that `taken` gives. */
export function* hostRangesIn(
  maps: string,
  taken: (address: bigint, size: bigint) => Range[],
): Generator<Range> {
  for (const [, from, to] of maps.matchAll(/^(\w+)-(\w+) r(?!.* \/dev\/(?:kfd|dri))/gm)) {
    let address = BigInt(`0x${from}`);
    const end = BigInt(`0x${to}`);
    const holes = taken(address, end - address).sort((a, b) => Number(a.address - b.address));
    for (const hole of [...holes, { address: end, size: 0n }]) {
      if (hole.address > address) yield { address, size: hole.address - address };
      address = hole.address + hole.size;
    }
  }
}

export function addHostMemory({ pid, memory: map }: CheckedProcess): void {
  const taken = (address: bigint, size: bigint): Range[] =>
    map.allocationsIn(address, size).filter(({ freed, isHeld }) => !freed || isHeld);
  for (const range of hostRangesIn(readFileSync(`/proc/${pid}/maps`, 'utf8'), taken)) map.addOther(range);
}
