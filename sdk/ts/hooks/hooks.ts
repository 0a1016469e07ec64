// Hooks that the calling thread waits for.
import type { CallStack } from '../api/call-stack.js';
import { LocalStorage } from '../api/storage.js';
import { accessorsOf, select } from '../bridge/accessors.js';
import { host } from '../bridge/host.js';
import { LiveCall } from '../bridge/live-call.js';
import {
  type HookHandle,
  refusePromise,
  requireFunction,
  Subscription,
  type Synchronous,
} from '../bridge/subscription.js';
import { WaitingThread } from '../bridge/waiting-thread.js';
import type { ArgsOf, EnterCall, ExitCall, Matching, Pattern } from '../api/call-types.js';
import { callStack } from './call-stack.js';

class HookedCall extends LiveCall {
  get stack(): CallStack {
    this.waiting.checkValid();
    return callStack();
  }
}

/** Calls `hook` before each call of these functions. It may change `args`, or skip the call. */
export function onEnter<P extends Pattern>(
  functions: P | readonly P[],
  hook: (args: ArgsOf<Matching<P>>, call: EnterCall<Matching<P>>) => Synchronous,
): HookHandle {
  return addHook('Enter', functions, hook);
}

/** Calls `hook` after each call of these functions. It may change their outputs, and `call.result`. */
export function onExit<P extends Pattern>(
  functions: P | readonly P[],
  hook: (args: ArgsOf<Matching<P>>, call: ExitCall<Matching<P>>) => Synchronous,
): HookHandle {
  return addHook('Exit', functions, hook);
}

function addHook(
  kind: 'Enter' | 'Exit',
  functions: unknown,
  hook: (args: never, call: never) => unknown,
): HookHandle {
  const selection = select(`on${kind}`, functions);
  requireFunction(hook, selection.title);
  const server = host();
  const { view } = server;
  const { function: functionAt, payload } = server.layout.slot;
  const { keepChanges, setResult } = server.layout.flags;
  const isExit = kind === 'Exit';

  function answer(slot: number, at: number): number {
    const accessors = accessorsOf(view.getUint16(at + functionAt, true));
    const { underLocks, hookName } = accessors.schema;
    const thread = new WaitingThread(server, slot, at, subscription, underLocks ? hookName : undefined);
    const storage = new LocalStorage(thread, view, at + payload);
    const call = new HookedCall(server, at, thread, accessors, storage, isExit);
    try {
      refusePromise(hook(accessors.args.read(storage, 0) as never, call as never));
      return call.hasNewResult ? keepChanges | setResult : keepChanges;
    } catch (error) {
      subscription.reportFailure(error);
      return 0;
    } finally {
      thread.invalidate();
    }
  }

  const subscription = new Subscription({ kind, ...selection }, { answer });
  return { remove: subscription.remove };
}
