// The functions that can be hooked: those of the build, of the libraries that were added to it, and of the builds
// for other releases that are kept beside it. The host gives all of them one numbering.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../base/error.js';
import { type Build, currentBuild } from '../base/installation.js';
import { addedApis, apiFiles, type ApiSummary } from '../setup/added-apis.js';
import { keptBuilds } from '../setup/kept-builds.js';
import type { Codec } from './codec.js';
import { Codecs } from './codecs.js';
import type { Named } from './patterns.js';
import type { CarriedSchema, Outline, Schema } from './schema.js';

function readGenerated(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    throw new HipxError(`cannot read ${path} (${(error as Error).message}); run \`hipx build\``);
  }
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

/** The functions of one build, or of one library that was added to it. */
export interface FunctionSet {
  readonly build: Build;
  readonly added?: string;
  readonly digest: string;
  /** The host's number for the first. */
  readonly first: number;
  readonly count: number;
  /** Far quicker to read than the schema, which can then wait until the program has been started. */
  readonly names: () => readonly Named[];
  readonly schema: () => CarriedSchema;
  readonly codecs: () => Codecs;
}

type Unnumbered = Omit<FunctionSet, 'first'>;

function schemaIn(path: string): Pick<FunctionSet, 'schema' | 'codecs'> {
  const schema = once(() => readGenerated(path) as CarriedSchema);
  return { schema, codecs: once(() => new Codecs(schema())) };
}

const ownSchema = once(() => schemaIn(join(currentBuild().generatedDir, 'schema.json')));

function setsOf(build: Build, ofBuild: ReturnType<typeof schemaIn>): Unnumbered[] {
  const { digest, functions } = readGenerated(join(build.generatedDir, 'outline.json')) as Outline;
  const libraries = addedApis(build).map(({ name: added, ...row }): Unnumbered => {
    const files = apiFiles(build, added);
    const names = (): Named[] =>
      (readGenerated(files.summary) as ApiSummary).functions.map((each) => ({ ...each, added }));
    return { build, added, digest: row.digest, count: row.count, names, ...schemaIn(files.schema) };
  });
  return [{ build, digest, count: functions.length, names: () => functions, ...ofBuild }, ...libraries];
}

/** The first is the current build's own. */
export const functionSets: () => readonly FunctionSet[] = once(() => {
  const current = currentBuild();
  const sets = [
    ...setsOf(current, ownSchema()),
    ...keptBuilds(current).flatMap((build) =>
      setsOf(build, schemaIn(join(build.generatedDir, 'schema.json'))),
    ),
  ];
  // A process finds its functions by their digest, so a library that two builds have alike is numbered once.
  const firsts = new Map<string, number>();
  let next = 0;
  return sets.map((set) => {
    const first = firsts.get(set.digest) ?? next;
    firsts.set(set.digest, first);
    next = Math.max(next, first + set.count);
    return { ...set, first };
  });
});

export function setOfFunction(number: number): FunctionSet {
  return functionSets().find(({ first, count }) => number >= first && number < first + count) as FunctionSet;
}

/** A function's position here is the host's number for it. */
export const hookableFunctions: () => readonly Named[] = once(() =>
  functionSets().reduce<Named[]>(
    (all, set) => (set.first === all.length ? all.concat(set.names()) : all),
    [],
  ),
);

/** The functions and types of the ROCm that hipx was built for. */
export function buildSchema(): Schema {
  return ownSchema().schema() as Schema;
}

export function buildCodecs(): Codecs {
  return ownSchema().codecs();
}

/** For a struct of the build, such as hipx_activity. */
export function structCodec(name: string): Codec {
  return buildCodecs().of({ kind: 'record', name });
}
