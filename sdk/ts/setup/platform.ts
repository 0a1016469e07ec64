// What chipStar cannot do is refused before a program starts, unless there is a build for AMD's HIP too.
import { HipxError } from '../base/error.js';
import type { Build } from '../base/installation.js';
import { allBuilds, runtimeOf } from './kept-builds.js';
import { type Platform, PLATFORMS } from './rocm.js';

/** Of a library, by its soname or its file's name. */
export function platformOfLibrary(name: string): Platform {
  return name.startsWith(PLATFORMS.chipstar.soname) ? 'chipstar' : 'amd';
}

export function platformOfBuild(build: Build): Platform {
  return platformOfLibrary(runtimeOf(build)?.soname ?? '');
}

/** The first of `builds` that is for AMD's HIP. `feature` starts the sentence if none is. */
export function buildWithHsa(feature: string, builds = allBuilds()): Build {
  const build = builds.find((each) => platformOfBuild(each) === 'amd');
  if (build) return build;
  throw new HipxError(`${feature} needs AMD's HSA runtime, and this hipx is built for chipStar`);
}
