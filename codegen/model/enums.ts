import { type AstNode, childrenOf } from '../parse/ast.js';
import { commentOf } from '../parse/comments.js';
import type { EnumModel } from './model.js';
import type { FoundEnum } from './type-resolver.js';

export function describeEnum({ node, ...named }: FoundEnum, size: number): EnumModel {
  let next = 0;
  const values = childrenOf(node, 'EnumConstantDecl').map((constant) => {
    const value = explicitValue(constant) ?? next;
    next = value + 1;
    return { name: constant.name ?? '', value, doc: commentOf(constant).description };
  });
  return { ...named, size, signed: values.some(({ value }) => value < 0), values };
}

/** Clang gives the value of an initialiser, perhaps under a cast, and nothing for an implicit one. */
function explicitValue(node: AstNode): number | undefined {
  if (node.kind === 'ConstantExpr') return Number(node.value);
  const initialiser = node.inner?.find((child) => child.kind?.endsWith('Expr'));
  return initialiser && explicitValue(initialiser);
}
