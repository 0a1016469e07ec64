// Tells which resource limit is behind a failure.
import { textIfReadable } from './files.js';

const LIMITS = [
  { symptom: /too many open files/i, row: 'Max open files', flag: '-n', need: ', and hipx needs about 32' },
  { symptom: /file too large/i, row: 'Max file size', flag: '-f', need: '' },
  {
    symptom: /cannot allocate memory|not enough memory|out of memory|cannot start a thread/i,
    row: 'Max address space',
    flag: '-v',
    need: ', and hipx needs about 1.2 GiB',
  },
];

/** The message, and after it the limit that it speaks of, if that is set. */
export function withLimit(message: string): string {
  const limit = LIMITS.find(({ symptom }) => symptom.test(message));
  if (!limit) return message;
  // Without a free descriptor, the limits cannot be read.
  const value = new RegExp(`^${limit.row} +(\\w+)`, 'm').exec(textIfReadable('/proc/self/limits'))?.[1];
  if (value === 'unlimited') return message;
  const amount = limit.flag === '-n' ? value : `${Number((Number(value) / 2 ** 20).toFixed(2))} MiB`;
  return `${message}; \`ulimit ${limit.flag}\` ${value ? `allows ${amount}` : 'is too low'}${limit.need}`;
}
