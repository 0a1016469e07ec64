// Checks tools against hipx's types, as a user's tsc would.
import { join } from 'node:path';

import ts from 'typescript';

import { currentBuild, packageRoot } from '../../sdk/ts/base/installation.js';

/** A first comment that holds a path says where the source's relative imports start. */
const placeOf = (source: string): string => /^\s*\/\/ (\S+\.ts)\n/.exec(source)?.[1] ?? 'source';

/** `sources` stand in for the files at the first `paths`. */
export function toolProgram(
  paths: readonly string[],
  sources: readonly string[] = [],
  build = currentBuild(),
): ts.Program {
  const options: ts.CompilerOptions = {
    target: ts.ScriptTarget.ES2023,
    lib: ['lib.es2023.d.ts'],
    module: ts.ModuleKind.NodeNext,
    moduleDetection: ts.ModuleDetectionKind.Force,
    strict: true,
    types: ['node'],
    typeRoots: [join(packageRoot, 'node_modules/@types')],
    paths: {
      hipx: [join(packageRoot, 'sdk/ts/index.ts')],
      'hipx/core': [join(packageRoot, 'sdk/ts/core.ts')],
      'hipx/tools': [join(packageRoot, 'sdk/ts/tools.ts')],
      '#generated/*': [join(build.generatedDir, 'ts/*.d.ts')],
    },
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => sources[paths.indexOf(path)] ?? ts.sys.readFile(path);
  return ts.createProgram(paths, options, host);
}

/** The errors in each source, as "line: message". Each is a module, and all are checked in one go. */
export function typeErrors(sources: readonly string[], build = currentBuild()): string[][] {
  const paths = sources.map((source, index) => join(packageRoot, `${placeOf(source)}.${index}.ts`));
  const program = toolProgram(paths, sources, build);
  return paths.map((path) => {
    const file = program.getSourceFile(path);
    if (!file) throw new Error(`${path} was not read`);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
      ({ start = 0, messageText }) =>
        `${file.getLineAndCharacterOfPosition(start).line + 1}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
    );
  });
}
