/**
 * What the verbs do with stored files. Only `replay` needs ROCm and a build.
 * @module hipx/tools
 */
// A name here can never be taken back.
export type { Gap, GapKind } from './api/gap.js';
export type { Ending, Fill, Free, Place } from './formats/recording/model.js';
export {
  type Allocation,
  type Argument,
  type ByteRange,
  type Contents,
  type Copy,
  type Launch,
  openRecording,
  type Operation,
  type Pointee,
  type Recording,
} from './formats/recording/open-recording.js';
export { type CompareOptions, compareRecordings, type Comparison } from './tools/diff/index.js';
export type {
  ArgumentReport,
  DifferenceReport,
  MismatchReport,
  OutputReport,
  RankReport,
} from './tools/diff/json-report.js';
export { type ExportFormat, type ExportOptions, exportTrace } from './tools/export/index.js';
export { type Replay, replay, type ReplayOptions } from './tools/replay/index.js';
export type { OutputDifference } from './tools/replay/outputs.js';
export type { ReplayedLaunch, Trial } from './tools/replay/results.js';
