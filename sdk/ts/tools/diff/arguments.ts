// Compares what two launches were told: their geometry, and their arguments' own values.
import {
  ELEMENT_TYPES,
  elementTypeNamed,
  formatBoth,
  viewOfHex,
} from '../../formats/recording/element-types.js';
import type { Argument, Launch } from '../../formats/recording/model.js';
import type { Context } from './context.js';
import { resultSetting, type Setting, setting } from './findings.js';
import { isClose } from '../../formats/recording/memory/piece.js';

function pointerKind({ bytes, pointees }: Argument): string {
  if (pointees.length > 0) return 'an allocation';
  return /^0*$/.test(bytes) ? 'null' : 'no allocation';
}

function valueSetting(index: number, a: Argument, b: Argument, { addresses, tolerance }: Context): Setting[] {
  const [left, right] = [viewOfHex(a.bytes), viewOfHex(b.bytes)];
  const stated = elementTypeNamed(a.element);
  // An int with padding after it can look like an address on the stack.
  addresses.equalize(left, right, 0, left.byteLength, stated === undefined && !mayHavePadding(a));
  const fallback = left.byteLength % 4 === 0 ? ELEMENT_TYPES.int32 : ELEMENT_TYPES.uint8;
  const type = stated && left.byteLength % stated.size === 0 ? stated : fallback;
  const bytesAt = (view: DataView, at: number): Buffer =>
    Buffer.from(view.buffer, view.byteOffset + at, type.size);

  for (let at = 0; at < left.byteLength; at += type.size) {
    if (bytesAt(left, at).equals(bytesAt(right, at))) continue;
    const [x, y] = [Number(type.read(left, at)), Number(type.read(right, at))];
    if (type.isFloat && !tolerance.bitwise && isClose(x, y, tolerance.atol, tolerance.rtol)) continue;
    const where = left.byteLength > type.size ? ` at byte ${at}` : '';
    return setting(`Arg ${index} differs${where}`, ...formatBoth(left, right, at, type));
  }
  return [];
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
): { settings: Setting[]; doubts: Setting[] } {
  const doubts: Setting[] = [];
  const settings = [
    ...setting('Grid dimensions differ', a.grid.join('x'), b.grid.join('x')),
    ...setting('Block dimensions differ', a.block.join('x'), b.block.join('x')),
    ...setting('Shared memory size differs', a.sharedBytes, b.sharedBytes),
    ...setting('Number of arguments differs', a.args.length, b.args.length),
    ...resultSetting(a, b, context),
  ];
  for (const [index, left] of a.args.entries()) {
    const right = b.args[index];
    if (!right) break;
    if (left.bytes.length !== right.bytes.length) {
      settings.push(
        ...setting(`Size of Arg ${index} differs`, left.bytes.length / 2, right.bytes.length / 2),
      );
    } else if (left.isPointer && right.isPointer) {
      settings.push(...setting(`Arg ${index} points elsewhere`, pointerKind(left), pointerKind(right)));
    } else if (left.bytes !== right.bytes) {
      (mayHavePadding(left) ? doubts : settings).push(...valueSetting(index, left, right, context));
    }
  }
  return { settings, doubts };
}

/** Probes have told all that it touched, wherever its pointers lead. */
export function isTracked({ kernel, untracked }: Launch): boolean {
  return kernel !== undefined && untracked === undefined;
}

/** Why some of a launch's arguments cannot be compared. */
export function argumentGaps(launch: Launch): string[] {
  const { args, effects } = launch;
  if (isTracked(launch) && effects.every(({ touched }) => touched)) return [];
  const isStray = (argument: Argument): boolean =>
    argument.isPointer && pointerKind(argument) === 'no allocation';
  return args.some(isStray) ? ['a pointer is in no known allocation'] : [];
}
