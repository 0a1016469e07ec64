// Prints an added library's model: its wrappers, its schema, and its types for TypeScript and for C++.
import type { CarriedSchema } from '../../sdk/ts/api/schema.js';
import { entryOf } from '../../sdk/ts/base/group.js';
import { cppHelpers } from '../emit/cpp.js';
import { BANNER, render } from '../emit/output-file.js';
import { signature } from '../emit/schema.js';
import { packedSchema } from '../emit/trace-schema.js';
import { byEveryName, TYPESCRIPT_HELPERS, values, valueTypeNames } from '../emit/typescript.js';
import { passedAs } from '../model/laid-out.js';
import type { LibraryHeaders } from './library-headers.js';
import type { AddedFunction, LibraryModel } from './library-model.js';

/** What functions with the same C signature and the same failures share, so that less is compiled. */
interface Shape {
  readonly parameters: readonly string[];
  /** Undefined for void. */
  readonly result?: string;
  /** An expression of C, in `hipx_value`. */
  readonly hasFailed?: string;
}

/** What a function that may take anything is passed on: every register that holds arguments, and some of the stack. */
const ANY_PARAMETERS = [...Array<string>(16).fill('long'), ...Array<string>(8).fill('double')];

function shapeOf({ declared, failure, isUnprototyped }: AddedFunction): Shape {
  const { args, result, resultSpelling } = declared;
  const tests = failure && [failure.condition, ...failure.except.map((value) => `!= ${value}`)];
  return {
    parameters: isUnprototyped
      ? ANY_PARAMETERS
      : args.fields.map(({ type, spelling }) => passedAs(type, spelling)),
    result: result.kind === 'void' ? undefined : passedAs(result, resultSpelling),
    hasFailed: tests?.map((test) => `hipx_value ${test}`).join(' && '),
  };
}

const textOf = (...job: Parameters<typeof render>): string => render(...job)[0]?.text ?? '';

export function librarySchema(
  name: string,
  model: LibraryModel,
  hipVersion: CarriedSchema['hipVersion'],
): CarriedSchema {
  const functions = model.functions.map(({ api, symbol, captures }) => ({
    ...signature(api),
    ...{ library: name, symbol, hookName: api.hookName, underLocks: false, captures },
  }));
  return { hipVersion, functions, ...model.tables };
}

export function wrappersSource(
  model: LibraryModel,
  view: { prelude: string; schema: CarriedSchema; digest: string; isAboveHip: boolean },
): string {
  const shapes = new Map<string, Shape & { id: number }>();
  const functions = model.functions.map((each) => {
    const shape = shapeOf(each);
    return { ...each, shape: entryOf(shapes, JSON.stringify(shape), () => ({ ...shape, id: shapes.size })) };
  });
  const all = { ...view, schema: packedSchema(view.schema), shapes: [...shapes.values()], functions };
  return textOf(['added_wrappers.c'], all, cppHelpers(model.tables));
}

export function cppHeader(name: string, model: LibraryModel, { prelude, arePlainC }: LibraryHeaders): string {
  const apis = model.functions.map(({ declared }) => declared);
  return textOf(['added_api.hpp'], { name, prelude, arePlainC, apis }, cppHelpers(model.tables));
}

export function typeScriptModule(model: LibraryModel): { values: string; types: string } {
  const apis = model.functions.map(({ api }) => api);
  // No name of C's has a dollar sign.
  const args = apis.map(({ name, args: layout }) => ({ name: `${name}$args`, doc: '', ...layout }));
  const view = {
    valueNames: valueTypeNames(),
    own: { ...model, records: [...model.records, ...args] },
    byEveryName: byEveryName(apis),
    apis,
  };
  return {
    values: `${BANNER}\n${values(model)}`,
    types: textOf(['added_api.d.ts'], view, TYPESCRIPT_HELPERS),
  };
}
