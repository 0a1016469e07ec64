import { ADDABLE_LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { sizeOf, type Type, type TypeTables } from '../../sdk/ts/api/schema.js';
import { PLATFORMS } from '../../sdk/ts/setup/rocm.js';
import { perThreadSuffix } from '../data/notes.js';
import type { Api, Export, Model, Parameter } from '../model/model.js';
import { typeTables } from '../model/type-tables.js';
import { type Helpers, type OutputFile, render } from './output-file.js';

const OUTPUTS = [
  'include/hipx/generated/api.hpp',
  'cpp/generated/abi_functions.h',
  'cpp/generated/libraries.h',
  'cpp/generated/release.h',
  'cpp/generated/roles.h',
  'cpp/exports.cpp',
  'cpp/meanings.cpp',
  'cpp/wrappers.cpp',
  'cpp/natives.cpp',
  'cpp/layout_checks.cpp',
];

/** Those of C++ that a header in C may use as names. */
const KEYWORD =
  /^(and|bool|catch|class|delete|explicit|export|false|friend|mutable|namespace|new|not|operator|or|private|protected|public|template|this|throw|true|try|typename|using|virtual|xor)$/;

/** A spelling in C++ that a field's name can follow, and that a hook can assign to. */
function inCpp(inHeader: string): string {
  // Neither a va_list's element nor an array of variable length has a name there.
  if (/__va_list_tag|\[\D.*\]/.test(inHeader)) return 'void*';
  const spelling = inHeader
    .replace(/\b_Bool\b/g, 'bool')
    .replace(/\b(__)?restrict\b/g, '')
    .trim();
  const needsHelp = /\(|const$|^const [^*]*$/.test(spelling);
  return needsHelp ? `std::remove_const_t<${spelling}>` : spelling.replace(/ \*/, '*');
}

const cppName = (name: string): string => name.replace(KEYWORD, '$&_');

export function cppHelpers(tables: TypeTables): Helpers {
  const size = (type: Type): number => sizeOf(type, tables);
  return {
    sizeOf: size,
    inCpp,
    cppName,
    types: (fields: Parameter[]) => fields.map(({ spelling }) => inCpp(spelling)).join(', '),
    names: (prefix: string, fields: Parameter[]) =>
      fields.map(({ name }) => prefix + cppName(name)).join(', '),
    firstParagraph: (doc: string) => (doc.split('\n')[0] ?? '').replace(/\\+$/, ''),
    isTwin: ({ name }: Api) => name.endsWith(perThreadSuffix),
    captures: (entry: Export) => captureInitializers(entry, size),
  };
}

export function emitCpp(model: Model): OutputFile[] {
  return render(
    OUTPUTS,
    { ...model, addable: ADDABLE_LIBRARIES, platforms: PLATFORMS },
    cppHelpers(typeTables(model)),
  );
}

function captureInitializers({ api, captures }: Export, size: (type: Type) => number): string {
  const initializers = captures.map(({ argument, when, elementSize, count }) => {
    const counter = count === undefined ? undefined : api.args.fields[count];
    const counterPlace = counter ? [counter.offset, size(counter.type)] : [0, 0];
    return `{${[api.args.fields[argument]?.offset, elementSize, ...counterPlace, Number(when === 'after')].join(', ')}}`;
  });
  return initializers.join(', ');
}
