// Finds the launches to replay, or says why a recording has none.
import { refuse } from '../../api/scalars.js';
import { counted } from '../../base/counted.js';
import { HipxError } from '../../base/error.js';
import type { Launch, Recording } from '../../formats/recording/model.js';

/** Why the program may have done more than the recording has, if so. */
export function lackOfEnd({ isBroken, ending, problems }: Recording): string | undefined {
  if (isBroken) return `the recording is damaged or cut short (${problems.join('; ')})`;
  return ending ? undefined : 'the recording was cut short before the program had ended';
}

export function titleOf({ number, name }: Pick<Launch, 'number' | 'name'>): string {
  return `Kernel #${number} (${name})`;
}

/** All of them, or the one with this number. */
export function launchesOf(recording: Recording, number: number | undefined): [Launch, ...Launch[]] {
  const { path, kernels, budget, operations } = recording;
  if (number !== undefined && !(Number.isSafeInteger(number) && number >= 0))
    refuse('launch', number, 'a whole number, 0 or more', RangeError);
  if (!kernels)
    throw new HipxError(
      `${path} is too old to replay: version 1 of the format has no code. Record the program again`,
    );
  if (budget === 0)
    throw new HipxError(`${path} was made with --hashes-only, so it has neither code nor data to replay`);
  const all = operations.filter((operation) => operation.kind === 'launch');
  const [first, ...others] = number === undefined ? all : all.slice(number, number + 1);
  if (first) return [first, ...others];
  const has =
    all.length === 0 ? 'no launch' : `only ${counted(all.length, 'launch', 'launches')}, numbered from 0`;
  const lack = lackOfEnd(recording);
  throw new HipxError(`${path} has ${has}${lack ? `: ${lack}` : ''}`);
}
