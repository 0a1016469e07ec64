// What a trace says after a GPU fault or a hang.
import { formatAddress } from '../../api/storage.js';
import { counted } from '../../base/counted.js';
import type { TracedFault, UnfinishedKernel } from '../../core.js';
import { eventText, processText, workText } from './lines.js';

const MOST_KERNELS_SHOWN = 10;

function nearestText({ address, nearest }: TracedFault): string {
  if (!nearest) return 'No allocation is known near it.';
  const what = `${nearest.size} bytes of ${nearest.memoryKind} memory at ${formatAddress(nearest.address)}`;
  const offset = address - nearest.address;
  if (offset < 0n) return `That is ${-offset} bytes before the nearest allocation: ${what}.`;
  if (offset >= nearest.size)
    return `That is ${offset - nearest.size} bytes past the end of the nearest allocation: ${what}.`;
  return `That is ${offset} bytes into an allocation${nearest.freed ? ' that had been freed' : ''}: ${what}.`;
}

function faultText(fault: TracedFault): string {
  const { process, device, address, reasons } = fault;
  const why = reasons.length > 0 ? ` (${reasons.join(', ')})` : '';
  const gpu = device < 0 ? 'A GPU' : `GPU ${device}`;
  return `${gpu} had a memory fault at ${formatAddress(address)}${why} in process ${processText(process)}.\n  ${nearestText(fault)}\n`;
}

function unfinishedText({ kernel, call, isFirst }: UnfinishedKernel): string {
  const launch = call ? eventText(call, false) : `a call of thread ${kernel.thread} that is not in the trace`;
  const place = `${isFirst ? 'first' : 'later'} in queue ${kernel.queueId} of process ${kernel.pid}`;
  return `  ${workText(kernel)} <${place}>\n    launched by ${launch.replaceAll('\n', '\n  ')}\n`;
}

/** Empty if all went well. */
export function troubleText(
  faults: readonly TracedFault[],
  kernels: readonly UnfinishedKernel[],
  state = 'not ended',
): string {
  const { length } = kernels;
  return [
    ...faults.map(faultText),
    length > 0 ? `${counted(length, 'kernel')} had ${state}:\n` : '',
    ...kernels.slice(0, MOST_KERNELS_SHOWN).map(unfinishedText),
    length > MOST_KERNELS_SHOWN ? `  and ${length - MOST_KERNELS_SHOWN} more\n` : '',
  ].join('');
}
