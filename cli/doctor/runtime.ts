// One copy of a wrapped library: how it was reached, and what in it cannot be hooked.
import { basename, dirname, join } from 'node:path';

import { LIBRARIES } from '../../sdk/ts/api/libraries.js';
import type { Schema } from '../../sdk/ts/api/schema.js';
import type { Attachment } from '../../sdk/ts/session/attachments.js';
import { platformOfLibrary } from '../../sdk/ts/setup/platform.js';
import { hipOf, type Platform, PLATFORMS, type Rocm, rocmAt } from '../../sdk/ts/setup/rocm.js';
import { type Finding, listed, type Problem } from './finding.js';
import { exportedFunctions, hipVersionOfFile } from '../../sdk/ts/session/program-file.js';

/** With no route, it was not run under hipx. */
export type Runtime = Pick<Attachment, 'library' | 'path'> & Partial<Attachment>;

/** What hipx is built for, or else would be. */
export interface Expectation {
  readonly hipVersion?: Schema['hipVersion'];
  readonly platform?: Platform;
  /** If there is a build. */
  readonly schema?: Schema;
}

const ARRIVE_FIRST = 'preload or link hipx, or use `hipx run`';

const ROUTES: Record<Attachment['route'], { fact: string; problem?: Problem }> = {
  notLoaded: { fact: 'not loaded' },
  exports: { fact: 'reached through its exports, before it ran' },
  table: { fact: 'reached through its own dispatch table, as hipx came after it' },
  lateExports: {
    fact: 'reached through its exports, as hipx came after it and it has no dispatch table that hipx knows',
    problem: { what: 'calls through pointers that were copied earlier are not seen', remedy: ARRIVE_FIRST },
  },
  refused: { fact: 'not hooked, as it or HIP is of another major version or platform than the build' },
  secondCopy: {
    fact: 'not hooked',
    problem: {
      what: 'this is a second copy in one process',
      remedy: 'have every library load the same copy',
    },
  },
  otherNamespace: {
    fact: 'not hooked',
    problem: { what: 'it was loaded by dlmopen', remedy: 'load it with dlopen' },
  },
};

const UNKNOWN_TABLE: Problem = {
  what: "HSA's table is laid out otherwise than the build expects, so device work is not seen",
  remedy: 'run `hipx build --rocm DIR` with the headers of this HSA',
};

/** In DIR/lib, or in Debian's DIR/lib/x86_64-linux-gnu. */
function headersBeside(path: string, version = ''): Rocm | undefined {
  return ['..', '../..']
    .map((up) => rocmAt(join(dirname(path), up)))
    .find(
      (rocm) => rocm && `${rocm.version.major}.${rocm.version.minor}.`.startsWith(version && `${version}.`),
    );
}

function versionProblem(path: string, version: string, { hipVersion }: Expectation): Problem | undefined {
  const expected = hipVersion && `${hipVersion.major}.${hipVersion.minor}`;
  if (`${expected}.`.startsWith(`${version}.`)) return undefined;
  const effect =
    parseInt(version) === hipVersion?.major ? 'structs and enums may differ' : 'nothing is hooked';
  const headers = headersBeside(path, version);
  const remedy = headers
    ? `run \`hipx build --rocm ${headers.root}\``
    : `it comes without headers: get include/hip and include/hsa of ROCm ${version} (AMD's packages hip-dev and ` +
      "hsa-rocr-dev, or Debian's libamdhip64-dev and libhsa-runtime-dev; unpacking them is enough), and run " +
      '`hipx build --rocm DIR`';
  return {
    what: expected
      ? `this is HIP ${version} and hipx is for HIP ${expected}, so ${effect}`
      : 'hipx has no build for it',
    remedy: `${remedy}; the build that there is stays beside the new one`,
  };
}

function platformProblem(path: string, actual: Platform, expected: Platform): Problem {
  const root = headersBeside(path)?.root ?? 'DIR';
  return {
    what: `this is ${PLATFORMS[actual].owner}'s HIP and hipx is for ${PLATFORMS[expected].owner}'s, so nothing is hooked`,
    remedy: `run \`hipx build --rocm ${root}\`; the build that there is stays beside the new one`,
  };
}

function sourceName(symbol: string): string {
  const [, length, rest = ''] = /^_Z(\d+)(.*)/.exec(symbol) ?? [];
  return length ? rest.slice(0, Number(length)) : symbol;
}

function compareFunctions({ library, path }: Runtime, { functions, wrappedNames }: Schema): string[] {
  const exported = exportedFunctions(path);
  if (!exported) return ['its functions cannot be listed, as the file cannot be read'];
  const own = functions.filter((each) => each.library === library);
  const known = new Set(own.map(({ symbol }) => symbol));
  const present = new Set(own.filter(({ symbol }) => exported.has(symbol)).map(({ name }) => name));
  const lacking = new Set(own.map(({ name }) => name).filter((name) => !present.has(name)));
  const unknown = [...exported].filter((symbol) => !known.has(symbol)).map(sourceName);
  return [
    `the build knows ${present.size} of its functions`,
    ...listed('in the headers, but not in this runtime', [...lacking]),
    ...listed(
      'not in the headers of the build, so never hooked',
      unknown.filter((name) => name.match(wrappedNames)),
    ),
  ];
}

export function examineRuntime(runtime: Runtime, expectation: Expectation): Finding {
  const { library, path, route, seesQueues } = runtime;
  const platform = platformOfLibrary(basename(path));
  const expected = (library === 'hip' ? expectation.platform : undefined) ?? platform;
  const told = runtime.version?.includes('.') ? runtime.version : undefined;
  const version = library === 'hip' ? (told ?? hipVersionOfFile(path)) : undefined;
  const reach = route && ROUTES[route];
  const facts = [version ? `${path}, ${hipOf(platform)} ${version}` : path];
  if (reach) facts.push(reach.fact);
  if (seesQueues) facts.push('its table was found, and queues are intercepted');
  const row = LIBRARIES.find(({ name }) => name === library);
  if (row && expectation.schema && expected === platform && reach?.fact !== 'not hooked') {
    facts.push(...compareFunctions(runtime, expectation.schema));
  }
  const problems = [
    reach?.problem,
    expected !== platform ? platformProblem(path, platform, expected) : undefined,
    version === undefined || expected !== platform ? undefined : versionProblem(path, version, expectation),
    seesQueues === false ? UNKNOWN_TABLE : undefined,
  ];
  return {
    label: row?.label ?? library,
    facts,
    problems: problems.filter((problem) => problem !== undefined),
  };
}
