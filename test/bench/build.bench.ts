// The first build, from nothing and without ccache.
import { join } from 'node:path';
import { hipxCommand, measureUsage, packageRoot, release, type Row, scratchDir } from './harness/index.js';

const timeout = 1_800_000;

export default async function firstBuild(): Promise<Row[]> {
  const generator = [process.execPath, join(packageRoot, 'dist/generate.js')];
  const generate = await measureUsage([...generator, release.includeDir, scratchDir()], { timeout });
  const env = { HIPX_BUILD_DIR: scratchDir(), CCACHE_DISABLE: '1', CMAKE_BUILD_PARALLEL_LEVEL: '2' };
  const build = await measureUsage([hipxCommand, 'build', '--rocm', release.root], { env, timeout });
  return [
    { figure: 'Generate', unit: 's', ours: generate.seconds, aim: { atMost: 10 } },
    { figure: 'First build, 2 jobs', unit: 's', ours: build.seconds, aim: { atMost: 90 } },
    { figure: 'Its largest process', unit: 'MiB', ours: build.peakMiB, aim: { atMost: 2048 } },
  ];
}
