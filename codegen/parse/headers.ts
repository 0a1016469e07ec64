import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { librariesOn } from '../../sdk/ts/api/chipstar.js';
import type { Header, LibraryRow } from '../../sdk/ts/api/libraries.js';
import { platformOf } from '../../sdk/ts/setup/rocm.js';
import { findClang } from '../../sdk/ts/setup/build-tools.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import type { AstNode } from './ast.js';
import { Clang } from './clang.js';
import { Declarations } from './declarations.js';
import { type Layout, parseLayouts, probeSource } from './layouts.js';
import { type Macros, parseMacros } from './macros.js';

/** All that clang tells of one translation unit. */
export interface Parsed {
  readonly declarations: Declarations;
  /** Lays out types, which may use `definitions` as well as the headers. */
  layOut(definitions: string, types: readonly string[]): Promise<Layout[]>;
}

/** That of one ROCm tree's headers, and of hipx's own C ABI. */
export interface ParsedHeaders extends Parsed {
  readonly libraries: readonly LibraryRow[];
  readonly present: readonly Header[];
  readonly macros: Macros;
}

export async function parse(clang: Clang, source: string): Promise<Parsed> {
  return {
    declarations: new Declarations(JSON.parse(await clang.dumpAst(source)) as AstNode),
    layOut: async (definitions, types) =>
      parseLayouts(await clang.dumpLayouts([source, definitions, probeSource(types)].join('\n'))),
  };
}

export async function parseHeaders(includeDir: string): Promise<ParsedHeaders> {
  const libraries = librariesOn(platformOf(includeDir));
  const headers = libraries.flatMap((library) => library.headers);
  const present = headers.filter((header) => existsSync(resolve(includeDir, header.path)));
  const missing = headers.find((header) => !header.optional && !present.includes(header));
  if (missing) {
    throw new HipxError(
      `${resolve(includeDir, missing.path)} is missing: install ROCm's development headers. ` +
        'With pip they are in rocm[devel], whose folder `rocm-sdk path --root` prints',
    );
  }
  const clang = new Clang(findClang(includeDir), [includeDir, join(packageRoot, 'sdk/include')]);
  const source = translationUnit(present);
  const [parsed, macros] = await Promise.all([parse(clang, source), clang.dumpMacros(source)]);
  return { ...parsed, libraries, present, macros: parseMacros(macros) };
}

function translationUnit(present: readonly Header[]): string {
  return [
    ...present.flatMap(({ needs }) => (needs ? `#define ${needs}` : [])),
    ...present.map((header) => `#include <${header.path}>`),
    '#include <hipx/abi.h>',
    '#include <hipx/detail/host_only.h>',
    readFileSync(join(packageRoot, 'codegen/data/undeclared.hpp'), 'utf8'),
  ].join('\n');
}
