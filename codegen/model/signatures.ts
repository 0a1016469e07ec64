import type { Type } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { type AstNode, childrenOf, spellingOf } from '../parse/ast.js';
import { commentOf } from '../parse/comments.js';
import type { Parameter } from './model.js';
import type { TypeResolver } from './type-resolver.js';

/** A function as declared, before anything is laid out. */
export interface Declared {
  readonly name: string;
  readonly symbol: string;
  readonly doc: string;
  readonly parameters: readonly Omit<Parameter, 'offset'>[];
  readonly result: Type;
  readonly resultSpelling: string;
}

/** One entry for each name, in alphabetical order. Of several declarations the first documented one counts. */
export function readSignatures(declarations: readonly AstNode[], types: TypeResolver): Declared[] {
  const byName = new Map<string, AstNode>();
  for (const node of declarations) {
    const earlier = byName.get(node.name ?? '');
    if (!earlier || !commentOf(earlier).description) byName.set(node.name ?? '', node);
  }
  return [...byName]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, node]) => readSignature(name, node, types));
}

function readSignature(name: string, node: AstNode, types: TypeResolver): Declared {
  if (node.variadic)
    throw new HipxError(`${name} takes a variable number of arguments, so it cannot be wrapped`);
  const comment = commentOf(node);
  const resultSpelling = spellingOf(node).split('(')[0]?.trim() ?? '';
  const parameters = childrenOf(node, 'ParmVarDecl').map((parameter, position) => ({
    name: parameter.name ?? `argument${position}`,
    type: types.resolve(spellingOf(parameter)),
    spelling: assignableSpelling(spellingOf(parameter)),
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

/** A spelling that a field's name can follow, and that a hook can assign to. */
function assignableSpelling(spelling: string): string {
  const needsHelp = /\(|const$|^const [^*]*$/.test(spelling);
  return needsHelp ? `std::remove_const_t<${spelling}>` : spelling.replace(/ \*/, '*');
}
