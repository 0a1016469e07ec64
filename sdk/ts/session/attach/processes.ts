// What /proc says of running processes. Any of them may end at any moment, and then reads as empty.
import { readdirSync } from 'node:fs';

import { textIfReadable } from '../../base/files.js';

/** As in runtime/bridge/protocol.h. */
const ATTACHED_THREAD = 'hipx-attached';

export const procText = (path: string): string => textIfReadable(`/proc/${path}`);

function numbersIn(folder: string): number[] {
  try {
    return readdirSync(`/proc/${folder}`).map(Number).filter(Number.isInteger);
  } catch {
    return [];
  }
}

export const threadsOf = (pid: number): number[] => numbersIn(`${pid}/task`);

/** The words of one line of its status. */
export function statusOf(pid: number, field: string): string[] {
  return new RegExp(`^${field}:\\s*(.*)`, 'm').exec(procText(`${pid}/status`))?.[1]?.split(/\s+/) ?? [];
}

export function statOf(pid: number): { isAlive: boolean; state: string; parent: number } {
  const text = procText(`${pid}/stat`);
  const [state = '', parent] = text.slice(text.lastIndexOf(')') + 2).split(' ');
  return { isAlive: !['', 'Z', 'X'].includes(state), state, parent: Number(parent) };
}

export function isAttachedThread(pid: number, thread: number): boolean {
  return procText(`${pid}/task/${thread}/comm`) === `${ATTACHED_THREAD}\n`;
}

export function attachedThreadOf(pid: number): number | undefined {
  return threadsOf(pid).find((thread) => isAttachedThread(pid, thread));
}

export interface Mapping {
  readonly start: bigint;
  readonly end: bigint;
  readonly offset: bigint;
  readonly isCode: boolean;
  readonly inode: bigint;
  /** Without the note that it has been deleted. */
  readonly path: string;
}

export function mappingsOf(pid: number): Mapping[] {
  const lines = procText(`${pid}/maps`).matchAll(
    /^(\w+)-(\w+) ..(.). (\w+) \S+ (\d+) *(.*?)(?: \(deleted\))?$/gm,
  );
  return [...lines].map(([, start, end, mayRun, offset, inode = '', path = '']) => ({
    start: BigInt(`0x${start}`),
    end: BigInt(`0x${end}`),
    offset: BigInt(`0x${offset}`),
    isCode: mayRun === 'x',
    inode: BigInt(inode),
    path,
  }));
}

/** A process and its descendants. One that has lost its parent stays in it. */
export class Family {
  private readonly members: Set<number>;
  private strangers = new Set<number>();

  constructor(root: number) {
    this.members = new Set([root]);
  }

  /** Those that are alive now, each after its ancestors. */
  look(): number[] {
    const all = numbersIn('');
    const unknown = all.filter((pid) => !this.members.has(pid) && !this.strangers.has(pid));
    const parents = new Map(unknown.map((pid) => [pid, statOf(pid).parent]));
    for (const member of this.members) {
      for (const [pid, parent] of parents)
        if (parent === member && pid !== process.pid) this.members.add(pid);
    }
    this.strangers = new Set(all.filter((pid) => !this.members.has(pid)));
    for (const member of this.members) if (!statOf(member).isAlive) this.members.delete(member);
    return [...this.members];
  }
}
