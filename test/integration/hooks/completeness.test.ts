import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import * as notes from '../../../codegen/data/notes.js';
import { INSTALLED, RELEASE_NAMES, releaseBuild } from '../../../scripts/lib/releases.js';
import { LIBRARIES } from '../../../sdk/ts/api/libraries.js';
import { type Build, packageBuild } from '../../../sdk/ts/base/installation.js';
import { rocmFor } from '../../../sdk/ts/setup/stamp.js';
import { findRelease, hipx, release, type Release, run, succeeded } from '../../support/index.js';
import { exportedFunctions, schemaOf } from './release-at-hand.js';
import { linesOf } from './tools.js';

/** hipFoo for a C++ symbol _Z6hipFoo... */
function plainName(symbol: string): string {
  const [, length, rest = ''] = /^_Z(\d+)(.*)/.exec(symbol) ?? [];
  return length ? rest.slice(0, Number(length)) : symbol;
}

describe.each([
  ['hip', 380],
  ['hsa', 224],
] as const)("the runtime's %s exports", (library, atLeast) => {
  it('are each wrapped and listed, or left out with a reason', async () => {
    const exported = [...(await exportedFunctions(release, library))].filter((symbol) =>
      /^(hip|__hip|hsa_)/.test(plainName(symbol)),
    );
    const wrapped = schemaOf(release).functions.filter(({ symbol }) => exported.includes(symbol));
    const left = exported.filter((symbol) => !wrapped.some((each) => each.symbol === symbol)).map(plainName);
    expect(left.filter((name) => !notes.notWrapped.some(([pattern]) => pattern.test(name)))).toEqual([]);
    expect(wrapped.length).toBeGreaterThanOrEqual(atLeast);

    const listed = linesOf(succeeded(await hipx(['list'])).stdout);
    expect(wrapped.filter(({ name }) => !listed.includes(name))).toEqual([]);
  });
});

it('layout hashes are those that compiled tools carry already', () => {
  const pinned = {
    hipMalloc: 'fc02fee97213b261',
    hipLaunchKernel: '9a79ab11ff027ce9',
    hipPeekAtLastError: '94166db858ddb3c3',
    hipModuleLoad: 'dde202763c1d49e5',
    hipIpcOpenMemHandle: 'ad0b05f7cdf85824',
    hsa_queue_create: '4bf08c056b1a103a',
    hsa_signal_create: 'd624f36b9fbef702',
  };
  const hashes = schemaOf(release).functions.map(({ name, layoutHash }) => [name, layoutHash]);
  expect(Object.fromEntries(hashes)).toMatchObject(pinned);
});

describe("the generator's notes", () => {
  const headers = LIBRARIES.flatMap((library) => library.headers.map(({ path }) => path));
  const isBuilt = ({ generatedDir }: Build): boolean => existsSync(join(generatedDir, 'schema.json'));

  /** On an unpacked release, `findRelease` takes that one for the installed one. */
  function releasesAtHand(): Release[] {
    const unpacked = RELEASE_NAMES.filter((name) => name !== INSTALLED && isBuilt(releaseBuild(name)));
    const rocm = rocmFor(packageBuild);
    const installed = isBuilt(packageBuild) ? [{ ...release, ...rocm, build: packageBuild }] : [];
    return [...installed, ...unpacked.map(findRelease)];
  }

  /** A pattern with a list in it counts as one for each item. */
  function alternatives({ source }: RegExp): RegExp[] {
    const [list, items] = /\(([^()]*\|[^()]*)\)/.exec(source) ?? [];
    if (!list || !items) return [new RegExp(source)];
    return items.split('|').flatMap((item) => alternatives(new RegExp(source.replace(list, () => item))));
  }

  async function namesIn(each: Release): Promise<Record<string, string[]>> {
    const { functions, records, enums } = schemaOf(each);
    const tables = ['hsa/hsa_api_trace.h', 'hip/amd_detail/hip_api_trace.hpp'];
    const { stdout } = await run('cat', tables, { cwd: each.includeDir });
    const symbols = [...(await exportedFunctions(each, 'hip')), ...(await exportedFunctions(each, 'hsa'))];
    return {
      header: headers.filter((path) => existsSync(join(each.includeDir, path))),
      symbol: symbols,
      function: functions.map(({ name }) => name),
      'table entry': (stdout.match(/\w+/g) ?? []).map((word) => word.replace(/_fn$/, '')),
      enum: Object.keys(enums),
      record: Object.keys(records),
      field: Object.values(records).flatMap(({ fields }) => fields.map(({ name }) => name)),
      parameter: functions.flatMap(({ args }) => args.fields.map(({ name }) => name)),
      array: functions.flatMap(({ args: { fields }, captures }) =>
        captures.map(({ argument, count = -1 }) => `${fields[argument]?.name}[${fields[count]?.name}]`),
      ),
    };
  }

  /** For each export of the notes, what kind of name it holds. A new export must be added here. */
  const entries: Record<
    keyof typeof notes | 'headers' | 'functions' | 'statusTypes',
    [kind: string, names: readonly (string | RegExp)[]]
  > = {
    headers: ['header', headers],
    functions: ['function', LIBRARIES.map(({ functions }) => functions)],
    statusTypes: ['enum', LIBRARIES.flatMap(({ statusType }) => statusType ?? [])],
    lastErrorType: ['enum', [notes.lastErrorType]],
    revisionSuffix: ['function', [notes.revisionSuffix]],
    unmentionedEnums: ['enum', [notes.unmentionedEnums]],
    unmentionedRecords: ['record', [notes.unmentionedRecords]],
    notWrapped: ['symbol', notes.notWrapped.map(([pattern]) => pattern)],
    tableOnly: ['table entry', [notes.tableOnly]],
    olderSymbols: ['symbol', Object.entries(notes.olderSymbols).flat()],
    perThreadSuffix: ['function', [new RegExp(`${notes.perThreadSuffix}$`)]],
    memoryOrderSpellings: [
      'function',
      notes.memoryOrderSpellings.flatMap(([old, now]) => [old, new RegExp(now)]),
    ],
    dispatchTables: [
      'table entry',
      Object.values(notes.dispatchTables).flatMap((each) => Object.values(each)),
    ],
    underLocks: ['function', [notes.underLocks]],
    readsLastError: ['function', [notes.readsLastError]],
    textParameters: ['parameter', [...notes.textParameters]],
    byteFields: ['field', [notes.byteFields]],
    objectRecords: ['record', [notes.objectRecords]],
    arrayLengths: [
      'array',
      Object.entries(notes.arrayLengths).flatMap(([array, counts]) =>
        counts.map((count) => `${array}[${count}]`),
      ),
    ],
  };

  it('name nothing that no release has', async (context) => {
    const releases = releasesAtHand();
    const versions = releases.map(({ version }) => `${version.major}.${version.minor}`);
    const hasBothEnds = versions.includes('5.2') && releases.some(({ version }) => version.major >= 7);
    context.skip(!hasBothEnds, 'the notes span HIP 5.2 to 7, and hipx has not been built for both');
    const known = await Promise.all(releases.map(namesIn));
    const unknown = Object.entries(entries).flatMap(([note, [kind, names]]) => {
      const candidates = known.flatMap((each) => each[kind] ?? []);
      return names
        .flatMap((name): (string | RegExp)[] => (typeof name === 'string' ? [name] : alternatives(name)))
        .filter(
          (name) => !candidates.some((each) => (typeof name === 'string' ? each === name : name.test(each))),
        )
        .map((name) => `${note}: ${String(name)}`);
    });
    expect(unknown).toEqual([]);
  });
});
