import { type AstNode, childrenOf } from './ast.js';

const TAG_KINDS = ['CXXRecordDecl', 'RecordDecl', 'EnumDecl'];

/** The declarations at file scope of one translation unit, by name. */
export class Declarations {
  readonly functions: AstNode[] = [];
  readonly typedefs = new Map<string, AstNode>();
  readonly definitions: AstNode[] = [];
  private readonly tagsByName = new Map<string, AstNode>();
  private readonly tagsById = new Map<string, AstNode>();
  private readonly typedefNames = new Map<AstNode, string>();

  constructor(unit: AstNode) {
    this.collect(unit);
    for (const [name, typedef] of this.typedefs) {
      const tag = this.tagNamedBy(typedef);
      if (tag && !this.typedefNames.has(tag)) this.typedefNames.set(tag, name);
    }
  }

  /** The definition of a struct, union or enum, if there is one. */
  tag(name: string): AstNode | undefined {
    return this.tagsByName.get(name);
  }

  /** The definition that `typedef struct {...} name` or `typedef struct tag name` stands for. */
  tagNamedBy(typedef: AstNode): AstNode | undefined {
    let type = typedef.inner?.[0];
    while (type?.kind === 'ElaboratedType' || type?.kind === 'QualType') type = type.inner?.[0];
    if (type?.kind !== 'RecordType' && type?.kind !== 'EnumType') return undefined;
    return this.tagsById.get(type.decl?.id ?? '') ?? this.tag(type.decl?.name ?? '');
  }

  /** What programs call a definition: its first typedef, else its tag. */
  nameOf(tag: AstNode): string | undefined {
    return this.typedefNames.get(tag) ?? tag.name;
  }

  /** How source text names a definition. `scope` is "::" in C++. */
  spellingOfTag(tag: AstNode, scope: string): string {
    const typedef = this.typedefNames.get(tag);
    return typedef ? `${scope}${typedef}` : `${tag.tagUsed ?? 'enum'} ${scope}${tag.name ?? ''}`;
  }

  private collect(scope: AstNode): void {
    for (const node of scope.inner ?? []) {
      if (node.kind === 'LinkageSpecDecl') this.collect(node);
      else if (node.kind === 'FunctionDecl' && isExternal(node)) this.functions.push(node);
      else if (node.kind === 'TypedefDecl' || node.kind === 'TypeAliasDecl') this.addTypedef(node);
      else if (isTagDefinition(node)) this.addTag(node);
    }
  }

  private addTypedef(node: AstNode): void {
    if (node.name && !this.typedefs.has(node.name)) this.typedefs.set(node.name, node);
  }

  private addTag(node: AstNode): void {
    if (node.id) this.tagsById.set(node.id, node);
    if (node.name) this.tagsByName.set(node.name, node);
    this.definitions.push(node);
    // In C, a named struct or enum belongs to file scope wherever it is defined.
    if (node.kind !== 'RecordDecl') return;
    for (const inner of node.inner ?? []) if (inner.name && isTagDefinition(inner)) this.addTag(inner);
  }
}

export function isTagDefinition(node: AstNode): boolean {
  if (!TAG_KINDS.includes(node.kind ?? '')) return false;
  return node.kind === 'EnumDecl' || node.completeDefinition === true;
}

function isExternal(node: AstNode): boolean {
  const hasBody = childrenOf(node, 'CompoundStmt').length > 0;
  return !hasBody && !node.inline && !node.isImplicit && node.storageClass !== 'static';
}
