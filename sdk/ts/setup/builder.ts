// Brings a build up to date: bundle, generate, compile. Each step does only what has changed.
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { writeApiIndex } from './api-index.js';
import { updateApis } from './api-steps.js';
import { report, runStep, whenChanged } from './build-step.js';
import { requireBuildTools } from './build-tools.js';
import { bundle, isCheckout } from './bundle.js';
import { digestOfFolders } from './digest.js';
import { HipxError } from '../base/error.js';
import { replaceFile, textIfPresent } from '../base/files.js';
import { type Build, packageRoot, packageVersion, stampPath } from '../base/installation.js';
import { withLock } from '../base/lock.js';
import { findPhysicalGpu } from './gpu.js';
import { keepCopy, settleKeptBuilds } from './kept-builds.js';
import { compileAddon, compileLibraries, copyReleaseIndependentParts } from './native.js';
import { removeOldBuilds } from './old-builds.js';
import { describeRocm, formatVersion, type Rocm } from './rocm.js';
import {
  buildState,
  chooseRocm,
  generatedState,
  hasVirtualGpu,
  readStamp,
  rocmFor,
  type Stamp,
} from './stamp.js';

const UNFINISHED = 'unfinished';

export interface UpdateOptions {
  rocm?: string;
  /** Build the virtual GPU, even on a machine with a real one. */
  vgpu?: boolean;
  /** A finished build, from which the addon and the virtual GPU are copied to save compiling them. */
  shareWith?: Build;
  /** Asked once the lock is held: true if another process has done the work meanwhile. */
  unless?: () => boolean;
}

/** Of the folders that the generator last read. */
function digestOfHeaders(build: Build, rocm: Rocm): string {
  const list = join(build.generatedDir, 'header-folders.json');
  const folders = JSON.parse(textIfPresent(list) || '[]') as string[];
  return digestOfFolders(folders.map((folder) => resolve(rocm.includeDir, folder)));
}

async function generate(build: Build, rocm: Rocm, lock: number): Promise<void> {
  const sources = ['codegen', 'sdk/include', 'sdk/ts/api'].map((folder) => join(packageRoot, folder));
  sources.push(join(rocm.root, 'share/rocprofiler-sdk')); // the counters' definitions
  await whenChanged(
    join(build.dir, 'generated-from'),
    () => `${digestOfFolders(sources)} ${digestOfHeaders(build, rocm)} ${generatedState(build)}`,
    // A process of its own runs the generator as it was just bundled, and gives its memory back.
    () =>
      runStep({
        doing: `generating wrappers for ${describeRocm(rocm)}`,
        command: [
          process.execPath,
          join(packageRoot, 'dist/generate.js'),
          rocm.includeDir,
          build.generatedDir,
        ],
        lock,
      }),
  );
}

/** Packages give headers the time at which they were packed, so to CMake an upgraded one may look old. */
async function forgetObjectsOfOtherHeaders(build: Build, rocm: Rocm): Promise<void> {
  await whenChanged(
    join(build.dir, 'compiled-with'),
    () => digestOfHeaders(build, rocm),
    () => rm(join(build.dir, 'cmake'), { recursive: true, force: true }),
  );
}

/** The same goes for the sources of another version of hipx. */
async function forgetWorkOfOtherVersion(build: Build, previous: Stamp | undefined): Promise<void> {
  if (!previous?.version || previous.version === packageVersion()) return;
  for (const name of ['generated-from', 'cmake', 'addon'])
    await rm(join(build.dir, name), { recursive: true, force: true });
}

function digestOfSources(): string {
  const folders = ['codegen', 'runtime', 'sdk/include', 'sdk/addon'].map((folder) =>
    join(packageRoot, folder),
  );
  return `${packageVersion()} ${digestOfFolders(folders)}`;
}

