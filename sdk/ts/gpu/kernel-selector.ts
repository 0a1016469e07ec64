// Answers the program, which asks once for each kernel whether a filter chooses it.
import type { hipx_launch_event } from '#generated/internal';

import { type KernelNames, matchesKernel } from '../base/kernel-matcher.js';
import { warn } from '../base/messages.js';
import { suggestion } from '../base/suggest.js';
import { onFinish } from '../hooks/finish.js';
import { native } from '../hooks/functions.js';
import { REQUEST } from '../api/abi-enums.js';
import { refuse } from '../api/scalars.js';
import type { KernelFilter } from './operations/types.js';

/** `user` is the function that was given the filter. */
export function checkedFilter(user: string, filter: unknown): KernelFilter {
  if (filter instanceof RegExp || (typeof filter === 'string' && filter)) return filter;
  return refuse(`${user}'s filter`, filter, "a kernel's name or a regular expression");
}

/** As in the user's source. */
export const filterText = (filter: KernelFilter): string =>
  typeof filter === 'string' ? `'${filter}'` : String(filter);

/** `signature` is the address of the kernel's hipx_signature. */
export function isNamedBy(filter: KernelFilter, names: KernelNames, signature: bigint): boolean {
  return typeof filter === 'string'
    ? native.hipx_kernel_is_named(signature, filter) !== 0
    : matchesKernel(filter, names);
}

export class KernelSelector {
  private readonly rejected = new Set<string>();
  /** Says at the end that no kernel was chosen, unless it is removed. */
  readonly complaint = onFinish(() => {
    const hint = typeof this.filter === 'string' ? suggestion(this.filter, [...this.rejected]) : '';
    warn(`${this.title} matched no kernel that was launched${hint}`);
  });

  constructor(
    private readonly filter: KernelFilter,
    private readonly title: string,
    private readonly except?: RegExp,
  ) {}

  judge({ kernel, operation }: hipx_launch_event): void {
    const names = { name: kernel.value.name ?? '', plainName: kernel.value.plain_name ?? '' };
    if (this.chooses(names, kernel.address)) operation.requests |= REQUEST.kernel;
  }

  chooses(names: KernelNames, signature: bigint): boolean {
    const isChosen =
      isNamedBy(this.filter, names, signature) && !(this.except && matchesKernel(this.except, names));
    if (isChosen) this.complaint.remove();
    else this.rejected.add(names.plainName);
    return isChosen;
  }
}
