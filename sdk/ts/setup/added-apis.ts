// The libraries that `hipx api add` has wrapped, and where a build keeps them. Every start reads their list.
import { statSync } from 'node:fs';
import { join } from 'node:path';

import { textIfPresent } from '../base/files.js';
import type { Build } from '../base/installation.js';

/** With the build's own. runtime/attach/exports.h has the same. */
export const MAX_FUNCTIONS = 16384;
export const MAX_ADDED_LIBRARIES = 60;

/** What the user asked for, from which the library is wrapped again for each new ROCm. */
export interface ApiRequest {
  readonly name: string;
  /** Each is absolute, or to be searched for. None for a library of ROCm's. */
  readonly headers: readonly string[];
  readonly library?: string;
  readonly includeDirs: readonly string[];
  readonly notes?: { readonly path: string; readonly text: string };
}

/** What the generator says of a library that it has wrapped. */
export interface ApiSummary {
  readonly name: string;
  readonly digest: string;
  readonly headers: readonly string[];
  readonly library: string;
  /** Those files again, and the further headers of the library's own that they include, each with its `inputState`. */
  readonly inputs: Readonly<Record<string, string>>;
  readonly soname: string;
  readonly keySymbol: string;
  readonly functions: readonly { readonly name: string; readonly hookName: string }[];
  /** The types of those results that can be failures. */
  readonly statusTypes: readonly string[];
  /** The names of the functions that are not wrapped, by reason. */
  readonly leftOut: Readonly<Record<string, readonly string[]>>;
  /** The names that its TypeScript module exports. */
  readonly values: readonly string[];
  readonly types: readonly string[];
}

export type ApiFiles = Readonly<
  Record<'summary' | 'schema' | 'madeFrom' | 'values' | 'types' | 'header' | 'code', string>
>;

export function apiFiles({ generatedDir, prefix }: Build, name: string): ApiFiles {
  return {
    summary: join(generatedDir, `apis/${name}.json`),
    schema: join(generatedDir, `apis/${name}.schema`),
    madeFrom: join(generatedDir, `apis/${name}.made-from`),
    values: join(generatedDir, `ts/apis/${name}.js`),
    types: join(generatedDir, `ts/apis/${name}.d.ts`),
    header: join(prefix, `include/hipx/api/${name}.hpp`),
    code: join(prefix, `lib/hipx-apis/${name}.so`),
  };
}

export function apiIndexPath(build: Build): string {
  return join(build.prefix, 'lib/hipx-apis/index.tsv');
}

/** The rows of a table that libhipx_sdk reads too. None if there is no such file. */
export function readRows(path: string): string[][] {
  const lines = textIfPresent(path).split('\n');
  return lines.filter(Boolean).map((line) => line.split('\t'));
}

/** As runtime/attach/added_libraries.cpp reads it. */
export function indexRow({ name, soname, keySymbol, functions, digest }: ApiSummary): string {
  const names = functions.flatMap((each) => [each.name, each.hookName]);
  const [first = ''] = names;
  const differsAt = [...first].findIndex((letter, at) => names.some((each) => each[at] !== letter));
  const prefix = differsAt < 0 ? first : first.slice(0, differsAt);
  return `${[name, soname, stemOf(soname), keySymbol, prefix, digest, functions.length].join('\t')}\n`;
}

/** libz for libz.so.1, and for the libz-1a2b3c4d.so.1 of a Python wheel. */
export function stemOf(soname: string): string {
  return soname.replace(/(-[\da-f]{8})?\.so(\.[\d.]*)?$/, '');
}

/** The headers and the libraries that were wrapped, each with its state at that time. */
export function apiInputsPath(build: Build): string {
  return join(build.generatedDir, 'apis/inputs.tsv');
}

export function inputState(path: string): string {
  const stat = statSync(path, { throwIfNoEntry: false });
  return stat ? `${stat.size}@${stat.mtimeMs}` : '';
}

/** A file that is gone does not count, as the wrappers need it no longer. */
export function hasInputChanged(path: string, state: string): boolean {
  return ![state, ''].includes(inputState(path));
}

/** Wrappers for the old parameters would corrupt the calls of a library that has been rebuilt with others. */
export function hasChangedInputs(build: Build): boolean {
  return readRows(apiInputsPath(build)).some(([state = '', path = '']) => hasInputChanged(path, state));
}

export function addedApis(build: Build): { name: string; digest: string; count: number }[] {
  return readRows(apiIndexPath(build)).map(([name = '', , , , , digest = '', count]) => ({
    name,
    digest,
    count: Number(count),
  }));
}
