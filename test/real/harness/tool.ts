// A tool that stops at every launch and waits for its end. It leaves what it saw in the working directory.
import { writeFileSync } from 'node:fs';
import { hipError_t, onActivity, onAlloc, onEnter, onFinish, onLaunch } from 'hipx';
import type { Kernel } from './witness.js';

export interface ToolReport {
  launched: Kernel[];
  /** From activity records. */
  finished: Kernel[];
  /** Launches outside graphs, and those of them that were seen to end well. */
  awaited: number;
  endedWell: number;
  /** Kernels' arguments that lead into memory which the tool saw being allocated. */
  knownPointers: number;
  allocatingCalls: number;
}

const seen: ToolReport = {
  launched: [],
  finished: [],
  awaited: 0,
  endedWell: 0,
  knownPointers: 0,
  allocatingCalls: 0,
};
const allocations = new Set<bigint>();

onEnter('hip*Malloc*', () => {
  seen.allocatingCalls++;
});

onAlloc(({ address }) => {
  allocations.add(address);
});

onLaunch((launch) => {
  if (launch.captured) return;
  const { kernel, grid, block, pointers } = launch;
  seen.launched.push({
    mangledName: kernel.mangledName,
    grid: { x: grid.x, y: grid.y, z: grid.z },
    block: { x: block.x, y: block.y, z: block.z },
  });
  seen.knownPointers += pointers.filter(({ allocation }) =>
    allocations.has(allocation?.address ?? 0n),
  ).length;
  if (launch.inGraph) return;
  seen.awaited++;
  launch.after(() => {
    if (launch.result === hipError_t.hipSuccess) seen.endedWell++;
  });
});

onActivity((work) => {
  if (work.kind === 'kernel')
    seen.finished.push({ mangledName: work.mangledName, grid: work.grid, block: work.block });
});

onFinish(() => {
  writeFileSync('tool.json', JSON.stringify(seen));
});
