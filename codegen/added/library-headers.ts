// Finds a library's headers and has clang read them: as C, or else as C++.
import { readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

import { HipxError } from '../../sdk/ts/base/error.js';
import { findClang } from '../../sdk/ts/setup/build-tools.js';
import { Clang, type Language } from '../parse/clang.js';
import { parse, type Parsed } from '../parse/headers.js';
import { type Macros, parseMacros } from '../parse/macros.js';

const SYSTEM_FOLDERS = ['/usr/local/include', '/usr/include/x86_64-linux-gnu', '/usr/include'];

export interface HeaderSource {
  readonly paths: readonly string[];
  readonly includeDirs: readonly string[];
  readonly defines: readonly string[];
  readonly rocmIncludeDir: string;
}

export interface LibraryHeaders extends Parsed {
  readonly clang: Clang;
  /** The lines that define the macros and include the headers. */
  readonly prelude: string;
  /** They say nothing of C++, so a tool must give them C's linkage. */
  readonly arePlainC: boolean;
  readonly ownFiles: readonly string[];
  /** Every word of the library's own headers, as opposed to those that they include. */
  readonly ownWords: ReadonlySet<string>;
  readonly ownMacros: Macros;
}

export function findHeader(name: string, includeDirs: readonly string[]): string {
  const folders = [...new Set([...includeDirs, ...SYSTEM_FOLDERS])];
  const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  const found = folders.map((dir) => resolve(dir, name)).find(isFile);
  if (found !== undefined && !/["\n]/.test(found)) return found;
  if (found !== undefined) throw new HipxError(`C cannot include ${found}, as it has a quote in its path`);
  const where = name.startsWith('/') ? '' : ` in this folder, or in ${folders.join(', ')}`;
  throw new HipxError(`the header ${name} was not found${where}; install it, or name its file with --header`);
}

/** The text, by file, of the given headers, and of those in or under their folders unless everything lies there. */
function ownTexts(preprocessed: string, { paths, rocmIncludeDir }: HeaderSource): [string, string][] {
  const shared = [...SYSTEM_FOLDERS, rocmIncludeDir, join(rocmIncludeDir, 'hip')];
  const folders = paths.map((path) => dirname(path)).filter((folder) => !shared.includes(folder));
  const isOwn = (file: string): boolean =>
    paths.includes(file) || folders.some((dir) => file.startsWith(`${dir}/`));
  const [, ...parts] = preprocessed.split(/^# \d+ "(.*)"[ \d]*$/m);
  return parts.flatMap((file, at): [string, string][] =>
    at % 2 === 0 && isOwn(file) ? [[file, parts[at + 1] ?? '']] : [],
  );
}

async function readAs(language: Language, source: HeaderSource): Promise<LibraryHeaders> {
  const { paths, includeDirs, defines, rocmIncludeDir } = source;
  const failure = `the header does not parse as ${language.toUpperCase()}`;
  const clang = new Clang(findClang(rocmIncludeDir), [...includeDirs, rocmIncludeDir], language, failure);
  const prelude = [
    ...defines.map((name) => `#ifndef ${name}\n#define ${name}\n#endif`),
    ...paths.map((path) => `#include "${path}"`),
  ].join('\n');
  const [parsed, preprocessed] = await Promise.all([parse(clang, prelude), clang.preprocess(prelude)]);
  const texts = ownTexts(preprocessed, source);
  const own = texts.map(([, text]) => text).join('\n');
  const ownFiles = [...new Set([...paths, ...texts.map(([file]) => file)])];
  const mentionsCpp = paths.some((path) =>
    /__cplusplus|_BEGIN_DECLS|#\s*include\s*"/.test(readFileSync(path, 'utf8')),
  );
  const [ownWords, ownMacros] = [new Set(own.match(/\w+/g)), parseMacros(own)];
  return {
    ...parsed,
    clang,
    prelude,
    arePlainC: language === 'c' && !mentionsCpp,
    ownFiles,
    ownWords,
    ownMacros,
  };
}

/** C comes first: in C++, headers give their plain structs templates and constructors. */
export async function readHeaders(source: HeaderSource): Promise<LibraryHeaders> {
  return readAs('c', source).catch((asC: unknown) =>
    readAs('c++', source).catch((asCpp: unknown) => {
      if (!(asC instanceof HipxError && asCpp instanceof HipxError)) throw asC;
      const diagnostic = ({ message }: Error): string => message.replace(/^.*?: /, '');
      throw diagnostic(asC) === diagnostic(asCpp) ? asC : new HipxError(`${asC.message}\n${asCpp.message}`);
    }),
  );
}
