// How operations are named, in listings and in reports.
import { counted } from '../../base/counted.js';
import { byteCount, type Ending, type Fill, type Launch, type Work } from '../../formats/recording/model.js';
import { argumentLabel, NO_ARGUMENT, pointerOf, type Region } from '../../formats/recording/regions.js';

/** The shortest pattern that fills memory as this one does, as a number. */
export function patternText({ pattern }: Fill): string {
  const unit = /^((?:..)+?)\1*$/.exec(pattern)?.[1] ?? pattern;
  return `0x${Buffer.from(unit, 'hex').reverse().toString('hex')}`;
}

export function titleOf(work: Work): string {
  if (work.kind === 'launch') return `Kernel #${work.number} (${work.name})`;
  if (work.leftOut) return `${work.kind === 'copy' ? 'Copy' : 'Fill'} #${work.number}`;
  const size = counted(byteCount(work.extent), 'byte');
  if (work.kind === 'copy') return `Copy #${work.number} (${work.direction}, ${size})`;
  return `Fill #${work.number} (${size} with ${patternText(work)})`;
}

export function nameOf(launch: Launch, region: Region): string | undefined {
  return region.name || region.buffer?.name || pointerOf(launch, region)?.name;
}

/** "Arg 2", with its name if it has one. Memory that is no argument's has only a name. */
export function labelOf({
  argument,
  field,
  name,
}: {
  argument: number;
  field?: number;
  name?: string;
}): string {
  return `${argumentLabel(argument, field, name)}${name && argument !== NO_ARGUMENT ? ` (${name})` : ''}`;
}

export function endingText({ signal, status }: Ending): string {
  return signal ?? `status ${status}`;
}
