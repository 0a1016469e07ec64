// The check that precedes every run of a program. What does the building is loaded only when it is needed.
import { type Build, currentBuild, isWritable, writableBuild } from '../base/installation.js';
import { hasChangedInputs } from './added-apis.js';
import { buildState, chooseRocm, hasVirtualGpu, readStamp, rocmFor } from './stamp.js';

export interface BuildOptions {
  /** The value of --rocm. The build remembers it. */
  rocm?: string;
  /** The virtual GPU is needed. On a machine with a real one, a build has it only from then on. */
  vgpu?: boolean;
  /** Also notice changes to hipx's own sources, as `hipx build` does. This takes some tenths of a second. */
  checkSources?: boolean;
}

export function isUpToDate(build: Build, explicitRocm?: string): boolean {
  const stamp = readStamp(build);
  return stamp !== undefined && stamp.state === buildState(build, chooseRocm(explicitRocm, stamp).rocm);
}

function lacksVirtualGpu(build: Build): boolean {
  return !hasVirtualGpu(build) && rocmFor(build).platform === 'amd';
}

let isChecked = false;

/** Generates and compiles if there is no build for this ROCm yet, with progress on stderr. */
export async function ensureBuilt(options: BuildOptions = {}): Promise<Build> {
  const current = currentBuild();
  const mustBuild = (build: Build): boolean =>
    options.checkSources === true || (options.vgpu === true && lacksVirtualGpu(build));
  // A verb checks before it registers hooks, and `runProgram` asks again.
  if (!mustBuild(current) && (isChecked || isUpToDate(current, options.rocm))) {
    if (!isChecked && hasChangedInputs(current) && isWritable(current.dir))
      await (await import('./builder.js')).updateAddedLibraries(current);
    isChecked = true;
    return current;
  }

  const { updateBuild } = await import('./builder.js');
  const build = writableBuild();
  await updateBuild(build, {
    rocm: options.rocm,
    vgpu: options.vgpu,
    // Of several processes that start at once, the first builds for all.
    unless: () => !mustBuild(build) && isUpToDate(build, options.rocm),
  });
  return build;
}
