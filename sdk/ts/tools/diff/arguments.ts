// Compares what two launches were told: their geometry, and their arguments' own values.
import {
  ELEMENT_TYPES,
  elementTypeNamed,
  formatBoth,
  viewOfHex,
} from '../../formats/recording/element-types.js';
import type { Argument, Launch } from '../../formats/recording/model.js';
import type { Context } from './context.js';
import { type LaunchFinding, resultSetting, type Setting, setting } from './findings.js';
import { labelOf } from './wording.js';
import { isClose } from '../../formats/recording/memory/piece.js';

function pointerKind({ bytes, pointees }: Argument): string {
  if (pointees.length > 0) return 'an allocation';
  return /^0*$/.test(bytes) ? 'null' : 'no allocation';
}

function compareValues(
  index: number,
  a: Argument,
  b: Argument,
  { addresses, tolerance }: Context,
): Setting[] | 'tolerated' {
  const [left, right] = [viewOfHex(a.bytes), viewOfHex(b.bytes)];
  const stated = elementTypeNamed(a.element);
  // An int with padding after it can look like an address on the stack.
  addresses.equalize(left, right, 0, left.byteLength, stated === undefined && !mayHavePadding(a));
  const fallback = left.byteLength % 4 === 0 ? ELEMENT_TYPES.int32 : ELEMENT_TYPES.uint8;
  const type = stated && left.byteLength % stated.size === 0 ? stated : fallback;
  const bytesAt = (view: DataView, at: number): Buffer =>
    Buffer.from(view.buffer, view.byteOffset + at, type.size);

  let isTolerated = false;
  for (let at = 0; at < left.byteLength; at += type.size) {
    if (bytesAt(left, at).equals(bytesAt(right, at))) continue;
    const [x, y] = [Number(type.read(left, at)), Number(type.read(right, at))];
    isTolerated = type.isFloat && !tolerance.bitwise && isClose(x, y, tolerance.atol, tolerance.rtol);
    if (isTolerated) continue;
    const where = left.byteLength > type.size ? ` at byte ${at}` : '';
    return setting(
      `${labelOf({ argument: index, name: a.name })} differs${where}`,
      ...formatBoth(left, right, at, type),
    );
  }
  return isTolerated ? 'tolerated' : [];
}

/** A struct's padding holds whatever was on the host's stack. Small values of unknown type are taken for scalars. */
function mayHavePadding({ type, element, bytes }: Argument): boolean {
  const size = bytes.length / 2;
  return element === undefined && size > (type === undefined ? 8 : 4);
}

export function compareSettings(
  a: Launch,
  b: Launch,
  context: Context,
): Pick<LaunchFinding, 'settings' | 'doubts' | 'toleratesArgument' | 'ignoresDifference' | 'endsOtherwise'> {
  const doubts: Setting[] = [];
  const ignored: Setting[] = [];
  const result = resultSetting(a, b, context);
  const settings: Setting[] = [];
  const isIgnored = context.ignoring.has(a);
  (isIgnored ? ignored : settings).push(
    ...setting('Grid dimensions differ', a.grid.join('x'), b.grid.join('x')),
    ...setting('Block dimensions differ', a.block.join('x'), b.block.join('x')),
    ...setting('Shared memory size differs', a.sharedBytes, b.sharedBytes),
    ...setting('Number of arguments differs', a.args.length, b.args.length),
    ...result,
  );
  let toleratesArgument = false;
  for (const [index, left] of a.args.entries()) {
    const right = b.args[index];
    if (!right) break;
    const list = context.ignoring.has(a, { argument: index }) ? ignored : settings;
    if (left.bytes.length !== right.bytes.length) {
      list.push(...setting(`Size of Arg ${index} differs`, left.bytes.length / 2, right.bytes.length / 2));
    } else if (left.isPointer && right.isPointer) {
      list.push(...setting(`Arg ${index} points elsewhere`, pointerKind(left), pointerKind(right)));
    } else if (left.bytes !== right.bytes) {
      const found = compareValues(index, left, right, context);
      if (found === 'tolerated') toleratesArgument = true;
      else (list === settings && mayHavePadding(left) ? doubts : list).push(...found);
    }
  }
  const endsOtherwise = result.length > 0 && !isIgnored;
  return { settings, doubts, toleratesArgument, endsOtherwise, ignoresDifference: ignored.length > 0 };
}

/** Whether the launch ran with probes, so that all the memory which it touched is known. */
export function isTracked({ kernel, untracked }: Launch): boolean {
  return kernel !== undefined && untracked === undefined;
}

/** Why some of a launch's arguments cannot be compared. */
export function argumentGaps(launch: Launch, { ignoring }: Context): string[] {
  const { args, effects } = launch;
  if (isTracked(launch) && effects.every(({ touched }) => touched)) return [];
  const isStray = (each: Argument, argument: number): boolean =>
    each.isPointer && pointerKind(each) === 'no allocation' && !ignoring.has(launch, { argument });
  return args.some(isStray) ? ['a pointer is in no known allocation'] : [];
}
