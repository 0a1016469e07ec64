// The container, for whatever stores records of its own kinds in it.
export type { RawRecord } from './chunk.js';
export type { Description } from './description.js';
export { type OpenedFiles, openFiles, prepareDirectory } from './directory.js';
export { contentsPathFor, MAX_PAYLOAD_BYTES, RecordKind } from './layout.js';
export { TraceFile } from './reader.js';
export { TraceFileWriter } from './writer.js';
