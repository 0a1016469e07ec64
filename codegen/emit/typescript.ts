import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import {
  type InterfaceDeclarationStructure,
  type JSDocStructure,
  type MethodSignatureStructure,
  type OptionalKind,
  Project,
  type StatementStructures,
  StructureKind,
  VariableDeclarationKind,
} from 'ts-morph';

import { packageRoot } from '../../sdk/ts/base/installation.js';
import { type Api, type Member, type Model, NATIVE_PREFIX } from '../model/model.js';
import { BANNER, capitalized, type OutputFile } from './output-file.js';
import { argumentType, assignedType, valueType } from './type-text.js';

const RESERVED_WORDS = new Set(['function', 'var', 'in', 'arguments', 'interface', 'package', 'with']);

/** The types and enums that belong to one of the two modules. */
type Definitions = Pick<Model, 'handles' | 'enums' | 'constants' | 'records'>;

/** `api` is ROCm's, and all of it is public. `internal` is for the SDK alone. */
export function emitTypeScript(model: Model): OutputFile[] {
  const valueTypes = readFileSync(join(packageRoot, 'sdk/ts/api/values.ts'), 'utf8');
  const valueNames = valueTypes.match(/(?<=^export (?:type|interface) )\w+/gm) ?? [];
  const rocm = definitionsWhere(model, (name) => !name.startsWith(NATIVE_PREFIX));
  const own = definitionsWhere(model, (name) => name.startsWith(NATIVE_PREFIX));
  const args = model.apis.map((api) => struct(`${api.name}_args`, api.doc, api.args.fields));
  const rocmNames = [...rocm.handles, ...[...rocm.enums, ...rocm.records, ...args].map(({ name }) => name)];
  return [
    { path: 'ts/values.d.ts', text: `${BANNER}\n${valueTypes}` },
    declarations('ts/api.d.ts', [importTypes('./values.js', valueNames), ...types(rocm), ...args]),
    declarations('ts/internal.d.ts', [
      importTypes('./values.js', valueNames),
      importTypes('./api.js', rocmNames),
      ...types(own),
      hookTable(model),
      ...model.libraries.map(({ name }) => callable(`${capitalized(name)}Functions`, apisOf(model, name))),
      callable('NativeFunctions', model.natives),
    ]),
    { path: 'ts/api.js', text: `${BANNER}\n${values(rocm)}` },
    { path: 'ts/package.json', text: '{ "type": "module" }\n' },
  ];
}

function definitionsWhere(model: Model, belongs: (name: string) => boolean): Definitions {
  return {
    handles: model.handles.filter(belongs),
    enums: model.enums.filter(({ name }) => belongs(name)),
    constants: model.constants.filter(({ name }) => belongs(name)),
    records: model.records.filter(({ name }) => belongs(name)),
  };
}

function declarations(path: string, statements: StatementStructures[]): OutputFile {
  const file = new Project({ useInMemoryFileSystem: true }).createSourceFile(path, { statements });
  return { path, text: `${BANNER}\n${file.getFullText()}` };
}

function importTypes(moduleSpecifier: string, namedImports: string[]): StatementStructures {
  return { kind: StructureKind.ImportDeclaration, isTypeOnly: true, namedImports, moduleSpecifier };
}

function types({ handles, enums, constants, records }: Definitions): StatementStructures[] {
  return [
    ...handles.map((name): StatementStructures => ({
      kind: StructureKind.TypeAlias,
      isExported: true,
      name,
      type: `Handle<'${name}'>`,
    })),
    ...enums.map(({ name, doc, values }): StatementStructures => ({
      kind: StructureKind.Enum,
      isExported: true,
      hasDeclareKeyword: true,
      name,
      docs: docs(doc),
      members: values.map((each) => ({ name: each.name, value: each.value, docs: docs(each.doc) })),
    })),
    ...constants.map(({ name, value }): StatementStructures => ({
      kind: StructureKind.VariableStatement,
      isExported: true,
      hasDeclareKeyword: true,
      declarationKind: VariableDeclarationKind.Const,
      declarations: [{ name, type: String(value) }],
    })),
    ...records.map(({ name, doc, fields }) => struct(name, doc, fields)),
  ];
}

function struct(name: string, doc: string, fields: readonly Member[]): InterfaceDeclarationStructure {
  // A pointer is read as an object and may be assigned an address, which takes a pair of accessors.
  const pointers = fields.filter(({ type }) => type.kind === 'pointer');
  return {
    kind: StructureKind.Interface,
    isExported: true,
    name,
    docs: docs(doc),
    properties: fields
      .filter((field) => !pointers.includes(field))
      .map((field) => ({ name: field.name, type: valueType(field.type), docs: docs(field.doc) })),
    getAccessors: pointers.map((field) => ({
      name: field.name,
      returnType: valueType(field.type),
      docs: docs(field.doc),
    })),
    setAccessors: pointers.map((field) => ({
      name: field.name,
      parameters: [{ name: 'pointer', type: assignedType(field.type) }],
    })),
  };
}

function hookTable({ apis }: Model): InterfaceDeclarationStructure {
  return {
    kind: StructureKind.Interface,
    isExported: true,
    name: 'HookTable',
    docs: docs('Every name that a hook can be registered under.'),
    properties: [...byEveryName(apis)].map(([name, api]) => ({
      name,
      type: `{ args: ${api.name}_args; result: ${valueType(api.result)} }`,
      docs: docs(api.doc),
    })),
  };
}

function apisOf({ exports }: Model, library: string): Api[] {
  return exports.filter((entry) => entry.library === library).map(({ api }) => api);
}

function callable(name: string, apis: readonly Api[]): InterfaceDeclarationStructure {
  const methods = [...byEveryName(apis)].map(
    ([methodName, { args, result, doc }]): OptionalKind<MethodSignatureStructure> => ({
      name: methodName,
      parameters: args.fields.map((field) => ({
        name: RESERVED_WORDS.has(field.name) ? `${field.name}_` : field.name,
        type: argumentType(field.type),
      })),
      returnType: valueType(result),
      docs: docs(doc),
    }),
  );
  return { kind: StructureKind.Interface, isExported: true, name, methods };
}

/** Functions under their own names, and under those that macros give them. */
function byEveryName(apis: readonly Api[]): Map<string, Api> {
  return new Map([
    ...apis.map((api) => [api.hookName, api] as const),
    ...apis.map((api) => [api.name, api] as const),
  ]);
}

function docs(text: string): OptionalKind<JSDocStructure>[] {
  return text ? [{ description: text.replaceAll('*/', '* /') }] : [];
}

/** What api.d.ts declares that exists at run time. Enums map both ways, as TypeScript's do. */
function values({ enums, constants }: Definitions): string {
  const enumLines = enums.map(({ name, values: members }) => {
    const names = members.toReversed().map((each) => [each.value, each.name] as const);
    const numbers = members.map((each) => [each.name, each.value] as const);
    return `export const ${name} = ${JSON.stringify(Object.fromEntries([...names, ...numbers]))};\n`;
  });
  return [...enumLines, ...constants.map(({ name, value }) => `export const ${name} = ${value};\n`)].join('');
}
