// Counts every block, and with ACCESSES=1 also puts a small probe on every access. It leaves its figures in cost.json.
import { writeFileSync } from 'node:fs';
import {
  type BasicBlock,
  type BlockCounter,
  compileProbe,
  hip,
  onEnter,
  onFinish,
  onInstrument,
  onLaunch,
} from 'hipx';

export interface Cost {
  /** The wave instructions of the original kernels. */
  instructions: number;
  /** For each kernel, how long its first launch waited for its copy. */
  milliseconds: number[];
}

const aligned = compileProbe(`
  HIPX_PROBE void aligned(hipx::Access access, uint64_t* misaligned) {
    if (access.address & 1) atomicAdd(misaligned, 1);
  }`);
const counters = new Map<BasicBlock, BlockCounter>();
const cost: Cost = { instructions: 0, milliseconds: [] };
let [start, isNew] = [0, false];

// Hooks run in the order in which they are registered.
onLaunch(({ index, captured }) => {
  // Loading code waits for earlier kernels, which take the virtual GPU long.
  if (index === 0 && !captured) hip.hipDeviceSynchronize();
  start = performance.now();
});
onInstrument((kernel) => {
  isNew = true;
  for (const block of kernel.blocks) counters.set(block, block.count());
  const misaligned = kernel.counters(1);
  for (const instruction of process.env.ACCESSES ? kernel.instructions : [])
    if (instruction.access) instruction.before(aligned, misaligned);
});
onEnter('hip*Launch*', () => {
  if (isNew) cost.milliseconds.push(performance.now() - start);
  isNew = false;
});

onFinish(() => {
  for (const [{ instructions }, counter] of counters)
    cost.instructions += instructions.length * counter.read().waves;
  writeFileSync('cost.json', JSON.stringify(cost));
});
