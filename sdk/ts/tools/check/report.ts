// The report as text.
import { counted } from '../../base/counted.js';
import { printable } from '../../base/messages.js';
import type { Dimensions } from '../../core.js';
import type { CheckReport, Unchecked } from './check.js';
import type { Finding, Place } from './describe.js';

const MOST_FRAMES = 12;
/** What comes after `main` tells nothing, nor does the function that the compiler makes for `<<<...>>>`. */
const LAUNCH_STUB = /__device_stub__/;
const START_UP = /^(__libc_start|_start$|start_thread$|_*clone3?$)/;
const STACK_TITLES = { launch: 'launched', call: 'called', allocation: 'allocated', free: 'freed' } as const;

const triple = ({ x, y, z }: Dimensions): string => `(${x}, ${y}, ${z})`;
const launchesText = (count: number): string => counted(count, 'launch', 'launches');

function placeText({ file, line, instruction: { offset, text } }: Place): string {
  if (file) return `${file}:${line}`;
  return `${offset < 0 ? '-' : '+'}0x${Math.abs(offset).toString(16)}, ${text}`;
}

function argumentText({ argument }: Finding): string[] {
  if (!argument) return [];
  const { index, name, fieldOffset } = argument;
  const within = fieldOffset === undefined ? '' : `the pointer at offset ${fieldOffset} of `;
  return [`through ${within}argument ${index}${name ? ` (${name})` : ''}`];
}

function* stackLines({ stacks }: Finding): Generator<string> {
  for (const [key, title] of Object.entries(STACK_TITLES)) {
    const all =
      stacks[key as keyof typeof STACK_TITLES]?.filter((frame) => !LAUNCH_STUB.test(frame.function ?? '')) ??
      [];
    const main = all.findIndex((frame) => frame.function === 'main');
    const frames =
      main < 0 ? all.filter((frame) => !START_UP.test(frame.function ?? '')) : all.slice(0, main + 1);
    if (frames.length > 0) yield `${title} at`;
    for (const { text } of frames.slice(0, MOST_FRAMES)) yield `  ${text}`;
    if (frames.length > MOST_FRAMES) yield `  and ${frames.length - MOST_FRAMES} more`;
  }
}

function findingLines(finding: Finding): string[] {
  const { kind, message, count, pid, rank, kernel, instruction, block, thread, other } = finding;
  const details = [
    ...(kernel && instruction ? [`in ${kernel} at ${placeText({ ...finding, instruction })}`] : []),
    ...(!kernel && finding.function ? [`in ${finding.function}`] : []),
    ...(other ? [`the other access is at ${placeText(other)}`] : []),
    ...(block && thread
      ? [`${kind === 'divergent-barrier' ? 'not ' : ''}by thread ${triple(thread)} of block ${triple(block)}`]
      : []),
    ...argumentText(finding),
    `in ${rank === undefined ? '' : `rank ${rank}, `}process ${pid}`,
    ...(count > 1 && kind !== 'leak' ? [`${count} times; this was the first`] : []),
    ...stackLines(finding),
  ];
  return [`hipx: ${kind}: ${message}`, ...details.map((line) => `    ${line}`)];
}

function uncheckedText({ kernel, launches, reason }: Unchecked): string {
  if (!kernel) return reason;
  return `${launches ? launchesText(launches) : 'a part'} of ${kernel}: ${reason}`;
}

/** `rank` is hipx's own, if each rank runs one. */
export function reportLines(report: CheckReport, rank: number | undefined): string[] {
  const { findings, suppressed, unusedSuppressions, checked, unchecked } = report;
  const found = findings.length === 0 ? 'no findings' : counted(findings.length, 'finding');
  const scope = `${launchesText(checked.launches)} of ${counted(checked.kernels, 'kernel')}`;
  const processes = checked.processes > 1 ? ` in ${checked.processes} processes` : '';
  const start = rank === undefined ? 'hipx: ' : `hipx: rank ${rank}: `;
  return [
    ...findings.flatMap(findingLines),
    ...unusedSuppressions.map((place) => `${start}${place} suppressed nothing`),
    `${start}checked ${scope}${processes}: ${found}${suppressed > 0 ? `, and ${suppressed} suppressed` : ''}`,
    ...unchecked.map((each) => `${start}not checked: ${uncheckedText(each)}`),
  ].map(printable);
}
