// From a machine that has only Node to a finished build. Quick when there is nothing to do.
import { ensureBuilt } from '../../sdk/ts/setup/build.js';
import { updateBuild } from '../../sdk/ts/setup/builder.js';
import { VIRTUAL_TARGETS } from '../../sdk/ts/setup/gpu.js';
import { type Build, currentBuild } from '../../sdk/ts/base/installation.js';
import { lookForRocm } from '../../sdk/ts/setup/rocm.js';
import { pinnedRocm, readStamp } from '../../sdk/ts/setup/stamp.js';
import { installMissing } from './apt.js';
import { missingPackages, type Purpose } from './requirements.js';
import { fetchDeviceLibraries, fetchRelease, INSTALLED, releaseBuild } from './releases.js';

export async function setUp(purpose: Purpose, explicitRocm?: string): Promise<Build> {
  const named = explicitRocm ?? pinnedRocm(readStamp(currentBuild()))?.root;
  installMissing(() => missingPackages(purpose, lookForRocm(named)));
  return ensureBuilt({ rocm: explicitRocm, checkSources: true, vgpu: purpose !== 'build' });
}

/** Fetches a release of the matrix and builds for it, beside the finished build for the `installed` one. */
export async function setUpRelease(name: string, installed: Build): Promise<void> {
  if (name === INSTALLED) return;
  const rocm = await fetchRelease(name);
  for (const gfx of VIRTUAL_TARGETS) await fetchDeviceLibraries(gfx); // Some tests choose their own GPU.
  await updateBuild(releaseBuild(name), { rocm: rocm.root, shareWith: installed });
}
