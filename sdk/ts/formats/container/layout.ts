// The container in which traces and recordings are stored. docs/trace-format.md specifies it, and
// runtime/trace/format.h is the same in C++.

export const FILE_MAGIC = Buffer.from('\x89HIPX\r\n\x1a', 'latin1');
export const FILE_EXTENSION = '.hipx';
/** Changes only if an older reader would misread a file. */
export const FORMAT_VERSION = 1;

/** A recording's content store lies beside its file of records. */
export function contentsPathFor(recordsPath: string): string {
  return recordsPath.replace(/(\.hipx)?$/, '.contents');
}

export const FILE_HEADER = {
  version: 8,
  firstChunk: 12,
  length: 16,
  dropped: 24,
  missing: 32,
  finished: 40,
  hasUnnamedGaps: 44,
  consumed: 48,
  bytes: 64,
} as const;

export const CHUNK_MAGIC = 0x4b4e4843; // "CHNK"
export const CHUNK_HEADER = {
  size: 4,
  log: 8,
  role: 12,
  used: 16,
  checksum: 20,
  sequence: 24,
  headerSum: 28,
  bytes: 32,
} as const;
export const MAX_CHUNK_BYTES = 32 << 20;

export const ChunkRole = {
  /** Written once. */
  Sealed: 0,
  /** A log's newest records, which the writer changes in place. */
  Open: 1,
  /** The calls that a log's thread has not returned from. */
  InFlight: 2,
} as const;

/** Holds what other records refer to. It is read first. */
export const DESCRIPTION_LOG = 0;

export const RECORD_HEADER = { kind: 4, detail: 6, bytes: 8 } as const;
export const MAX_PAYLOAD_BYTES = 16 << 20;

export const RecordKind = {
  Description: 1,
  Schema: 2,
  Name: 3,
  AddedSchema: 4,
  Kernel: 5,
  Stack: 6,
  ThreadName: 7,
  Fault: 8,
  Pause: 9,
  Call: 16,
  Activity: 17,
  Allocation: 18,
  Submission: 19,
  /** This and the 255 kinds after it belong to `hipx record`. */
  FirstOfRecording: 256,
} as const;

/** The sum of the 32-bit words in a range, whose start must be aligned to them. */
export function sumOfWords(bytes: Uint8Array, at: number, length: number): number {
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + at, length >>> 2);
  let sum = 0;
  for (let index = 0; index < words.length; index++) sum = (sum + (words[index] as number)) | 0;
  return sum >>> 0;
}
