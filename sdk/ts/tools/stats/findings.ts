// What a summary says of a program's use of its GPUs, in sentences.
import { counted } from '../../base/counted.js';
import { printable } from '../../base/messages.js';
import { decimalText, durationText, sizeText } from '../../base/units.js';
import type { Tallies } from '../../formats/trace/tallies.js';
import type { GpuUse, Idle } from './gpu-use.js';
import { SMALL_COPY_BYTES, type Summary } from './summary.js';
import { shortened } from './table.js';

const GPUS_LISTED = 16;
/** A few small copies are in every program. */
const LEAST_SMALL_COPIES = 20;

function idleText(
  { startNs, durationNs, next, submittedNs, calls, outsideCallsNs }: Idle,
  width: number,
): string {
  const spent = calls.map(({ name, count, totalNs }) => ({
    ns: totalNs,
    where: `in ${name}${count > 1 ? ` ×${count}` : ''}`,
  }));
  const host = [...spent, { ns: outsideCallsNs, where: 'outside traced calls' }]
    .filter(({ ns }) => ns >= durationNs / 20)
    .sort((a, b) => b.ns - a.ns)
    .map(({ ns, where }) => `${durationText(ns)} ${where}`);
  const head = `  ${durationText(durationNs)} idle at ${decimalText(startNs, 9)} s, before `;
  const range = next.range && `, within ${printable(next.range)}`;
  const waiting = submittedNs === durationNs ? '; that work had been submitted before the gap' : '';
  return (
    `${head}${shortened(printable(next.name), Math.max(24, width - head.length))}\n` +
    `    thread ${next.thread}${range}: ${host.join(', ') || 'many different calls'}${waiting}\n`
  );
}

const busyShare = ({ busyNs, spanNs, pausedNs }: GpuUse): number =>
  spanNs > pausedNs ? busyNs / (spanNs - pausedNs) : 1;

function gpuText(gpu: GpuUse, isAmongProcesses: boolean, width: number): string {
  const { device, agentId, rank, pid, spanNs, pausedNs, isLowerBound, idle } = gpu;
  const tracedNs = spanNs - pausedNs;
  const owner = isAmongProcesses ? ` of ${rank === undefined ? `process ${pid}` : `rank ${rank}`}` : '';
  const share = `${isLowerBound ? 'at least ' : ''}${(100 * busyShare(gpu)).toFixed(1)}%`;
  const pauses = pausedNs > 0 ? `, not counting ${durationText(pausedNs)} of pauses` : '';
  return (
    `${device < 0 ? `Agent ${agentId}` : `GPU ${device}`}${owner} was busy for ${share} of the ${durationText(tracedNs)} from its first work to its last${pauses}\n` +
    idle.map((gap) => idleText(gap, width)).join('')
  );
}

/** The least busy come first, since a job may have thousands. */
export function gpusText({ gpus }: Summary, width = Infinity): string[] {
  if (gpus.length === 0) return [];
  const isAmongProcesses = new Set(gpus.map(({ host, pid }) => `${host} ${pid}`)).size > 1;
  const listed = gpus.length > GPUS_LISTED ? gpus.toSorted((a, b) => busyShare(a) - busyShare(b)) : gpus;
  const rest =
    gpus.length > GPUS_LISTED ? `and ${gpus.length - GPUS_LISTED} busier ones, which --json lists\n` : '';
  return [
    listed
      .slice(0, GPUS_LISTED)
      .map((gpu) => gpuText(gpu, isAmongProcesses, width))
      .join('') + rest,
  ];
}

export function adviceText({ needlessWaits, smallCopies, pageableCopies }: Summary): string[] {
  const sentence = (
    tallies: Tallies,
    least: number,
    say: (count: number, bytes: number) => string,
  ): string[] => {
    const all = tallies.sorted();
    const sum = (field: 'count' | 'bytes' | 'total'): number =>
      all.reduce((total, each) => total + each[field], 0);
    const functions = all.map(({ name, count }) => `${printable(name)} ×${count}`).join(', ');
    return sum('count') < least
      ? []
      : [`  ${say(sum('count'), sum('bytes'))}\n    ${durationText(sum('total'))} in ${functions}\n`];
  };
  const advice = [
    ...sentence(
      needlessWaits,
      1,
      (count) => `${counted(count, 'wait')} followed another, with nothing submitted in between.`,
    ),
    ...sentence(
      smallCopies,
      LEAST_SMALL_COPIES,
      (count) =>
        `${count} copies between host and device were of at most ${sizeText(SMALL_COPY_BYTES)}. Each has a fixed cost, so gather them.`,
    ),
    ...sentence(
      pageableCopies,
      1,
      (count, bytes) =>
        `${counted(count, 'copy', 'copies')} of ${sizeText(bytes)} in all used pageable memory. That of hipHostMalloc is quicker, and lets copies overlap.`,
    ),
  ];
  return advice.length > 0 ? [`Worth a look\n${advice.join('')}`] : [];
}
