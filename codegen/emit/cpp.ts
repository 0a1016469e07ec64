import { sizeOf, type Type } from '../../sdk/ts/api/schema.js';
import { perThreadSuffix } from '../data/notes.js';
import type { Api, Export, Model, Parameter } from '../model/model.js';
import { typeTables } from '../model/type-tables.js';
import { type OutputFile, render } from './output-file.js';

const OUTPUTS = [
  'include/hipx/generated/api.hpp',
  'cpp/generated/libraries.h',
  'cpp/generated/release.h',
  'cpp/generated/roles.h',
  'cpp/exports.cpp',
  'cpp/meanings.cpp',
  'cpp/wrappers.cpp',
  'cpp/natives.cpp',
  'cpp/layout_checks.cpp',
];

export function emitCpp(model: Model): OutputFile[] {
  const tables = typeTables(model);
  return render(OUTPUTS, model, {
    sizeOf: (type: Type) => sizeOf(type, tables),
    types: (fields: Parameter[]) => fields.map(({ spelling }) => spelling).join(', '),
    names: (prefix: string, fields: Parameter[]) => fields.map(({ name }) => prefix + name).join(', '),
    firstParagraph: (doc: string) => (doc.split('\n')[0] ?? '').replace(/\\+$/, ''),
    isTwin: ({ name }: Api) => name.endsWith(perThreadSuffix),
    captures: (entry: Export) => captureInitializers(entry, (type) => sizeOf(type, tables)),
  });
}

function captureInitializers({ api, captures }: Export, size: (type: Type) => number): string {
  const initializers = captures.map(({ argument, when, elementSize, count }) => {
    const counter = count === undefined ? undefined : api.args.fields[count];
    const counterPlace = counter ? [counter.offset, size(counter.type)] : [0, 0];
    return `{${[api.args.fields[argument]?.offset, elementSize, ...counterPlace, when === 'after'].join(', ')}}`;
  });
  return initializers.join(', ');
}
