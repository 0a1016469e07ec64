import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { INSTALLED, releaseBuild, releaseUnderTest } from './scripts/lib/releases.js';
import { FailureReporter, SkipReporter } from './test/support/reporters.js';

const release = releaseUnderTest();
const failuresPath = process.env.HIPX_TEST_FAILURES;

/** Each of its cases installs and builds the package, so only `npm run test:install` runs it. */
const installProject = {
  extends: true as const,
  test: { name: 'install', include: ['test/install/*.test.ts'] },
};

/** It needs gigabytes of other people's software, so only `npm run test:real` runs it. */
const realProject = {
  extends: true as const,
  test: {
    name: 'real',
    include: ['test/real/*.test.ts'],
    tags: [{ name: 'short', description: 'The cases that .ci/run takes' }],
    testTimeout: 1_800_000,
  },
};

export default defineConfig({
  // Not in node_modules, which checkouts may share.
  cacheDir: 'build/vitest',
  test: {
    globalSetup: 'test/support/global-setup.ts',
    reporters: ['default', new SkipReporter(), ...(failuresPath ? [new FailureReporter(failuresPath)] : [])],
    // vitest would keep one core for itself, though its main process only waits.
    maxWorkers: availableParallelism(),
    // Generous, since a case may compile first on a busy machine. Each process has a limit of its own.
    testTimeout: 180_000,
    hookTimeout: 300_000,
    projects: [
      // After the others, since some run npm scripts, which lock the build for a moment.
      {
        extends: true,
        test: { name: 'unit', include: ['test/unit/**/*.test.ts'], sequence: { groupOrder: 1 } },
      },
      ...(process.env.HIPX_TEST_INSTALL ? [installProject] : []),
      ...(process.env.HIPX_TEST_REAL ? [realProject] : []),
      {
        extends: true,
        test: {
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
          env: release === INSTALLED ? {} : { HIPX_BUILD_DIR: releaseBuild(release).dir },
        },
      },
    ],
  },
});
