import { writeAll } from './standard-streams.js';

/** Gathers text, and writes it in pieces that end where the additions did. */
export class TextOutput {
  private pending = '';

  constructor(
    private readonly write: (bytes: Uint8Array) => void,
    private readonly pieceLength = 1 << 16,
  ) {}

  static to(descriptor: number, pieceLength?: number): TextOutput {
    return new TextOutput((bytes) => writeAll(descriptor, bytes), pieceLength);
  }

  add(text: string): void {
    if (this.pending.length + text.length > this.pieceLength) this.flush();
    this.pending += text;
  }

  flush(): void {
    const text = this.pending;
    this.pending = '';
    if (text !== '') this.write(Buffer.from(text));
  }
}
