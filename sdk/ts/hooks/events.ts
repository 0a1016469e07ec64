// Subscribes to the events of libhipx_sdk's C ABI, on which the typed hooks by meaning are built.
import type { NativeFunctions } from '#generated/internal';

import { LocalStorage } from '../api/storage.js';
import { host } from '../bridge/host.js';
import { type HookHandle, refusePromise, requireFunction, Subscription } from '../bridge/subscription.js';
import { WaitingThread } from '../bridge/waiting-thread.js';
import { structCodec } from '../api/build-schema.js';
import { nativeIndex } from './functions.js';

export interface EventSource {
  /** The ABI's function that takes a hipx_listener. */
  readonly subscribe: Extract<keyof NativeFunctions, `hipx_on_${string}`>;
  /** The name of the event's struct. */
  readonly event: string;
  /** For messages: "onLaunch". */
  readonly title: string;
  /** The user's function, which is checked. */
  readonly hook: unknown;
  readonly options?: string;
  /** The runtime may hold its locks, so `hip.*` throws. */
  readonly underLocks?: boolean;
}

/**
 * Calls `handle` with each event, as a live struct, while the thread that has it waits. Changes to the struct
 * go back unless `handle` throws. It returns whatever the user's hook did.
 */
export function listen(
  source: EventSource,
  handle: (event: never, thread: WaitingThread) => unknown,
): HookHandle {
  const { title, options } = source;
  requireFunction(source.hook, title);
  const codec = structCodec(source.event); // first, as it explains a missing build
  const server = host();

  function answer(slot: number, at: number): number {
    const thread = new WaitingThread(server, slot, at, subscription, source.underLocks ? title : undefined);
    thread.hasEnclosure = true;
    try {
      const event = codec.read(new LocalStorage(thread, server.view, at + server.layout.slot.payload), 0);
      refusePromise(handle(event as never, thread));
      return server.layout.flags.keepChanges;
    } catch (error) {
      subscription.reportFailure(error);
      return 0;
    } finally {
      thread.invalidate();
    }
  }

  const terms = { kind: 'Listen', title, options, native: nativeIndex(source.subscribe) } as const;
  const subscription = new Subscription(terms, { answer });
  return { remove: subscription.remove };
}
