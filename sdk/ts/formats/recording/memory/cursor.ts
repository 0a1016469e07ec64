import { CHUNK_BYTES } from '../content-format.js';
import type { Content, ContentSource } from '../model.js';
import { Piece, sameBits } from './piece.js';
import { type Stretch, type Uncovered, within } from './unwritten.js';

/** One run's side of a comparison. All its contents are of the same memory, and count from the same byte. */
export interface Side {
  readonly content: Content;
  /** Where element 0 is. */
  readonly origin: number;
  readonly uncovered: Uncovered;
  /** What the kernel found and left there. */
  readonly change?: readonly [before: Content, after: Content];
  /** Other states that the memory was seen in while other streams were writing it. */
  readonly alternatives?: readonly Content[];
}

/** The current piece of one side, and what else has to be read to judge it. */
export class Cursor {
  readonly now = new Piece();
  readonly initial = new Piece();
  readonly other = new Piece();
  /** 1 for each byte that no copy or fill has covered. */
  readonly uncovered = new Uint8Array(CHUNK_BYTES);
  side!: Side;
  offset = 0;
  length = 0;
  /** What `initial` and `uncovered` hold. Fresh memory is mostly zeros, so the next piece tends to need the same. */
  private loadedInitial = '';
  private loadedLength = 0;
  /** Of the current piece, once they have been asked for. */
  private ownFingerprint: string | undefined;
  private ownInitialFingerprint: string | undefined;

  constructor(private readonly contents: ContentSource) {}

  moveTo(side: Side, position: number, length: number): void {
    this.side = side;
    this.offset = side.origin + position;
    this.length = length;
    this.ownFingerprint = this.ownInitialFingerprint = undefined;
  }

  /** Equal for two pieces only if their bytes are. */
  fingerprint(): string {
    return (this.ownFingerprint ??= this.fingerprintOf(this.side.content));
  }

  private fingerprintOf(content: Content, offset = this.offset, length = this.length): string {
    let text = `${offset % CHUNK_BYTES} `;
    for (let index = Math.floor(offset / CHUNK_BYTES); index * CHUNK_BYTES < offset + length; index++) {
      text += this.contents.chunk(content, index).hash;
    }
    return text;
  }

  load(content: Content, into: Piece): boolean {
    return this.contents.read(content, this.offset, into.bytes.subarray(0, this.length));
  }

  /** Where the first values are not known, they are taken to be the present ones. */
  stretches(): Required<Stretch>[] {
    const { uncovered, content } = this.side;
    return within(uncovered, this.offset, this.offset + this.length).map(({ initial, ...stretch }) =>
      initial ? { ...stretch, initial } : { ...stretch, initial: content, shift: 0 },
    );
  }

  /** Equal for two pieces only if the same bytes of them are uncovered, and had the same values at first. */
  initialFingerprint(): string {
    const { offset } = this;
    return (this.ownInitialFingerprint ??= this.stretches()
      .map(
        ({ start, end, initial, shift }) =>
          `${start - offset} ${end - offset} ${this.fingerprintOf(initial, start + shift, end - start)}`,
      )
      .join());
  }

  /** False if there is nothing uncovered. */
  loadInitial(): boolean {
    const key = this.initialFingerprint();
    if (key === this.loadedInitial && this.length === this.loadedLength) return key !== '';
    [this.loadedInitial, this.loadedLength] = [key, this.length];
    const stretches = this.stretches();
    this.uncovered.fill(0, 0, this.length);
    for (const { start, end, initial, shift } of stretches) {
      const [from, to] = [start - this.offset, end - this.offset];
      if (this.contents.read(initial, start + shift, this.initial.bytes.subarray(from, to)))
        this.uncovered.fill(1, from, to);
    }
    return stretches.length > 0;
  }

  isUnwritten(element: number, size: number): boolean {
    return this.uncovered[element * size] === 1 && sameBits(this.now, this.initial, element, size);
  }

  isWhollyUnwritten(): boolean {
    return this.stretches().some(
      ({ start, end, initial, shift }) =>
        end - start === this.length && this.fingerprintOf(initial, start + shift) === this.fingerprint(),
    );
  }

  isUntouched(): boolean {
    const { change } = this.side;
    return change !== undefined && this.fingerprintOf(change[0]) === this.fingerprintOf(change[1]);
  }

  /** Gives a test of whether the kernel changed an element. Where that is not known, it did. */
  loadChange(isOutput: boolean, size: number): (element: number) => boolean {
    const content = this.side.change?.[isOutput ? 0 : 1];
    if (!content || !this.load(content, this.other)) return () => true;
    return (element) => !sameBits(this.now, this.other, element, size);
  }
}
