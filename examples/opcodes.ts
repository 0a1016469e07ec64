// Counts how often each kind of instruction runs, over all kernels.
import { type BasicBlock, type BlockCounter, onFinish, onInstrument } from 'hipx';

const counters = new Map<BasicBlock, BlockCounter>();

onInstrument((kernel) => {
  for (const block of kernel.blocks) counters.set(block, block.count());
});

onFinish(() => {
  const histogram = new Map<string, number>();
  for (const [block, counter] of counters) {
    const { waves } = counter.read();
    for (const { opcode } of block.instructions) histogram.set(opcode, waves + (histogram.get(opcode) ?? 0));
  }
  for (const [opcode, count] of [...histogram].sort(([, a], [, b]) => b - a)) {
    if (count > 0) console.error(`${String(count).padStart(12)}  ${opcode}`);
  }
});
