/** The part of a node of clang's JSON AST that the generator reads. */
export interface AstNode {
  readonly id?: string;
  readonly kind?: string;
  readonly name?: string;
  readonly mangledName?: string;
  readonly type?: { readonly qualType: string; readonly desugaredQualType?: string };
  readonly inner?: readonly AstNode[];
  readonly isImplicit?: boolean;
  readonly inline?: boolean;
  readonly variadic?: boolean;
  readonly storageClass?: string;
  readonly tagUsed?: string;
  readonly completeDefinition?: boolean;
  readonly decl?: AstNode;
  readonly value?: string;
  readonly text?: string;
  readonly param?: string;
  readonly args?: readonly string[];
}

export function childrenOf(node: AstNode, ...kinds: string[]): AstNode[] {
  return (node.inner ?? []).filter((child) => kinds.includes(child.kind ?? ''));
}

export function spellingOf(node: AstNode): string {
  return node.type?.qualType ?? '';
}
