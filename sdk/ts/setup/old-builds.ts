// Prunes the builds that read-only installs have made in the user's cache.
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { KEEP_UNUSED_MS } from '../base/cache.js';
import { buildIn, cachedBuildDir, stampPath, userCacheDir } from '../base/installation.js';

function buildsUnder(dir: string): string[] {
  if (existsSync(stampPath(buildIn(dir)))) return [dir];
  return readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => buildsUnder(join(dir, name)));
}

/** Those whose package is gone or replaced. A recent one stays, as another host may share this home. */
export function removeOldBuilds(): void {
  try {
    const builds = join(userCacheDir(), 'builds');
    for (const dir of buildsUnder(builds)) {
      const isOld = Date.now() - statSync(stampPath(buildIn(dir))).mtimeMs > KEEP_UNUSED_MS;
      if (isOld && dir !== cachedBuildDir(dirname(dir).slice(builds.length)))
        rmSync(dir, { recursive: true });
    }
  } catch {
    // There are none, or they only take up room.
  }
}
