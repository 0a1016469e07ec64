// Chooses the blocks that must count themselves. As many waves leave a junction as enter it, so the blocks on a spanning
// tree follow from the others (Knuth and Stevenson, 1973). The same holds for lanes, except where EXEC is written.
import type { Decoded } from '../isa/decode.js';
import type { Block, Program } from '../kernel/program.js';

const QUANTITIES = ['waves', 'lanes'] as const;
export type Quantity = (typeof QUANTITIES)[number];

/** How much more often a loop is taken to run than the code around it. */
const LOOP_WEIGHT = 8;
const DEEPEST_LOOP = 12;
/** A second count in one place shares most of its instructions with the first. */
const SECOND_COUNT_WEIGHT = 0.3;

class Partition {
  private readonly parents: Int32Array;

  constructor(size: number) {
    this.parents = new Int32Array(size).map((_, index) => index);
  }

  find(member: number): number {
    const { parents } = this;
    for (let parent; (parent = parents[member] ?? member) !== member;)
      member = parents[member] = parents[parent] ?? parent;
    return member;
  }

  /** False if they were joined already. */
  join(a: number, b: number): boolean {
    const [rootOfA, rootOfB] = [this.find(a), this.find(b)];
    this.parents[rootOfA] = rootOfB;
    return rootOfA !== rootOfB;
  }
}

/** Each block is an edge, from the junction at its start to that at its end. Nothing need balance at `outside`. */
interface Network {
  readonly starts: readonly number[];
  readonly ends: readonly number[];
  readonly outside: number;
}

const lastOf = (block: Block): Decoded => block.instructions.at(-1) as Decoded;

function networkOf(program: Program, quantity: Quantity): Network {
  const { blocks, blockAt } = program;
  const { op } = program.code.isa;
  const outside = 2 * blocks.length;
  const junctions = new Partition(outside + 1);
  const startOf = (address: number): number => 2 * (blockAt.get(address) as Block).index;
  for (const address of [program.descriptor.start, ...program.candidates])
    junctions.join(startOf(address), outside);
  for (const block of blocks) {
    const last = lastOf(block);
    const { flow } = last;
    const end = 2 * block.index + 1;
    const jumpsTo = flow === 'setpc' || flow === 'swappc' ? program.destinationOf(last) : last.target;
    const isCall = flow === 'call' || flow === 'swappc';
    const goesOn = flow !== 'branch' && flow !== 'setpc' && flow !== 'end';
    const isDeadEnd = program.deadEnds.has(last);
    const noLanes = quantity === 'lanes' && flow === 'conditional' ? last.destination : undefined;
    // A callee may end the wave or change its lanes, so what comes back is not taken to be what went.
    const leaves = isCall || isDeadEnd || flow === 'end' || typeof jumpsTo !== 'number';
    if (leaves || (quantity === 'lanes' && last.writesExec)) junctions.join(end, outside);
    if (typeof jumpsTo === 'number' && jumpsTo >= 0 && noLanes !== op.execz)
      junctions.join(end, startOf(jumpsTo));
    if (goesOn && !isDeadEnd && noLanes !== op.execnz) junctions.join(end, startOf(last.end));
  }
  return {
    starts: blocks.map(({ index }) => junctions.find(2 * index)),
    ends: blocks.map(({ index }) => junctions.find(2 * index + 1)),
    outside: junctions.find(outside),
  };
}

/** Guesses how often each block runs, from the backward branches that pass over it. */
function weightsOf({ blocks, blockAt }: Program): number[] {
  const loopEnds = new Map<number, number>();
  for (const block of blocks) {
    const { flow, target } = lastOf(block);
    const head = flow === 'call' ? undefined : blockAt.get(target);
    if (head && head.index <= block.index) loopEnds.set(head.index, block.index);
  }
  let open: number[] = [];
  return blocks.map(({ index }) => {
    open = open.filter((end) => end >= index);
    const end = loopEnds.get(index);
    if (end !== undefined && open.length < DEEPEST_LOOP) open.push(end);
    return LOOP_WEIGHT ** open.length;
  });
}

