// The native half of the host, from sdk/addon. runtime/bridge/protocol.h explains the protocol.
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { currentBuild } from '../base/installation.js';
import type { ProcessFunctions } from './process-functions.js';
import type { ThreadFunctions } from './thread-functions.js';

type Numbers<Name extends string> = Readonly<Record<Name, number>>;

export type SubscriptionKind = 'Enter' | 'Exit' | 'Observe' | 'ObserveLossy' | 'Listen';
export type Action =
  'Read' | 'Write' | 'ReadText' | 'Allocate' | 'AllocateForCall' | 'Release' | 'Call' | 'CallNative';

/** Byte offsets and the protocol's numbers, as the compiler has them. */
export interface Layout {
  readonly channel: Numbers<
    'slots' | 'ringsUsed' | 'report' | 'reportLength' | 'dropped' | 'dataAreas' | 'hooksReturned'
  > &
    Numbers<'functionSets' | 'functionSetCount' | 'settings' | 'settingsBytes' | 'wantsDetach'>;
  readonly lifeline: Numbers<'programPid' | 'hasToolFailed'>;
  readonly slot: Numbers<
    'size' | 'pid' | 'tid' | 'connection' | 'subscription' | 'callId' | 'function' | 'flags' | 'depth'
  > &
    Numbers<
      'build' | 'payload' | 'action' | 'failed' | 'address' | 'length' | 'area' | 'areaCount' | 'dataBytes'
    > &
    Numbers<'payloadBytes' | 'enclosedAddress' | 'enclosedSize'>;
  readonly observed: Numbers<
    'headerBytes' | 'size' | 'subscription' | 'callId' | 'pid' | 'tid' | 'function' | 'flags'
  >;
  readonly flags: Numbers<'wasSkipped' | 'keepChanges' | 'setResult'>;
  /** What `next` and `awaitReply` give, if not the number of a slot with a request. */
  readonly outcomes: Numbers<'sliceOver' | 'idle' | 'ringFilling' | 'replied' | 'threadDied'>;
  readonly kinds: Numbers<SubscriptionKind>;
  readonly actions: Numbers<Action>;
}

export interface SubscriptionRequest {
  readonly id: number;
  readonly kind: number;
  readonly tool: number;
  readonly native: number;
  readonly functions: readonly number[];
  readonly options: string;
  /** For the message if it hangs. */
  readonly description: string;
}

export interface Addon extends ProcessFunctions {
  readonly layout: Layout;
  readonly threads: ThreadFunctions;
  open(onWork: () => void): { memory: ArrayBuffer; path: string };
  close(): void;
  /** Gives the subscription's entry in the channel. */
  subscribe(request: SubscriptionRequest): number;
  unsubscribe(entry: number): void;
  beginSlice(): void;
  /** `answer` is a slot times 256 plus its flags, or negative if there is none. */
  readonly next: (answer: number) => number;
  finish(slot: number, flags: number): void;
  /** Has `onWork` called once, when the program next wants something. */
  wakeOnWork(): void;
  sendCommand(slot: number): void;
  awaitReply(slot: number, serveOthers: boolean): number;
  takeObserved(ring: number): ArrayBuffer | undefined;
  /** Those of the program's processes. `kind` is a hipx_gap_kind. */
  readGaps(): { kind: number; reason: string; count: number }[];
  /** Each reason is why a program was started without hipx, a tab, and the program. */
  readUnhookedPrograms(): { reason: string; count: number }[];
  /** What attached processes would otherwise have said on their own stderr. */
  readWarnings(): { reason: string }[];
  /** Has every process take the TypeScript hooks away, or put them back. */
  suspendHooks(areSuspended: boolean): void;
  /** Counts as the end of the program, for the time limit on `onFinish`. */
  announceDetached(): void;
  /** False if its thread cannot be started. */
  watch(giveUpSeconds: number): boolean;
  pauseWatch(paused: boolean): void;
}

export function loadAddon(): Addon {
  return createRequire(import.meta.url)(join(currentBuild().prefix, 'lib/hipx_addon.node')) as Addon;
}
