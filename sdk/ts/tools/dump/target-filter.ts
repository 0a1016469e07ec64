import { HipxError } from '../../base/error.js';
import { targetsAgree } from '../../formats/code/target.js';

const TARGET = /^(gfx[\da-z-]+(:[a-z]+[+-])*|spirv64)$/;

/** Chooses code objects by their target. With no targets, it takes all. */
export class TargetFilter {
  private readonly seen = new Set<string>();

  constructor(private readonly wanted: readonly string[] = []) {
    const wrong = wanted.find((target) => !TARGET.test(target));
    if (wrong !== undefined)
      throw new HipxError(`"${wrong}" is no target; one is written as gfx942 or gfx90a:xnack-`);
  }

  takes(target = 'an unknown target'): boolean {
    this.seen.add(target);
    return this.wanted.length === 0 || this.wanted.some((each) => targetsAgree(each, target));
  }

  /** Completes "there is no code", if there was some, but none for one of the targets. */
  mismatch(): string | undefined {
    const seen = [...this.seen].sort();
    const lacking = this.wanted.filter((each) => !seen.some((target) => targetsAgree(each, target)));
    if (seen.length === 0 || lacking.length === 0) return undefined;
    return ` for ${lacking.join(' or ')}, only for ${seen.join(', ')}`;
  }
}