function keepIfOtherRelease(build: Build, previous: Stamp | undefined, rocm: Rocm): void {
  const { major, minor } = previous?.rocm?.version ?? rocm.version;
  const isOther =
    major !== rocm.version.major || minor !== rocm.version.minor || previous?.rocm?.root !== rocm.root;
  if (isOther && previous?.rocm && previous.state !== UNFINISHED) keepCopy(build);
}

function dropStaleBuilds(home: Build, sources: string): void {
  const kept = settleKeptBuilds(home, (build) => {
    const stamp = readStamp(build);
    if (stamp?.rocm && stamp.sources !== sources) {
      const { root, version } = stamp.rocm;
      const again = `\`hipx build --rocm ${root}\` makes it again`;
      report(`the build for HIP ${formatVersion(version)} was of an earlier hipx, and is removed; ${again}`);
    }
    return stamp?.sources !== sources;
  });
  // A copy names the SDK by a relative path.
  for (const build of kept) writeApiIndex(build);
}

async function runSteps(build: Build, options: UpdateOptions, lock: number): Promise<void> {
  const previous = readStamp(build);
  const { rocm, pinned, wheels } = chooseRocm(options.rocm, previous);
  const sources = digestOfSources();
  const writeStamp = (state: string): void => {
    const made = { version: packageVersion(), sources, rocm: { root: rocm.root, version: rocm.version } };
    replaceFile(stampPath(build), JSON.stringify({ state, ...made, pinned, wheels } satisfies Stamp));
  };
  if (wheels?.problem) report(`${wheels.problem}. Meanwhile hipx is built for the ROCm in ${rocm.root}`);
  requireBuildTools();
  removeOldBuilds();
  keepIfOtherRelease(build, previous, rocm);
  await forgetWorkOfOtherVersion(build, previous);

  // If a step fails or is killed, the next start carries on with the same ROCm.
  writeStamp(UNFINISHED);
  if (isCheckout()) await bundle();
  await generate(build, rocm, lock);
  await forgetObjectsOfOtherHeaders(build, rocm);
  const wantsVgpu = options.vgpu === true || hasVirtualGpu(build) || !findPhysicalGpu();
  const cannotHaveVgpu = options.shareWith !== undefined || rocm.platform !== 'amd';
  await compileLibraries(build, rocm, cannotHaveVgpu ? 'never' : wantsVgpu ? 'now' : 'later', lock);
  if (options.shareWith) copyReleaseIndependentParts(options.shareWith, build);
  else await compileAddon(build, lock);
  await updateApis(build, rocm, lock);
  dropStaleBuilds(build, sources);
  writeStamp(buildState(build, rocm));
}

function isWriteError(error: unknown): error is NodeJS.ErrnoException {
  const codes = ['EACCES', 'EPERM', 'EROFS', 'ENOSPC', 'EDQUOT', 'ENOTDIR', 'EEXIST'];
  return error instanceof Error && codes.includes((error as NodeJS.ErrnoException).code ?? '');
}

export function updateBuild(build: Build, options: UpdateOptions = {}): Promise<void> {
  return changeBuild(build, async (lock) => {
    if (!options.unless?.()) await runSteps(build, options, lock);
  });
}

/** Wraps those again whose files have changed, and compiles nothing else. */
export function updateAddedLibraries(build: Build): Promise<void> {
  const rocm = rocmFor(build);
  return changeBuild(build, (lock) => updateApis(build, rocm, lock));
}

/** Runs `change` while no other process changes the build. */
export async function changeBuild(
  build: Build,
  change: (lock: number) => void | Promise<void>,
): Promise<void> {
  try {
    await withLock(join(build.dir, 'lock'), change, () =>
      report(`waiting for another process that is building in ${build.dir}`),
    );
  } catch (error) {
    if (!isWriteError(error)) throw error;
    throw new HipxError(
      `cannot build in ${build.dir} (${error.message}); HIPX_BUILD_DIR names another folder`,
    );
  }
}
