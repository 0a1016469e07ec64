// An event as one line of text.
import { formatAddress } from '../../api/storage.js';
import { printable } from '../../base/messages.js';
import type { Dimensions, TraceActivity, TraceAllocation, TraceCall, TracedProcess } from '../../core.js';
import { quoted } from '../../formats/trace/value-text.js';
import { durationText } from '../../base/units.js';

export function dimensionsText({ x, y, z }: Dimensions): string {
  return `${x}x${y}x${z}`;
}

export function processText({ rank, host, pid }: TracedProcess): string {
  return `${rank === undefined ? '' : `rank ${rank} `}${printable(host)}:${pid}`;
}

function callText(call: TraceCall, withDuration: boolean): string {
  const head = `${call.depth > 0 ? '  '.repeat(Math.min(call.depth, 8)) : ''}${call.name}(${call.argumentsText()})`;
  if (call.unfinished) return `${head} <unfinished>`;
  const result = call.resultText();
  return `${head}${result && ' = '}${result}${withDuration ? ` <${durationText(call.duration)}>` : ''}`;
}

function activityText(work: TraceActivity): string {
  const { kind, bytes, annotation, libraryCall } = work;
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
  for (const [name, value] of Object.entries(work.counters)) words.push(`${printable(name)}=${value}`);
  return `${kind} ${words.join(' ')} <${durationText(work.duration)}${work.corrected ? ', corrected' : ''}>`;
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
      return activityText(event);
  }
}
