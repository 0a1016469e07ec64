// An event as one line of text.
import { formatAddress } from '../../api/storage.js';
import { printable } from '../../base/messages.js';
import type { TraceActivity, TraceAllocation, TraceCall, TracedProcess } from '../../core.js';
import { kernelText, passedArgumentsText, quoted, dimensionsText } from '../../formats/trace/value-text.js';
import { durationText } from '../../base/units.js';

export function processText({ rank, host, pid }: TracedProcess): string {
  return `${rank === undefined ? '' : `rank ${rank} `}${printable(host)}:${pid}`;
}

export function threadText({ thread, threadName }: Pick<TraceCall, 'thread' | 'threadName'>): string {
  return threadName ? `${thread} ${quoted(threadName)}` : String(thread);
}

function callText(call: TraceCall, withDuration: boolean): string {
  const { kernel, stack } = call;
  const head = `${call.depth > 0 ? '  '.repeat(Math.min(call.depth, 8)) : ''}${call.name}(${kernel ? `kernel=${kernelText(kernel)}, ` : ''}${call.argumentsText()})`;
  const tail = stack?.frames.length ? `\n${stack.toString()}` : '';
  if (call.unfinished) return `${head} <unfinished>${tail}`;
  const result = call.resultText();
  return `${head}${result && ' = '}${result}${withDuration ? ` <${durationText(call.duration)}>` : ''}${tail}`;
}

/** Without its duration. */
export function workText(work: TraceActivity): string {
  const { kind, bytes, annotation, libraryCall, args } = work;
  const words =
    kind === 'kernel'
      ? [
          printable(work.name),
          `grid=${dimensionsText(work.grid)}`,
          `block=${dimensionsText(work.block)}`,
          `lds=${work.lds}`,
        ]
      : [...(work.direction ? [work.direction] : []), `bytes=${bytes ?? '?'}`];
  words.push(`device=${work.device}`, `stream=${formatAddress(work.stream)}`);
  if (work.streamId !== 0n) words.push(`stream_id=${work.streamId}`);
  if (annotation) words.push(`in=${quoted(annotation)}`);
  if (libraryCall) words.push(`from=${libraryCall.name}(${libraryCall.shape})`);
  if (args?.length) words.push(`args=(${passedArgumentsText(args, false)})`);
  for (const [name, value] of Object.entries(work.counters)) words.push(`${printable(name)}=${value}`);
  return `${kind} ${words.join(' ')}`;
}

function allocationText({ kind, memoryKind, size, address, device }: TraceAllocation): string {
  return `${kind} ${memoryKind} bytes=${size} address=${formatAddress(address)} device=${device}`;
}

export function eventText(event: TraceCall | TraceActivity | TraceAllocation, withDuration: boolean): string {
  switch (event.kind) {
    case 'call':
      return callText(event, withDuration);
    case 'alloc':
    case 'free':
      return allocationText(event);
    default:
      return `${workText(event)} <${durationText(event.duration)}${event.corrected ? ', corrected' : ''}>`;
  }
}
