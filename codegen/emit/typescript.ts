import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Type } from '../../sdk/ts/api/schema.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import { type Api, type Model, NATIVE_PREFIX } from '../model/model.js';
import { BANNER, type Helpers, type OutputFile, render } from './output-file.js';
import { parameterList, valueType } from './type-text.js';

/** The types and enums that belong to one of the two modules. */
export type Definitions = Pick<Model, 'handles' | 'enums' | 'constants' | 'records'>;

const readValueTypes = (): string => readFileSync(join(packageRoot, 'sdk/ts/api/values.ts'), 'utf8');

/** The names that every generated module imports from values.d.ts. */
export function valueTypeNames(): string[] {
  return readValueTypes().match(/(?<=^export (?:type|interface) )\w+/gm) ?? [];
}

export const TYPESCRIPT_HELPERS: Helpers = {
  jsDoc: (text: string) => text && `/** ${text.replaceAll('*/', '* /')} */\n`,
  // A pointer is read as an object and may be assigned an address, which takes a pair of accessors.
  isPointer: ({ kind }: Type) => kind === 'pointer',
  valueType,
  parameterList,
};

/** `api` is ROCm's, and all of it is public. `internal` is for the SDK alone. */
export function emitTypeScript(model: Model): OutputFile[] {
  const rocm = definitionsWhere(model, (name) => !name.startsWith(NATIVE_PREFIX));
  const args = model.apis.map(({ name, doc, args }) => ({ name: `${name}_args`, doc, ...args }));
  const apisOf = (library: string): Api[] =>
    model.exports.filter((entry) => entry.library === library).map(({ api }) => api);
  const libraries = model.libraries.map(({ name }) => [name, byEveryName(apisOf(name))] as const);
  const view = {
    valueNames: valueTypeNames(),
    rocmNames: [...rocm.handles, ...[...rocm.enums, ...rocm.records, ...args].map(({ name }) => name)],
    rocm: { ...rocm, records: [...rocm.records, ...args] },
    own: definitionsWhere(model, (name) => name.startsWith(NATIVE_PREFIX)),
    hookable: byEveryName(model.apis),
    callable: { ...Object.fromEntries(libraries), native: byEveryName(model.natives) },
  };
  return [
    ...render(['ts/api.d.ts', 'ts/internal.d.ts'], view, TYPESCRIPT_HELPERS),
    { path: 'ts/values.d.ts', text: `${BANNER}\n${readValueTypes()}` },
    { path: 'ts/api.js', text: `${BANNER}\nexport * from './apis.js';\n${values(rocm)}` },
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

/** Functions under their own names, and under those that macros give them. */
export function byEveryName(apis: readonly Api[]): Record<string, Api> {
  const entries = (key: 'hookName' | 'name'): [string, Api][] => apis.map((api) => [api[key], api]);
  return Object.fromEntries([...entries('hookName'), ...entries('name')]);
}

/** What api.d.ts declares that exists at run time. Enums map both ways, as TypeScript's do. */
export function values({ enums, constants }: Definitions): string {
  const enumLines = enums.map(({ name, values: members }) => {
    const names = members.toReversed().map((each) => [each.value, each.name] as const);
    const numbers = members.map((each) => [each.name, each.value] as const);
    return `export const ${name} = ${JSON.stringify(Object.fromEntries([...names, ...numbers]))};\n`;
  });
  return [...enumLines, ...constants.map(({ name, value }) => `export const ${name} = ${value};\n`)].join('');
}
