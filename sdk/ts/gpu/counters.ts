import { type HookHandle, Subscription } from '../bridge/subscription.js';
import { isInHook } from '../bridge/waiting-thread.js';
import { checkNative, native, nativeIndex } from '../hooks/functions.js';
import { toPosixPattern } from './kernel-pattern.js';
import { CounterTable } from '../api/counter-table.js';

export interface SelectOptions {
  /** Count only the kernels whose demangled name has a match of this regular expression. */
  readonly kernels?: string;
}

let request: HookHandle | undefined;

export const counters = {
  /**
   * Chooses the hardware counters of later launches; each kernel's activity record has their values. An empty
   * list stops counting. If the set cannot be counted this throws, and the old set stays.
   *
   * In a hook it is for that process, and in a launch hook for that launch too. Elsewhere it is for every
   * process, and what only the GPU can tell is reported when the program reaches it.
   */
  select(names: readonly string[], { kernels = '' }: SelectOptions = {}): void {
    const given: unknown = names;
    if (
      !Array.isArray(given) ||
      !given.every((name) => typeof name === 'string' && /^[^,\n\0]+$/.test(name))
    ) {
      throw new TypeError('counters.select takes a list of names');
    }
    const pattern = toPosixPattern(kernels);
    if (isInHook()) {
      checkNative(native.hipx_select_counters(names.join(','), pattern));
      return;
    }
    if (names.length > 0) CounterTable.ofBuild().check(names);
    const options = `${names.join(',')}\n${pattern}`;
    const terms = {
      kind: 'Listen',
      title: 'counters',
      native: nativeIndex('hipx_request_counters'),
      options,
    } as const;
    const previous = request;
    request = new Subscription(terms, {});
    previous?.remove();
  },
};
