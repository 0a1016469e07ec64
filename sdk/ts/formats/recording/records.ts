// A recording's records in the trace container: each is an object in JSON.
import { RecordKind } from '../container/index.js';

export const RECORDING_CONTENT = 'recording';

/** The description has it as `recordingVersion`, unless it is 1. */
export const RECORDING_VERSION = 2;

export const RecordingRecord = {
  Operation: RecordKind.FirstOfRecording,
  Outcome: RecordKind.FirstOfRecording + 1,
  Ending: RecordKind.FirstOfRecording + 2,
  Failure: RecordKind.FirstOfRecording + 3,
  Kernel: RecordKind.FirstOfRecording + 4,
} as const;
