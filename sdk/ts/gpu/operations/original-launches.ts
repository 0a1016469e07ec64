// Launches that run without instrumentation. Each hook has an event of its own for a launch, so this is where they meet.
import type { hipx_launch_event } from '#generated/internal';

import { OPERATION_FLAG, REQUEST } from '../../api/abi-enums.js';
import { native } from '../../hooks/functions.js';

/** `isChoice` is false if hipx itself found that the copy cannot run. */
type Watcher = (event: hipx_launch_event, isChoice: boolean) => void;

let watcher: Watcher | undefined;
/** For each thread, those of its latest call that has any. */
const latest = new Map<string, { readonly callId: bigint; readonly launches: Set<string> }>();

const threadOf = ({ operation }: hipx_launch_event): string => `${operation.pid} ${operation.thread}`;
const launchOf = ({ kernel, index }: hipx_launch_event): string => `${kernel.address} ${index}`;

export function watchOriginalLaunches(watch: Watcher): void {
  watcher = watch;
}

export function runsOriginal(event: hipx_launch_event): boolean {
  const call = latest.size > 0 ? latest.get(threadOf(event)) : undefined;
  return call !== undefined && call.callId === event.operation.call_id && call.launches.has(launchOf(event));
}

/** A captured launch does not run now. Its hooks are called again when its graph is launched. */
export function runOriginal(event: hipx_launch_event, isChoice = true): void {
  const { operation } = event;
  if (!watcher || operation.flags & OPERATION_FLAG.isCaptured || runsOriginal(event)) return;
  native.hipx_launch_skip_instrumentation(event.launch);
  operation.requests |= REQUEST.replace;
  const call = latest.get(threadOf(event));
  const launches = call?.callId === operation.call_id ? call.launches : new Set<string>();
  latest.set(threadOf(event), { callId: operation.call_id, launches: launches.add(launchOf(event)) });
  watcher(event, isChoice);
}
