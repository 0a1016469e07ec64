import type { hipx_launch_event } from '#generated/internal';

import { listen } from '../hooks/events.js';
import { type HookHandle, Subscription } from '../bridge/subscription.js';
import { isInHook } from '../bridge/waiting-thread.js';
import { checkNative, native, nativeIndex } from '../hooks/functions.js';
import { KernelSelector } from './kernel-selector.js';
import { CounterTable } from '../api/counter-table.js';
import { countersPattern } from '../api/counters-pattern.js';

export interface SelectOptions {
  /** Count only the kernels whose demangled or plain name has a match of this regular expression. */
  readonly kernels?: string;
  /** Of those, leave out the kernels that match this one. */
  readonly except?: string;
}

const servedPatterns = new Set<string>();
let request: HookHandle | undefined;

/** From now on, every process may ask whether the patterns choose a kernel. Gives the name by which it asks. */
function serve(kernels: string, except: string): string {
  const pattern = except ? JSON.stringify([kernels, except]) : kernels;
  if (!pattern || servedPatterns.has(pattern)) return pattern;
  const title = `the counters' pattern /${kernels || '.'}/${except && ` without /${except}/`}`;
  const selector = new KernelSelector(
    countersPattern(kernels),
    title,
    except ? countersPattern(except) : undefined,
  );
  const hook = (event: hipx_launch_event): void => selector.judge(event);
  const source = {
    subscribe: 'hipx_on_counter_pattern',
    event: 'hipx_launch_event',
    title: 'counters',
  } as const;
  listen({ ...source, hook, options: pattern, underLocks: true }, hook);
  servedPatterns.add(pattern);
  return pattern;
}

/** Chooses the hardware counters that each kernel's activity record carries. */
export const counters = {
  /**
   * Chooses the hardware counters of later launches; each kernel's activity record has their values. An empty
   * list stops counting. If the set cannot be counted this throws, and the old set stays.
   *
   * In a hook it is for that process, and in a launch hook for that launch too. Elsewhere it is for every
   * process, and what only the GPU can tell is reported when the program reaches it.
   */
  select(names: readonly string[], { kernels = '', except = '' }: SelectOptions = {}): void {
    const given: unknown = names;
    if (
      !Array.isArray(given) ||
      !given.every((name) => typeof name === 'string' && /^[^,\n\0]+$/.test(name))
    ) {
      throw new TypeError('counters.select takes a list of names');
    }
    if (names.length > 0 && !isInHook()) CounterTable.ofBuild().check(names);
    const pattern = names.length > 0 ? serve(kernels, except) : '';
    if (isInHook()) return checkNative(native.hipx_select_counters_by_script(names.join(','), pattern));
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
