// A copy of a finished build, for a test that changes it.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type Build, buildIn, stampPath } from '../../sdk/ts/base/installation.js';
import { writeApiIndex } from '../../sdk/ts/setup/api-index.js';
import { buildState, type Stamp } from '../../sdk/ts/setup/stamp.js';
import { release, type Release } from './release.js';
import { scratchDir } from './scratch.js';

/** Name it in HIPX_BUILD_DIR. It keeps to the ROCm of `of`, so nothing is compiled. */
export function copyOfBuild(of: Release = release, build: Build = buildIn(scratchDir())): Build {
  for (const folder of [build.generatedDir, build.prefix]) rmSync(folder, { recursive: true, force: true });
  const options = { recursive: true, preserveTimestamps: true };
  cpSync(of.build.generatedDir, build.generatedDir, options);
  cpSync(of.build.prefix, build.prefix, options);
  writeApiIndex(build);
  const stamp = JSON.parse(readFileSync(stampPath(of.build), 'utf8')) as Stamp;
  const pinned = { root: of.root, rocmPath: process.env.ROCM_PATH ?? '' };
  writeFileSync(stampPath(build), JSON.stringify({ ...stamp, state: buildState(build, of), pinned }));
  return build;
}
