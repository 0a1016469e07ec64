import type { Type } from '../../sdk/ts/api/schema.js';
import { type AstNode, childrenOf, spellingOf } from '../parse/ast.js';
import { commentOf } from '../parse/comments.js';
import type { Parameter } from './model.js';
import { type TypeResolver, Undescribable } from './type-resolver.js';

/** A function as declared, before anything is laid out. */
export interface Declared {
  readonly name: string;
  readonly symbol: string;
  readonly doc: string;
  readonly parameters: readonly Omit<Parameter, 'offset'>[];
  readonly result: Type;
  readonly resultSpelling: string;
}

/** One for each name, in alphabetical order. Of several declarations the first documented one counts. */
export function distinct(declarations: readonly AstNode[]): AstNode[] {
  const byName = new Map<string, AstNode>();
  for (const node of declarations) {
    const earlier = byName.get(node.name ?? '');
    if (!earlier || !commentOf(earlier).description) byName.set(node.name ?? '', node);
  }
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, node]) => node);
}

/** Clang spells a function's type as "int (char)", or "void (*(char))(int)" if it returns a pointer to one. */
function resultSpellingOf({ type }: AstNode): string {
  const whole = type?.qualType.includes('(') ? type.qualType : (type?.desugaredQualType ?? '');
  const [before = '', after = ''] = whole.split('(');
  return after.startsWith('*') ? 'void *' : before.trim();
}

export function readSignature(node: AstNode, types: TypeResolver): Declared {
  if (node.variadic) throw new Undescribable('as the number of arguments is variable');
  const name = node.name ?? '';
  const comment = commentOf(node);
  const resultSpelling = resultSpellingOf(node);
  const parameters = childrenOf(node, 'ParmVarDecl').map((parameter, position) => ({
    name: parameter.name ?? `argument${position}`,
    type: types.resolve(spellingOf(parameter)),
    spelling: spellingOf(parameter),
    doc: comment.parameters.get(parameter.name ?? '') ?? '',
  }));
  return {
    name,
    symbol: node.mangledName ?? name,
    doc: comment.description,
    parameters,
    result: types.resolve(resultSpelling),
    resultSpelling,
  };
}
