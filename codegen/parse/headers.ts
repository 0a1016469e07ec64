import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { type Header, LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { findClang } from '../../sdk/ts/setup/build-tools.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import type { AstNode } from './ast.js';
import { Clang } from './clang.js';
import { Declarations } from './declarations.js';
import { type Layout, parseLayouts, probeSource } from './layouts.js';
import { type Macros, parseMacros } from './macros.js';

/** All that clang tells of one ROCm tree's headers, and of hipx's own C ABI. */
export interface ParsedHeaders {
  readonly present: readonly Header[];
  readonly declarations: Declarations;
  readonly macros: Macros;
  /** Lays out C++ types, which may use `definitions` as well as the headers. */
  layOut(definitions: string, types: readonly string[]): Promise<Layout[]>;
}

export async function parseHeaders(includeDir: string): Promise<ParsedHeaders> {
  const headers = LIBRARIES.flatMap((library) => library.headers);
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
  const [ast, macros] = await Promise.all([clang.dumpAst(source), clang.dumpMacros(source)]);
  return {
    present,
    declarations: new Declarations(JSON.parse(ast) as AstNode),
    macros: parseMacros(macros),
    layOut: async (definitions, types) =>
      parseLayouts(await clang.dumpLayouts([source, definitions, probeSource(types)].join('\n'))),
  };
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
