// Timing that bears a noisy machine.

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const low = sorted[Math.floor((sorted.length - 1) / 2)];
  const high = sorted[Math.floor(sorted.length / 2)];
  if (low === undefined || high === undefined) throw new Error('no values have a median');
  return (low + high) / 2;
}

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export interface Repetition {
  rounds?: number;
  /** Rounds that come first and do not count. */
  warmUp?: number;
}

/**
 * The median of what each contender measures. They take turns, in an order that rotates, so that a slow
 * spell of the machine falls on all of them alike.
 */
export async function interleavedMedians<Name extends string>(
  contenders: Record<Name, () => Promise<number>>,
  { rounds = 7, warmUp = 1 }: Repetition = {},
): Promise<Record<Name, number>> {
  const entries = (Object.keys(contenders) as Name[]).map((name) => ({ name, samples: [] as number[] }));
  for (let round = 0; round < warmUp + rounds; round++) {
    const first = round % entries.length;
    for (const { name, samples } of [...entries.slice(first), ...entries.slice(0, first)]) {
      const sample = await contenders[name]();
      if (!Number.isFinite(sample)) throw new Error(`"${name}" measured ${sample}`);
      if (round >= warmUp) samples.push(sample);
    }
  }
  return Object.fromEntries(entries.map(({ name, samples }) => [name, median(samples)])) as Record<
    Name,
    number
  >;
}
