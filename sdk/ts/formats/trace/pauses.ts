// When a process's trace was paused: outside its periods, or by the program through ROCTx.
import { countLeading } from '../../base/group.js';
import type { Source } from './source.js';

type Period = readonly [delay: number, duration: number, repeat: number];

const isPeriod = (value: unknown): value is Period =>
  Array.isArray(value) && value.length === 3 && value.every((each) => typeof each === 'number');

/** How much of the time until `elapsed` lies within the periods. */
function tracedUntil(periods: readonly Period[], elapsed: number): number {
  let [traced, rest] = [0, elapsed];
  for (const [delay, duration, repeat] of periods) {
    const cycles = Math.min(Math.floor(rest / (delay + duration)), repeat || Infinity);
    traced += cycles * duration;
    rest -= cycles * (delay + duration);
    if (repeat === 0 || cycles < repeat) return traced + Math.max(0, rest - delay);
  }
  return traced;
}

/** Gives how much of a stretch of the trace's time was paused for all threads. */
export function pausedTimeOf(source: Source): (start: number, end: number) => number {
  const { periods: stored } = source.process.description;
  const periods = Array.isArray(stored) ? stored.filter(isPeriod) : [];
  const origin = source.timeOf(source.describedTime('periodsStarted'));
  const until = (time: number): number =>
    periods.length > 0 ? tracedUntil(periods, Math.max(0, time - origin)) : time;
  const turns = source.pauses
    .map(({ at, isPaused }) => ({ time: source.timeOf(at), isPaused }))
    .sort((a, b) => a.time - b.time);
  return (start, end) => {
    let traced = 0;
    for (let next = countLeading(turns, ({ time }) => time <= start), from = start; from < end; next++) {
      const to = Math.min(end, turns[next]?.time ?? end);
      if (!turns[next - 1]?.isPaused) traced += until(to) - until(from);
      from = to;
    }
    return end - start - traced;
  };
}
