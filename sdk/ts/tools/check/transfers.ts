// Checks each copy and fill, and notes what it writes.
import { type Copy, type Fill, onCopy, onEnter, onFill, type Region } from '../../core.js';
import { INVALID_VALUE } from '../../api/enums.js';
import { type CheckedProcess, isIdle, type Processes, WAIT_LIMIT_MS } from './checked-process.js';
import type { Findings, Kind } from './findings.js';
import type { Block, MemoryMap } from './memory/memory-map.js';
import { blockAt } from './memory/placement.js';
import { copyBits, firstUnwritten, markWritten } from './memory/written-bits.js';

/** A transfer with more rows counts as writing all from its first byte to its last. */
const MOST_ROWS = 256n;

type Transfer = Copy | Fill;

/** The allocation that a transfer is held against. Memory that the host has got back may be anything by now. */
function allocationOf(memory: MemoryMap, { address, size, allocation }: Region): Block | undefined {
  const [block] = [
    ...memory.allocationsIn(address),
    ...(allocation ? [] : memory.allocationsIn(address, size)),
  ];
  if (block?.kind === 'registered' || (block?.freed && !block.isHeld && block.kind !== 'device'))
    return undefined;
  // A variable.
  return block ?? (allocation && { ...allocation, end: allocation.address + allocation.size });
}

function mistakeIn(memory: MemoryMap, region: Region): { kind: Kind; block?: Block } | undefined {
  const { address, size } = region;
  const block = size > 0n ? allocationOf(memory, region) : undefined;
  if (!block) return undefined;
  const end = address + size;
  if (block.freed) return { kind: 'use-after-free', block };
  const [last] = block.kind === 'mapped' ? memory.allocationsIn(end - 1n).filter(({ freed }) => !freed) : [];
  if (address < block.address || end > (last ?? block).end) return { kind: 'out-of-bounds', block };
  const buffer = blockAt(memory, address);
  if (buffer?.kind !== 'declared') return undefined;
  // One transfer may take several whole buffers, or the whole pool.
  const endsWell = [block, ...memory.declaredBuffersIn(end - 1n)].some((each) => each.end === end);
  if (end > buffer.end && endsWell) return undefined;
  if (buffer.freed) return { kind: 'use-after-free', block: buffer };
  return end > buffer.end ? { kind: 'out-of-bounds', block: buffer } : undefined;
}

function rowsOf({ width, height, depth }: Transfer, region: Region): [start: bigint, end: bigint][] {
  const { address, size, pitch, slicePitch } = region;
  if (size === width * height * depth || height * depth > MOST_ROWS) return [[address, address + size]];
  return Array.from({ length: Number(height * depth) }, (_, row) => {
    const start = address + (BigInt(row) % height) * pitch + (BigInt(row) / height) * slicePitch;
    return [start, start + width];
  });
}

export function checkTransfers(processes: Processes, findings: Findings): void {
  function report(
    process: CheckedProcess,
    transfer: Transfer,
    region: Region,
    kind: Kind,
    block?: Block,
    address = region.address,
  ): void {
    const bytes = region.address + region.size - address;
    const access = { kind: region.isConst ? 'read' : 'write', space: 'memory', address, bytes } as const;
    findings.add({ kind, process, block, access, stack: transfer.stack, function: transfer.function });
  }

  function followBits(
    process: CheckedProcess,
    transfer: Transfer,
    dst: Region,
    src: Region | undefined,
  ): void {
    const { memory } = process;
    const withBits = (region?: Region): Block | undefined =>
      region && memory.allocationsIn(region.address).find(({ bits, freed }) => bits !== undefined && !freed);
    const [to, from] = [withBits(dst), withBits(src)];
    const rows = rowsOf(transfer, dst);
    const isOneRun = dst.size === transfer.size && src?.size === transfer.size;
    const mark = (hasWaited: boolean): void => {
      if (to && dst.address === to.address && transfer.size === to.end - to.address && !from)
        memory.dropBits(to);
      else if (to) for (const [start, end] of rows) markWritten(to, start, end, hasWaited);
    };
    const hasEdges = to && rows.flat().some((edge) => edge % 8n !== 0n && edge !== to.end);
    if (transfer.inGraph) {
      mark(false);
      // The hooks on the graph's kernels, which would do this, may have run already.
      return memory.table.upload();
    }
    if (!(from ?? hasEdges)) return mark(false);
    transfer.waitAtMost(WAIT_LIMIT_MS);
    transfer.before(() => {
      const hasWaited = isIdle(transfer.stream);
      mark(hasWaited);
      if (!from || !src || !hasWaited || !isOneRun) return;
      // As in a kernel, moving what nothing has written is no mistake. Handing it to the host is.
      const unwritten = firstUnwritten(from, src.address, src.address + src.size);
      const [target] = memory.allocationsIn(dst.address);
      if (unwritten !== undefined && target && memory.resumeBits(target))
        markWritten(target, target.address, target.end, false);
      if (target?.bits !== undefined && (src.address - dst.address) % 8n === 0n)
        copyBits(from, src.address, target, dst.address, src.size);
      const leavesDevice =
        !dst.allocation || dst.allocation.kind === 'pinned' || dst.allocation.kind === 'registered';
      if (leavesDevice && unwritten !== undefined)
        report(process, transfer, src, 'uninitialized', blockAt(memory, unwritten), unwritten);
    });
  }

  function check(transfer: Transfer): void {
    const process = processes.current();
    const { dst } = transfer;
    const src = 'src' in transfer ? transfer.src : undefined;
    let isBad = false;
    for (const region of src ? [src, dst] : [dst]) {
      const isNowhere = !src && dst.size > 0n && !dst.allocation;
      const mistake =
        mistakeIn(process.memory, region) ?? (isNowhere ? { kind: 'out-of-bounds' } : undefined);
      if (mistake) report(process, transfer, region, mistake.kind, mistake.block);
      isBad ||= mistake !== undefined;
    }
    // HIP refuses these too, when it notices. One that is in a graph can no longer be stopped.
    if (isBad && !transfer.inGraph) transfer.skip(INVALID_VALUE);
    if (!isBad && !transfer.captured) followBits(process, transfer, dst, src);
  }

  onCopy({ graphs: true }, check);
  onFill({ graphs: true }, check);
  onEnter(['hipStreamWriteValue32', 'hipStreamWriteValue64'], ({ ptr }, { name }) => {
    const end = ptr + (name.endsWith('32') ? 4n : 8n);
    for (const block of processes.current().memory.allocationsIn(ptr))
      if (end <= block.end) markWritten(block, ptr, end, false);
  });
}
