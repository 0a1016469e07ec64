import { HipxError } from '../../sdk/ts/base/error.js';
import type { Layout, Position } from '../parse/layouts.js';

/** Adds to each member the position that clang gave it. */
export function place<M extends { readonly name: string }>(
  members: readonly M[],
  layout: Layout,
  owner: string,
): (M & Position)[] {
  return members.map((member) => {
    const position = layout.members.get(member.name);
    if (!position) throw new HipxError(`clang printed no offset for ${member.name} in ${owner}`);
    return { ...member, ...position };
  });
}
