// Adds a library to a build, removes one, and wraps all of them again when the build has changed.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { HipxError } from '../base/error.js';
import { replaceFile, textIfPresent } from '../base/files.js';
import { type Build, packageRoot } from '../base/installation.js';
import { apiFiles, type ApiRequest, type ApiSummary, hasInputChanged } from './added-apis.js';
import { readJsonFiles, writeApiIndex } from './api-index.js';
import { report, runStep } from './build-step.js';
import { digest } from './digest.js';
import { allBuilds, keptBuilds } from './kept-builds.js';
import { formatVersion, type Rocm, rocmAt } from './rocm.js';
import { fileState, readStamp } from './stamp.js';

/** What the generator is given, as a JSON file. */
export interface ApiJob {
  readonly request: ApiRequest;
  readonly build: Build;
  readonly rocm: Rocm;
}

const requestPath = (home: Build, name: string): string => join(home.dir, 'apis', `${name}.json`);

export function readRequests(home: Build): ApiRequest[] {
  return readJsonFiles<ApiRequest>(join(home.dir, 'apis'));
}

function stateOf({ request, build, rocm }: ApiJob): string {
  const generator = textIfPresent(join(build.dir, 'generated-from'));
  return digest([JSON.stringify([request, rocm]), generator, fileState(apiFiles(build, request.name).code)]);
}

function isFresh(job: ApiJob): boolean {
  const { madeFrom, summary } = apiFiles(job.build, job.request.name);
  if (textIfPresent(madeFrom) !== stateOf(job) || !existsSync(summary)) return false;
  const { inputs } = JSON.parse(textIfPresent(summary)) as ApiSummary;
  return !Object.entries(inputs).some(([path, state]) => hasInputChanged(path, state));
}

/** If this fails, it has changed nothing. */
async function wrap(job: ApiJob, lock: number): Promise<void> {
  const { request, build, rocm } = job;
  const dir = mkdtempSync(join(tmpdir(), 'hipx-'));
  try {
    writeFileSync(join(dir, 'job.json'), JSON.stringify(job));
    const command = [process.execPath, join(packageRoot, 'dist/generate.js'), '--api', dir] as const;
    await runStep({
      doing: `wrapping ${request.name} for HIP ${formatVersion(rocm.version)}`,
      command,
      lock,
    });
  } finally {
    rmSync(dir, { recursive: true });
  }
  replaceFile(apiFiles(build, request.name).madeFrom, stateOf(job));
}

function removeOutput(build: Build, name: string): void {
  for (const path of Object.values(apiFiles(build, name))) rmSync(path, { force: true });
}

/** A library that this ROCm lacks does not stop the build, and is tried again for the next. */
async function wrapOrLeaveOut(job: ApiJob, lock: number): Promise<void> {
  const { request, build } = job;
  if (isFresh(job)) return;
  try {
    await wrap(job, lock);
  } catch (error) {
    if (!(error instanceof HipxError)) throw error;
    removeOutput(build, request.name);
    report(`${error.message}\nThat build goes without ${request.name}.`);
  }
}

export async function updateApis(build: Build, rocm: Rocm, lock: number): Promise<void> {
  for (const request of readRequests(build)) await wrapOrLeaveOut({ request, build, rocm }, lock);
  writeApiIndex(build);
}

export async function addApi(job: ApiJob, lock: number): Promise<void> {
  const { request, build: home } = job;
  await wrap(job, lock);
  replaceFile(requestPath(home, request.name), JSON.stringify(request));
  writeApiIndex(home);
  for (const build of keptBuilds(home)) {
    const made = readStamp(build)?.rocm;
    const rocm = made && rocmAt(made.root);
    // A ROCm that was upgraded in its place no longer has that build's headers.
    if (!rocm || formatVersion(rocm.version) !== formatVersion(made.version)) continue;
    await wrapOrLeaveOut({ request, build, rocm }, lock);
    writeApiIndex(build);
  }
}

export function removeApi(home: Build, name: string): void {
  for (const build of allBuilds(home)) {
    removeOutput(build, name);
    writeApiIndex(build);
  }
  rmSync(requestPath(home, name));
}
