// Wraps one library for `hipx api add`. Nothing of the build changes unless all of it succeeds.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { ADDABLE_LIBRARIES, LIBRARIES } from '../../sdk/ts/api/libraries.js';
import type { Outline } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { type Build, packageRoot } from '../../sdk/ts/base/installation.js';
import { suggestion } from '../../sdk/ts/base/suggest.js';
import {
  apiFiles,
  type ApiSummary,
  inputState,
  MAX_ADDED_LIBRARIES,
  MAX_FUNCTIONS,
  stemOf,
} from '../../sdk/ts/setup/added-apis.js';
import { readSummaries } from '../../sdk/ts/setup/api-index.js';
import type { ApiJob } from '../../sdk/ts/setup/api-steps.js';
import { digest } from '../../sdk/ts/setup/digest.js';
import { RESERVED_WORDS } from '../emit/type-text.js';
import { writeOutput } from '../write-output.js';
import { cppHeader, librarySchema, typeScriptModule, wrappersSource } from './emit-library.js';
import { findLibrary, type LibraryFile, readLibrary } from './library-file.js';
import { findHeader, type HeaderSource, readHeaders } from './library-headers.js';
import { modelLibrary, type NotesFile } from './library-model.js';

/** libhipx_sdk runs on these, so a wrapper of theirs would call itself. */
const BENEATH_HIPX = /^(libc|libdl|libpthread|libgcc_s|ld-linux-x86-64|libhipx_\w+)$/;
const KEYWORDS = /^(break|case|const|continue|default|do|else|enum|for|if|return|static|switch|void|while)$/;

function locate({ request, rocm }: ApiJob): { source: HeaderSource; library: LibraryFile; notes: NotesFile } {
  const { name, includeDirs } = request;
  const known = ADDABLE_LIBRARIES.find((row) => row.name === name);
  const headers = request.headers.length > 0 ? request.headers : known?.headers;
  if (!headers) {
    const near = suggestion(
      name,
      ADDABLE_LIBRARIES.map((row) => row.name),
    );
    throw new HipxError(`${name} is none of ROCm's libraries, so it needs --header FILE${near}`);
  }
  const absent = includeDirs.find((dir) => !existsSync(dir));
  if (absent !== undefined) throw new HipxError(`-I names ${absent}, and there is no such folder`);
  const paths = headers.map((header) => findHeader(header, [...includeDirs, rocm.includeDir]));
  const files = request.library ? [request.library] : (known?.files ?? [name]).map((file) => `lib${file}.so`);
  const besideHeaders = paths.flatMap((path) =>
    ['.', '../lib', '../../lib'].map((up) => join(dirname(path), up)),
  );
  const library = readLibrary(
    findLibrary(files, known ? [rocm.libDir, ...besideHeaders] : [...besideHeaders, rocm.libDir]),
  );

  const needs = LIBRARIES[0]?.headers.flatMap((header) => header.needs ?? []) ?? [];
  const source = {
    paths,
    includeDirs,
    defines: [...needs, ...(known?.defines ?? [])],
    rocmIncludeDir: rocm.includeDir,
  };
  const path = join(packageRoot, `codegen/data/notes/${name}.toml`);
  const ownNotes = { path, text: known ? readFileSync(path, 'utf8') : '', isOwn: true };
  return { source, library, notes: request.notes ?? ownNotes };
}

