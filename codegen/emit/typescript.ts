import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Type } from '../../sdk/ts/api/schema.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import { type Api, type Model, NATIVE_PREFIX } from '../model/model.js';
import { BANNER, type OutputFile, render } from './output-file.js';
import { parameterList, valueType } from './type-text.js';

/** The types and enums that belong to one of the two modules. */
type Definitions = Pick<Model, 'handles' | 'enums' | 'constants' | 'records'>;

/** `api` is ROCm's, and all of it is public. `internal` is for the SDK alone. */
export function emitTypeScript(model: Model): OutputFile[] {
  const valueTypes = readFileSync(join(packageRoot, 'sdk/ts/api/values.ts'), 'utf8');
  const rocm = definitionsWhere(model, (name) => !name.startsWith(NATIVE_PREFIX));
  const args = model.apis.map(({ name, doc, args }) => ({ name: `${name}_args`, doc, ...args }));
  const apisOf = (library: string): Api[] =>
    model.exports.filter((entry) => entry.library === library).map(({ api }) => api);
  const libraries = model.libraries.map(({ name }) => [name, byEveryName(apisOf(name))] as const);
  const view = {
    valueNames: valueTypes.match(/(?<=^export (?:type|interface) )\w+/gm),
    rocmNames: [...rocm.handles, ...[...rocm.enums, ...rocm.records, ...args].map(({ name }) => name)],
    rocm: { ...rocm, records: [...rocm.records, ...args] },
    own: definitionsWhere(model, (name) => name.startsWith(NATIVE_PREFIX)),
    hookable: byEveryName(model.apis),
    callable: { ...Object.fromEntries(libraries), native: byEveryName(model.natives) },
  };
  const jsDoc = (text: string): string => text && `/** ${text.replaceAll('*/', '* /')} */\n`;
  // A pointer is read as an object and may be assigned an address, which takes a pair of accessors.
  const isPointer = ({ kind }: Type): boolean => kind === 'pointer';
  return [
    ...render(['ts/api.d.ts', 'ts/internal.d.ts'], view, { jsDoc, isPointer, valueType, parameterList }),
    { path: 'ts/values.d.ts', text: `${BANNER}\n${valueTypes}` },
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

/** Functions under their own names, and under those that macros give them. */
function byEveryName(apis: readonly Api[]): Record<string, Api> {
  const entries = (key: 'hookName' | 'name'): [string, Api][] => apis.map((api) => [api[key], api]);
  return Object.fromEntries([...entries('hookName'), ...entries('name')]);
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