/** The blocks that a spanning tree of the heaviest ones leaves out. */
function chordsOf({ starts, ends }: Network, weights: readonly number[]): Set<number> {
  const tree = new Partition(2 * starts.length + 1);
  const heaviestFirst = [...weights.keys()].sort((a, b) => (weights[b] ?? 0) - (weights[a] ?? 0));
  return new Set(heaviestFirst.filter((index) => !tree.join(starts[index] ?? 0, ends[index] ?? 0)));
}

/** Fills in the unknown counts, from the leaves of the tree inwards. */
function solve({ starts, ends, outside }: Network, counts: (number | undefined)[]): void {
  const size = 2 * starts.length + 1;
  const surplus = new Float64Array(size);
  const unknownCount = new Int32Array(size);
  // While just one edge of a junction is unknown, the exclusive or of them all names it.
  const unknownEdges = new Int32Array(size);
  const tally = (block: number, count: number, unknown: number): void => {
    for (const [junction = 0, sign = 0] of [
      [starts[block], -1],
      [ends[block], 1],
    ]) {
      surplus[junction] = (surplus[junction] ?? 0) + sign * count;
      unknownCount[junction] = (unknownCount[junction] ?? 0) + unknown;
      if (unknown !== 0) unknownEdges[junction] = (unknownEdges[junction] ?? 0) ^ block;
    }
  };
  counts.forEach((count, block) => tally(block, count ?? 0, count === undefined ? 1 : 0));
  const pending = [...unknownCount.keys()];
  for (let junction; (junction = pending.pop()) !== undefined;) {
    if (junction === outside || unknownCount[junction] !== 1) continue;
    const block = unknownEdges[junction] ?? 0;
    const count = (starts[block] === junction ? 1 : -1) * (surplus[junction] ?? 0);
    // It can come out below zero only while waves are under way.
    counts[block] = Math.max(0, count);
    tally(block, count, -1);
    pending.push(starts[block] ?? 0, ends[block] ?? 0);
  }
}

export class CountPlan {
  /** For each block that counts, the index of its pair of 64-bit counters: waves, then lanes. */
  readonly slots = new Map<number, number>();
  readonly measured: Readonly<Record<Quantity, ReadonlySet<number>>>;
  private readonly blockCount: number;
  private readonly networks: Record<Quantity, Network> | undefined;

  /** `wanted` has the indexes of the blocks whose counts will be read. */
  constructor(program: Program, wanted: ReadonlySet<number>) {
    this.measured = { waves: wanted, lanes: wanted };
    const weights = weightsOf(program);
    if (wanted.size > 0) {
      const networks = { waves: networkOf(program, 'waves'), lanes: networkOf(program, 'lanes') };
      const lanes = chordsOf(networks.lanes, weights);
      const cheaper = weights.map((weight, index) => weight * (lanes.has(index) ? SECOND_COUNT_WEIGHT : 1));
      const waves = chordsOf(networks.waves, cheaper);
      if (waves.size + lanes.size < 2 * wanted.size)
        [this.measured, this.networks] = [{ waves, lanes }, networks];
    }
    // The first slots are the cheapest to reach.
    const counting = [...new Set([...this.measured.waves, ...this.measured.lanes])];
    for (const index of counting.sort((a, b) => (weights[b] ?? 0) - (weights[a] ?? 0)))
      this.slots.set(index, this.slots.size);
    this.blockCount = program.blocks.length;
  }

  /** By block. Those that were not wanted may be missing. */
  derive(counters: BigUint64Array, quantity: Quantity): (number | undefined)[] {
    const counts = Array.from({ length: this.blockCount }, (_, index) => {
      const at = 2 * (this.slots.get(index) ?? 0) + QUANTITIES.indexOf(quantity);
      return this.measured[quantity].has(index) ? Number(counters[at]) : undefined;
    });
    if (this.networks) solve(this.networks[quantity], counts);
    return counts;
  }
}
