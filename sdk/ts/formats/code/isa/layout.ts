// Places code, and resolves its branches. A branch reaches 128 KiB, so a far one hops over islands of branches, which
// takes no register.
import { countLeading } from '../../../base/group.js';
import { Refusal } from './targets.js';

/** In words. */
const REACH = 0x7ff0;
const HOP = 0x6000;
const ISLAND_SPACING = 0x1000;
/** The GPU fetches instructions ahead, past the last one. */
const PADDING = 256;
const MAX_WORDS = 2 ** 25;
const MAX_ROUNDS = 64;

/** A stretch of code. The island before it, if it is used, is a jump over its hops. */
interface Stretch {
  readonly from: number;
  readonly hops: Map<Label, Branch>;
  /** Where the island starts, and how far the stretch's own words have moved. */
  start: number;
  shift: number;
}

export interface Label {
  stretch: Stretch | undefined;
  /** The index of a word, or of a hop. */
  at: number;
  readonly isHop: boolean;
}

interface Branch extends Label {
  readonly target: Label;
  /** The target, or a hop towards it. */
  next: Label;
}

function positionOf({ stretch, at, isHop }: Label): number {
  if (!stretch) throw new Error('a label was never placed');
  return isHop ? stretch.start + 1 + at : stretch.shift + at;
}

export class Layout {
  private words = new Uint32Array(4096);
  private length = 0;
  private stretch: Stretch = { from: 0, hops: new Map(), start: 0, shift: 0 };
  private readonly stretches = [this.stretch];
  private readonly branches: Branch[] = [];

  constructor(
    private readonly jump: number,
    private readonly padding: number,
  ) {}

  add(word: number): void {
    if (this.length === this.words.length) {
      if (this.length >= MAX_WORDS)
        throw new Refusal('with its probes it would have more than 128 MiB of code');
      const larger = new Uint32Array(2 * this.length);
      larger.set(this.words);
      this.words = larger;
    }
    this.words[this.length++] = word;
  }

  label(): Label {
    return { stretch: undefined, at: 0, isHop: false };
  }

  place(label: Label): void {
    label.stretch = this.stretch;
    label.at = this.length;
  }

  /** The word's low half becomes the distance to the label. */
  addBranch(word: number, target: Label): void {
    this.branches.push({ stretch: this.stretch, at: this.length, isHop: false, target, next: target });
    this.add(word & 0xffff0000);
  }

  /** Call this often, between instructions that may be parted. */
  allowIsland(): void {
    if (this.length - this.stretch.from < ISLAND_SPACING) return;
    this.stretch = { from: this.length, hops: new Map(), start: 0, shift: 0 };
    this.stretches.push(this.stretch);
  }

  finish(): Buffer {
    let end = this.arrange();
    for (let round = 0; this.addHops(); round++) {
      if (round === MAX_ROUNDS) throw new Refusal('with its probes it has too many far branches');
      end = this.arrange();
    }
    const code = new Uint32Array(end + PADDING).fill(this.padding, end);
    this.stretches.forEach(({ from, hops, start, shift }, index) => {
      if (hops.size > 0) code.fill(this.jump, start, start + 1 + hops.size)[start] = this.jump | hops.size;
      code.set(this.words.subarray(from, this.stretches[index + 1]?.from ?? this.length), from + shift);
    });
    for (const branch of this.branches) {
      const at = positionOf(branch);
      code[at] = (code[at] ?? 0) | ((positionOf(branch.next) - at - 1) & 0xffff);
    }
    return Buffer.from(code.buffer);
  }

  private arrange(): number {
    let shift = 0;
    for (const stretch of this.stretches) {
      stretch.start = stretch.from + shift;
      stretch.shift = shift += stretch.hops.size > 0 ? 1 + stretch.hops.size : 0;
    }
    return this.length + shift;
  }

  /** Tells whether any branch was too far. The hops that it adds are branches too, and come up later in the loop. */
  private addHops(): boolean {
    let hasChanged = false;
    for (const branch of this.branches) {
      const [from, to] = [positionOf(branch), positionOf(branch.next)];
      if (Math.abs(to - from) <= REACH) continue;
      const limit = to > from ? from + HOP : from - HOP;
      const island =
        this.stretches[countLeading(this.stretches, ({ start }) => start < limit) - (to > from ? 1 : 0)];
      if (
        !island ||
        Math.sign(island.start - from) !== Math.sign(to - from) ||
        (branch.isHop && island === branch.stretch)
      )
        throw new Refusal('with its probes it has a branch that cannot reach its target');
      const { target } = branch;
      let hop = island.hops.get(target);
      if (!hop) {
        hop = { stretch: island, at: island.hops.size, isHop: true, target, next: target };
        island.hops.set(target, hop);
        this.branches.push(hop);
      }
      branch.next = hop;
      hasChanged = true;
    }
    return hasChanged;
  }
}
