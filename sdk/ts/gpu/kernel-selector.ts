// Answers the program, which asks once for each kernel whether a filter chooses it.
import type { hipx_launch_event } from '#generated/internal';

import { matchesKernel } from '../base/kernel-matcher.js';
import { warn } from '../base/messages.js';
import { suggestion } from '../base/suggest.js';
import { onFinish } from '../hooks/finish.js';
import { native } from '../hooks/functions.js';
import { REQUEST } from '../api/abi-enums.js';
import type { KernelFilter } from './operations/types.js';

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
    const isSelected =
      typeof this.filter === 'string'
        ? native.hipx_kernel_is_named(kernel.address, this.filter) !== 0
        : matchesKernel(this.filter, names);
    if (!isSelected || (this.except && matchesKernel(this.except, names)))
      return void this.rejected.add(names.plainName);
    this.complaint.remove();
    operation.requests |= REQUEST.kernel;
  }
}
