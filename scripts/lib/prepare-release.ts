// Gets a release ready for tests and benchmarks.
import { ensureBuilt } from '../../setup/build.js';
import { updateBuild } from '../../setup/builder.js';
import { fetchRelease, INSTALLED, releaseBuild } from './releases.js';

export async function prepareRelease(name: string): Promise<void> {
  const rocm = name === INSTALLED ? undefined : await fetchRelease(name);
  const installed = await ensureBuilt({ checkSources: true });
  if (rocm) await updateBuild(releaseBuild(name), { rocm: rocm.root, shareWith: installed });
}
