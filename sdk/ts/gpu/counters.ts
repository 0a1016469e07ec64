import type { hipx_launch_event } from '#generated/internal';

import { HipxError } from '../base/error.js';
import { listen } from '../hooks/events.js';
import { type HookHandle, Subscription } from '../bridge/subscription.js';
import { isInHook } from '../bridge/waiting-thread.js';
import { checkNative, native, nativeIndex } from '../hooks/functions.js';
import { KernelSelector } from './kernel-selector.js';
import { CounterTable } from '../api/counter-table.js';

export interface SelectOptions {
  /** Count only the kernels whose demangled or plain name has a match of this regular expression. */
  readonly kernels?: string;
}

/** Brackets may hold these classes, as in rocprofv3's patterns. JavaScript lacks them. */
const NAMED_CLASSES: Readonly<Record<string, string>> = {
  ...{ alpha: 'A-Za-z', upper: 'A-Z', lower: 'a-z', digit: '0-9', alnum: 'A-Za-z0-9', xdigit: '0-9A-Fa-f' },
  ...{
    space: '\\s',
    blank: ' \\t',
    punct: '!-/:-@[-`{-~',
    print: ' -~',
    graph: '!-~',
    cntrl: '\\0-\\x1f\\x7f',
  },
};

const servedPatterns = new Set<string>();
let request: HookHandle | undefined;

function compile(pattern: string): RegExp {
  try {
    return new RegExp(pattern.replace(/\[:(\w+):\]/g, (whole, name: string) => NAMED_CLASSES[name] ?? whole));
  } catch (error) {
    throw new HipxError(`the pattern for kernels: ${(error as Error).message}`);
  }
}

/** From now on, every process may ask whether the pattern chooses a kernel. */
function serve(pattern: string): void {
  if (!pattern || servedPatterns.has(pattern)) return;
  const selector = new KernelSelector(compile(pattern), `the counters' pattern /${pattern}/`);
  const hook = (event: hipx_launch_event): void => selector.judge(event);
  const source = {
    subscribe: 'hipx_on_counter_pattern',
    event: 'hipx_launch_event',
    title: 'counters',
  } as const;
  listen({ ...source, hook, options: pattern, underLocks: true }, hook);
  servedPatterns.add(pattern);
}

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
    if (names.length > 0 && !isInHook()) CounterTable.ofBuild().check(names);
    if (names.length > 0) serve(kernels);
    if (isInHook()) return checkNative(native.hipx_select_counters_by_script(names.join(','), kernels));
    const options = `${names.join(',')}\n${kernels}`;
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
