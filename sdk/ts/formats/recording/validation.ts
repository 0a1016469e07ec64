// Checks what a file says, so that the rest can rely on the model's types, and on every reference in it.
import type { Allocation, Kernel, Operation, Outcome, Part, TouchedEffect } from './model.js';

type Check = (value: unknown) => boolean;

const isAbsent: Check = (value) => value === undefined;
const isCount: Check = (value) => Number.isSafeInteger(value) && (value as number) >= 0;
const isText: Check = (value) => typeof value === 'string';
const isHex: Check = (value) =>
  typeof value === 'string' && value.length % 2 === 0 && /^[0-9a-f]*$/.test(value);
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value);
const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
const isDimensions: Check = (value) => listOf(isCount)(value) && (value as unknown[]).length === 3;

function shaped(fields: Readonly<Record<string, Check>>): Check {
  const entries = Object.entries(fields);
  return (value) =>
    typeof value === 'object' &&
    value !== null &&
    entries.every(([name, check]) => check((value as Record<string, unknown>)[name]));
}

const isContent = shaped({ size: isCount, hash: isHex, at: isCount, leftOut: isAbsent });
const isLeftOut = shaped({ leftOut: isText });
const isCaptured: Check = (value) => isContent(value) || isLeftOut(value);

const isReach = shaped({ argument: isCount, field: isCount, distance: Number.isSafeInteger });

const isNamedBuffer = shaped({ offset: isCount, size: isCount, name: isText, element: optional(isText) });

const hasPartsFields = shaped({
  offset: isCount,
  length: isCount,
  runs: optional(isContent),
  data: isContent,
});

function isPart(value: unknown): boolean {
  if (!hasPartsFields(value)) return false;
  const { length, runs, data } = value as Part;
  // A run takes 8 bytes of its list, and at least one of the data.
  return runs ? data.size < length && runs.size <= 8 * data.size : data.size === length;
}

function isWrittenPart(value: unknown): boolean {
  if (!isPart(value)) return false;
  const { data, overwritten } = value as TouchedEffect['written'][number];
  return isContent(overwritten) && overwritten.size === data.size;
}

export const isKernel = shaped({ mangledName: isText, code: isCaptured, address: isCount, size: isCount });

export const isFailure = shaped({ reason: isText });

export const isEnding = shaped({
  status: (value) => value === null || isCount(value),
  signal: (value) => value === null || isText(value),
});

/** Checks for the records that may follow `operations`, as that list grows. */
export function recordChecks(
  operations: readonly Operation[],
  kernels: readonly Kernel[],
): {
  isOperation: (value: unknown) => value is Operation;
  isOutcome: (value: unknown) => value is Outcome & { id: number };
} {
  const kindAt = (id: unknown): string | undefined =>
    isCount(id) ? operations[id as number]?.kind : undefined;
  const isAllocation: Check = (id) => kindAt(id) === 'alloc';
  const isWorkId: Check = (id) => ['launch', 'copy', 'fill'].includes(kindAt(id) ?? '');
  const place = {
    allocation: isAllocation,
    offset: isCount,
    pitch: optional(isCount),
    slicePitch: optional(isCount),
  };
  const work = {
    stream: isCount,
    thread: isCount,
    overlaps: optional(listOf(isWorkId)),
    error: optional(isCount),
  };
  const transfer = {
    ...work,
    extent: isDimensions,
    leftOut: optional(isText),
    destination: optional(shaped(place)),
  };
  const argument = shaped({
    bytes: isHex,
    element: optional(isText),
    name: optional(isText),
    type: optional(isText),
    pointees: listOf(shaped({ ...place, field: isCount })),
  });
  const byKind = new Map<unknown, Check>([
    [
      'alloc',
      shaped({
        memory: isText,
        address: isCount,
        size: isCount,
        reservation: optional(isCount),
        initial: optional(isContent),
      }),
    ],
    ['free', shaped({ allocation: isAllocation })],
    ['copy', shaped({ ...transfer, direction: isText, source: optional(shaped(place)) })],
    ['fill', shaped({ ...transfer, pattern: isHex })],
    [
      'launch',
      shaped({
        ...work,
        name: isText,
        grid: isDimensions,
        block: isDimensions,
        sharedBytes: isCount,
        args: listOf(argument),
        kernel: optional((index) => isCount(index) && (index as number) < kernels.length),
        threads: optional(isDimensions),
        untracked: optional(isText),
      }),
    ],
  ]);
  const isNext = shaped({ id: (id) => id === operations.length });
  const effect = {
    allocation: isAllocation,
    reach: optional(isReach),
    buffers: optional(listOf(isNamedBuffer)),
  };
  const isWholeEffect = shaped({
    ...effect,
    before: isCaptured,
    after: isCaptured,
    read: isAbsent,
    touched: isAbsent,
  });
  const hasTouchedFields = shaped({ ...effect, read: listOf(isPart), written: listOf(isWrittenPart) });
  const isTouchedEffect: Check = (value) => {
    if (!hasTouchedFields(value)) return false;
    const { allocation, read, written } = value as TouchedEffect;
    const { size } = operations[allocation] as Allocation;
    return [...read, ...written].every(({ offset, length }) => offset + length <= size);
  };
  const isOutcome = shaped({
    id: isWorkId,
    overlaps: work.overlaps,
    error: work.error,
    data: optional(isCaptured),
    unseen: optional(isText),
    effects: optional(listOf((value) => isWholeEffect(value) || isTouchedEffect(value))),
  });
  return {
    isOperation: (value): value is Operation =>
      isNext(value) && byKind.get((value as Operation).kind)?.(value) === true,
    isOutcome: (value): value is Outcome & { id: number } => isOutcome(value),
  };
}
