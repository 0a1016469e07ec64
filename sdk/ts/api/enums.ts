// The C ABI's enums that traces store too, by their numbers.

export const ACTIVITY_KINDS = ['kernel', 'copy', 'fill'] as const;

export const DIRECTIONS = ['hostToHost', 'hostToDevice', 'deviceToHost', 'deviceToDevice'] as const;
export type Direction = (typeof DIRECTIONS)[number];

export const MEMORY_KINDS = [
  undefined,
  'device',
  'pinned',
  'managed',
  'registered',
  'mapped',
  'imported',
  'array',
] as const;
/** `mapped` is from hipMemMap, and `imported` from another process. */
export type MemoryKind = NonNullable<(typeof MEMORY_KINDS)[number]>;
