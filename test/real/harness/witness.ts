// What the virtual GPU's log says that it ran. It shares no code with hipx, so hipx's reports are held against it.
import type { Dimensions } from '../../../sdk/ts/core.js';

export interface Kernel {
  readonly mangledName: string;
  /** In blocks. */
  readonly grid: Dimensions;
  readonly block: Dimensions;
}

const DISPATCH = /hipx: virtual GPU: dispatch of (.+) threads, in blocks of (.+?): (.+)/g;
const LOG_LINE = /hipx: virtual GPU: (dispatch of|kernel ended|allocate \d|SDMA \w+ of|ioctl).*\n/g;
/** The log cuts very long lines short. */
const NAME_LENGTH = 1500;

/** HIP's kernels copy and fill, and ROCr's have no name. */
function isProgramsOwn({ mangledName }: Kernel): boolean {
  return !/^(__amd_rocclr_|at 0x)/.test(mangledName);
}

function dimensions(text: string): Dimensions {
  const [x = 0, y = 0, z = 0] = text.split(' x ').map(Number);
  return { x, y, z };
}

export function dispatchesIn(stderr: string): Kernel[] {
  const all = [...stderr.matchAll(DISPATCH)].map(([, gridText = '', blockText = '', mangledName = '']) => {
    const [threads, block] = [dimensions(gridText), dimensions(blockText)];
    const blocks = (axis: keyof Dimensions): number => Math.ceil(threads[axis] / block[axis]);
    return { mangledName, grid: { x: blocks('x'), y: blocks('y'), z: blocks('z') }, block };
  });
  return all.filter(isProgramsOwn);
}

export function withoutLog(stderr: string): string {
  return stderr.replace(LOG_LINE, '');
}

export function nameOf({ mangledName }: Pick<Kernel, 'mangledName'>): string {
  return mangledName.slice(0, NAME_LENGTH);
}

/** How often each of the program's kernels ran in each shape. Queues run at once, so order is left out. */
export function tally(kernels: Iterable<Kernel>): Record<string, number> {
  const text = ({ x, y, z }: Dimensions): string => `${x}x${y}x${z}`;
  const counts: Record<string, number> = {};
  for (const kernel of [...kernels].filter(isProgramsOwn)) {
    const key = `${nameOf(kernel)} grid=${text(kernel.grid)} block=${text(kernel.block)}`;
    counts[key] = (counts[key] ?? 0) + 1;
  }
  return counts;
}
