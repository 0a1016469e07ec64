// A chunk as its differences from another: runs of `u16 offset, u16 length, bytes`.

const RUN_HEADER_BYTES = 4;
const WORD_BYTES = 4;

/**
 * Writes into `patch` what turns `base` into `chunk`, and gives its length: nothing if it does not fit.
 * Both start at a multiple of 4 bytes.
 */
export function makePatch(base: Uint8Array, chunk: Uint8Array, patch: Buffer): number | undefined {
  const wordCount = Math.floor(chunk.length / WORD_BYTES);
  const old = new Int32Array(base.buffer, base.byteOffset, wordCount);
  const words = new Int32Array(chunk.buffer, chunk.byteOffset, wordCount);
  let used = 0;

  function addRun(start: number, end: number): boolean {
    if (used + RUN_HEADER_BYTES + end - start > patch.length) return false;
    used = patch.writeUInt16LE(end - start, patch.writeUInt16LE(start, used));
    patch.set(chunk.subarray(start, end), used);
    used += end - start;
    return true;
  }

  for (let word = 0; word < wordCount; word++) {
    if (old[word] === words[word]) continue;
    const first = word;
    while (word < wordCount && old[word] !== words[word]) word++;
    if (!addRun(first * WORD_BYTES, word * WORD_BYTES)) return undefined;
  }
  const tail = wordCount * WORD_BYTES;
  return tail === chunk.length || addRun(tail, chunk.length) ? used : undefined;
}

/** False if the patch is malformed. */
export function applyPatch(patch: Buffer, chunk: Uint8Array): boolean {
  for (let at = 0; at < patch.length;) {
    if (at + RUN_HEADER_BYTES > patch.length) return false;
    const start = patch.readUInt16LE(at);
    const length = patch.readUInt16LE(at + 2);
    at += RUN_HEADER_BYTES + length;
    if (at > patch.length || start + length > chunk.length) return false;
    patch.copy(chunk, start, at - length, at);
  }
  return true;
}
