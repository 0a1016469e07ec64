import { contentsPathFor, openFiles, type TraceFile } from '../container/index.js';
import { HipxError } from '../../base/error.js';
import { ContentReader } from './content-reader.js';
import {
  type Allocation,
  type Effect,
  type Ending,
  type Kernel,
  type Operation,
  type Recording,
  UNFINISHED,
  type Work,
} from './model.js';
import { RECORDING_CONTENT, RECORDING_VERSION, RecordingRecord } from './records.js';
import { effectFrom } from './touched.js';
import { isEnding, isFailure, isKernel, recordChecks } from './validation.js';

export function isRecording(file: TraceFile): boolean {
  return file.description.content === RECORDING_CONTENT;
}

function parse(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    return undefined;
  }
}

/** Reads up to the first damage, which is added to the file's problems. Such a recording has no ending. */
export function readRecording(file: TraceFile): Recording {
  const { path, description, problems } = file;
  const { recordingVersion = 1 } = description;
  if (recordingVersion !== 1 && recordingVersion !== RECORDING_VERSION)
    throw new HipxError(`${path} was recorded by a later version of hipx`);
  const contents = new ContentReader(contentsPathFor(path));
  const operations: Operation[] = [];
  const kernels: Kernel[] = [];
  const counts = { alloc: 0, free: 0, copy: 0, fill: 0, launch: 0 };
  const { isOperation, isOutcome } = recordChecks(operations, kernels);
  const known: readonly number[] = Object.values(RecordingRecord);
  let ending: Ending | undefined;

  for (const { kind, payload, position } of file.records()) {
    if (!known.includes(kind)) continue;
    const record = parse(payload);
    if (kind === RecordingRecord.Operation && isOperation(record)) {
      const untilItEnds =
        record.kind === 'launch'
          ? { effects: [], ...(recordingVersion !== 1 && { isUnfinished: true }) }
          : record.kind === 'copy'
            ? { data: UNFINISHED }
            : {};
      operations.push(Object.assign(record, { number: counts[record.kind]++ }, untilItEnds));
    } else if (kind === RecordingRecord.Outcome && isOutcome(record)) {
      const { id, data, error, overlaps, unseen } = record;
      const effects = record.effects?.map((effect): Effect =>
        'read' in effect
          ? effectFrom(effect, (operations[effect.allocation] as Allocation).size, contents)
          : effect,
      );
      const work = operations[id] as Work;
      Reflect.deleteProperty(work, 'isUnfinished');
      Object.assign(
        work,
        effects && { effects },
        data && { data },
        'time' in record && { time: record.time },
        error && { error },
        unseen && { unseen },
        overlaps && { overlaps: [...(work.overlaps ?? []), ...overlaps] },
      );
    } else if (kind === RecordingRecord.Kernel && isKernel(record)) {
      kernels.push(record as Kernel);
    } else if (kind === RecordingRecord.Ending && isEnding(record)) {
      ending = record as Ending;
    } else if (kind === RecordingRecord.Failure && isFailure(record)) {
      file.report(`the recorder failed: ${(record as { reason: string }).reason}`);
    } else {
      file.report(`the records from byte ${position} on cannot be used`);
      break;
    }
  }
  if (file.dropped > 0) file.report('the recorder could not write its last records');
  else if (file.finished && !ending && file.problems.size === 0) file.report('its last records are missing');
  const isBroken = problems.size > 0;
  return {
    path,
    operations,
    kernels: recordingVersion === 1 ? undefined : kernels,
    ending: isBroken ? undefined : ending,
    isBroken,
    problems: [...problems].map((problem) => `${path}: ${problem}`),
    gaps: description.gaps ?? [],
    virtualGpu: description.virtualGpu,
    command: description.command,
    budget: typeof description.budget === 'number' ? description.budget : undefined,
    contents,
  };
}

/** The one file of records that a path names. */
export function openRecordingFile(path: string): TraceFile {
  const { files, unreadable } = openFiles(path);
  const [file] = files;
  if (unreadable[0]) throw new HipxError(unreadable[0]);
  if (!file || !files.every(isRecording))
    throw new HipxError(`${path} is not a recording; make one with hipx record`);
  if (files.length > 1)
    throw new HipxError(`${path} holds ${files.length} recordings; name one, such as ${file.path}`);
  return file;
}
