// A module's exports as lines of text. Each member, parameter and choice of a union has a line of its own, so that
// an addition leaves the other lines as they are.
import ts from 'typescript';

import { toolProgram } from '../../support/type-check.js';

export function describeExports(path: string): string[] {
  const program = toolProgram([path]);
  const checker = program.getTypeChecker();
  const file = program.getSourceFile(path);
  const module = file && checker.getSymbolAtLocation(file);
  if (!module) throw new Error(`${path} is no module`);
  const exported = new Map(
    checker
      .getExportsOfModule(module)
      .map((symbol) => [
        symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol,
        symbol.name,
      ]),
  );
  const isOurs = (symbol: ts.Symbol | undefined): boolean =>
    symbol?.declarations?.every((node) => node.getSourceFile().fileName.includes('/sdk/ts/')) ?? false;

  const isOptional = ({ valueDeclaration: node }: ts.Symbol): boolean =>
    node !== undefined && ts.isParameter(node) && checker.isOptionalParameter(node);

  function describeSignature(name: string, signature: ts.Signature, open: readonly ts.Type[]): string[] {
    const { parameters } = signature;
    return [
      `${name}() needs ${parameters.filter((each) => !isOptional(each)).length} arguments`,
      ...parameters.flatMap((each, index) =>
        describeUse(`${name}(${index})`, checker.getTypeOfSymbol(each), open),
      ),
      ...describeUse(`${name}()`, signature.getReturnType(), open),
    ];
  }

  /** An exported type goes by its name. Any other is spelled out, since its name is free to change. */
  function describeUse(name: string, type: ts.Type, open: readonly ts.Type[]): string[] {
    const symbol = type.aliasSymbol ?? type.getSymbol();
    const publicName = symbol && exported.get(symbol);
    if (publicName) return [`${name}: ${publicName}`];
    return open.includes(type) ? [] : describeType(name, type, [...open, type]);
  }

  function describeType(name: string, type: ts.Type, open: readonly ts.Type[]): string[] {
    // An enum's members, and what is computed from the generated types, differ with the release of ROCm.
    if (type.flags & ts.TypeFlags.EnumLike)
      return [`${name}: ${checker.typeToString(checker.getBaseTypeOfLiteralType(type))}`];
    if (type.flags & ts.TypeFlags.Instantiable || (type.isUnion() && type.types.length > 100)) return [];
    if (type.isUnionOrIntersection()) return type.types.flatMap((part) => describeUse(name, part, open));
    if (checker.isArrayType(type)) {
      return checker
        .getTypeArguments(type as ts.TypeReference)
        .flatMap((element) => describeUse(`${name}[]`, element, open));
    }
    if (!isOurs(type.getSymbol()))
      return [`${name}: ${type.getSymbol()?.name ?? checker.typeToString(type)}`];
    const isPrivate = ({ valueDeclaration: node }: ts.Symbol): boolean =>
      node !== undefined && (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private) !== 0;
    return [
      ...[...type.getCallSignatures(), ...type.getConstructSignatures()].flatMap((signature) =>
        describeSignature(name, signature, open),
      ),
      ...checker
        .getPropertiesOfType(type)
        .filter((member) => isOurs(member) && !member.name.startsWith('__@') && !isPrivate(member))
        .flatMap((member) => [
          `${name}.${member.name}`,
          ...describeUse(`${name}.${member.name}`, checker.getTypeOfSymbol(member), open),
        ]),
    ];
  }

  return [...exported].flatMap(([symbol, name]) => [
    ...(symbol.flags & ts.SymbolFlags.Value
      ? [`value ${name}`, ...describeType(name, checker.getTypeOfSymbol(symbol), [])]
      : []),
    ...(symbol.flags & ts.SymbolFlags.Type
      ? [`type ${name}`, ...describeType(name, checker.getDeclaredTypeOfSymbol(symbol), [])]
      : []),
  ]);
}
