// The enumerators that need no build: the names of the C ABI's by number, and a few of HIP's that never change.
import { ACTIVITY_DIRECTION, ACTIVITY_KIND, GAP_KIND, MEMORY_KIND, ROUTE, VALUE_TYPE } from './abi-enums.js';

/** For an enum that counts from 0. */
const namesOf = <Enum extends object>(values: Enum): readonly (keyof Enum)[] =>
  Object.keys(values) as (keyof Enum)[];

export const ACTIVITY_KINDS = namesOf(ACTIVITY_KIND);
export const DIRECTIONS = namesOf(ACTIVITY_DIRECTION);
export const GAP_KINDS = namesOf(GAP_KIND);
export const MEMORY_KINDS = namesOf(MEMORY_KIND);
export const ROUTES = namesOf(ROUTE);
export const VALUE_TYPES = namesOf(VALUE_TYPE);

export type Direction = keyof typeof ACTIVITY_DIRECTION;
/** `mapped` is from hipMemMap, and `imported` from another process. */
export type MemoryKind = Exclude<keyof typeof MEMORY_KIND, 'unknown'>;
export const ELEMENT_TYPE_NAMES = VALUE_TYPES.filter((type) => type !== 'pointer' && type !== 'bytes');

/** hipErrorInvalidValue */
export const INVALID_VALUE = 1;
/** hipErrorNotReady */
export const NOT_READY = 600;
/** hipStreamCaptureModeRelaxed */
export const RELAXED_CAPTURE = 2;