function checkAgainstBuild({ name, soname, functions }: ApiSummary, build: Build): void {
  const summaries = readSummaries(build.generatedDir);
  const earlier = summaries.find((each) => each.name === name);
  const isKnown = ADDABLE_LIBRARIES.some((row) => row.name === name);
  if (earlier && !isKnown && stemOf(earlier.soname) !== stemOf(soname))
    throw new HipxError(
      `the name ${name} clashes: it is already that of ${earlier.library}. \`hipx api remove ${name}\` frees it`,
    );

  const outline = JSON.parse(readFileSync(join(build.generatedDir, 'outline.json'), 'utf8')) as Outline;
  const others = [
    { name: 'hipx itself', functions: outline.functions },
    ...summaries.filter((each) => each !== earlier),
  ];
  const namesOf = (all: Outline['functions']): string[] => all.flatMap((each) => [each.name, each.hookName]);
  const own = new Set(namesOf(functions));
  for (const other of others) {
    const shared = namesOf(other.functions).find((each) => own.has(each));
    if (shared)
      throw new HipxError(
        `the function ${shared} clashes with one that is already wrapped, by ${other.name}`,
      );
  }
  const count = others.reduce((sum, other) => sum + other.functions.length, functions.length);
  if (count > MAX_FUNCTIONS || others.length > MAX_ADDED_LIBRARIES)
    throw new HipxError(
      `a build can wrap ${MAX_FUNCTIONS} functions of ${MAX_ADDED_LIBRARIES} libraries at most`,
    );
}

/** `dir` holds job.json, and is for scratch files. */
export async function wrapLibrary(dir: string): Promise<void> {
  const job = JSON.parse(readFileSync(join(dir, 'job.json'), 'utf8')) as ApiJob;
  const {
    request: { name },
    build,
    rocm,
  } = job;
  if (RESERVED_WORDS.has(name) || KEYWORDS.test(name))
    throw new HipxError(`the name ${name} clashes with a word of JavaScript's; choose another`);
  const { source, library, notes } = locate(job);
  if (BENEATH_HIPX.test(stemOf(library.soname)))
    throw new HipxError(`${library.soname} cannot be wrapped, as hipx itself runs on it`);
  const headers = await readHeaders(source);
  const model = await modelLibrary(headers, library, notes);
  const [shortest] = model.functions.map(({ symbol }) => symbol).sort((a, b) => a.length - b.length);
  if (shortest === undefined) {
    const reasons = Object.entries(model.leftOut).map(
      ([reason, names]) => `; ${names[0]} is left out, ${reason}`,
    );
    throw new HipxError(
      `${library.path} exports no C function of ${source.paths.join(', ')} that can be wrapped${reasons.join('')}`,
    );
  }

  const schema = librarySchema(name, model, rocm.version);
  const sharedHeader = readFileSync(join(packageRoot, 'runtime/attach/added_code.h'));
  const summary: ApiSummary = {
    name,
    digest: digest([JSON.stringify(schema), sharedHeader]).slice(0, 16),
    ...{ headers: source.paths, library: library.path, soname: library.soname, keySymbol: shortest },
    inputs: Object.fromEntries([...headers.ownFiles, library.path].map((path) => [path, inputState(path)])),
    functions: model.functions.map(({ api }) => ({ name: api.name, hookName: api.hookName })),
    statusTypes: [
      ...new Set(model.functions.flatMap(({ api, failure }) => (failure ? api.resultSpelling : []))),
    ],
    leftOut: model.leftOut,
    values: [...model.enums, ...model.constants].map((each) => each.name),
    types: [...model.handles, ...model.records.map((each) => each.name)],
  };
  checkAgainstBuild(summary, build);

  const wrappers = wrappersSource(model, {
    ...summary,
    prelude: headers.prelude,
    schema,
    isAboveHip: library.callsHip,
  });
  const includes = ['runtime', 'sdk/include'].map((folder) => `-I${join(packageRoot, folder)}`);
  // With no start files it has no _init, which would call back into the hipx that is opening it.
  const flags = [
    '-O1',
    '-fPIC',
    '-shared',
    '-nostdlib',
    '-fno-strict-aliasing',
    '-funwind-tables',
    '-Wl,-Bsymbolic',
  ];
  await headers.clang.run(wrappers, [...includes, ...flags, '-o', join(dir, 'code.so')]);

  const files = apiFiles(build, name);
  const { values, types } = typeScriptModule(model);
  writeOutput(build.dir, [
    { path: files.code, text: readFileSync(join(dir, 'code.so')) },
    { path: files.header, text: cppHeader(name, model, headers) },
    { path: files.values, text: values },
    { path: files.types, text: types },
    { path: files.schema, text: JSON.stringify(schema) },
    { path: files.summary, text: JSON.stringify(summary) },
  ]);
}
