import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { whenChanged } from '../../../sdk/ts/setup/build-step.js';
import { isUpToDate } from '../../../sdk/ts/setup/build.js';
import { digestOfFolders } from '../../../sdk/ts/setup/digest.js';
import {
  type Build,
  buildIn,
  currentBuild,
  packageBuild,
  packageVersion,
  stampPath,
} from '../../../sdk/ts/base/installation.js';
import { buildState, chooseRocm, type Stamp } from '../../../sdk/ts/setup/stamp.js';
import { scratchDir } from '../../support/scratch.js';
import { rocmTree, versionHeader } from './rocm-tree.js';

vi.mock('../../../sdk/ts/base/installation.js', { spy: true });

function finishedBuild(explicitRocm?: string): Build {
  const build = buildIn(scratchDir({ 'generated/ts/api.js': '', 'prefix/lib/libhipx_sdk.so': '' }));
  const { rocm, pinned } = chooseRocm(explicitRocm);
  writeFileSync(stampPath(build), JSON.stringify({ state: buildState(build, rocm), pinned } satisfies Stamp));
  return build;
}

let rocm: string;
beforeEach(() => {
  rocm = rocmTree('6.2.0');
  vi.stubEnv('ROCM_PATH', rocm);
});
afterEach(() => {
  vi.unstubAllEnvs();
});

describe('a finished build', () => {
  it.each<[string, (build: Build) => void]>([
    [
      'ROCm is upgraded',
      () => writeFileSync(join(rocm, 'include/hip/hip_version.h'), versionHeader('6.2.1')),
    ],
    ['hipx is upgraded', () => vi.mocked(packageVersion).mockReturnValueOnce('99.0.0')],
    ['a header changes', () => writeFileSync(join(rocm, 'include/hip/hip_runtime_api.h'), 'int hipNew();')],
    ['ROCM_PATH names another', () => vi.stubEnv('ROCM_PATH', rocmTree('6.2.0'))],
    ['generated/ is overwritten', (build) => writeFileSync(join(build.generatedDir, 'ts/api.js'), 'other')],
    ['its prefix is removed', (build) => rmSync(build.prefix, { recursive: true })],
    ['its stamp is damaged', (build) => writeFileSync(stampPath(build), '{"sta')],
  ])('is up to date until %s', (_, change) => {
    const build = finishedBuild();
    expect(isUpToDate(build)).toBe(true);
    change(build);
    expect(isUpToDate(build)).toBe(false);
  });

  it('keeps to the ROCm that --rocm named, until --rocm or ROCM_PATH names another', () => {
    const build = finishedBuild(rocmTree('7.0.0'));
    expect(isUpToDate(build)).toBe(true);
    expect(isUpToDate(build, rocm)).toBe(false);
    vi.stubEnv('ROCM_PATH', rocmTree('6.4.0'));
    expect(isUpToDate(build)).toBe(false);
  });

  it('is where HIPX_BUILD_DIR says', () => {
    vi.stubEnv('HIPX_BUILD_DIR', '/a build');
    expect(currentBuild()).toMatchObject({ generatedDir: '/a build/generated', prefix: '/a build/prefix' });
    vi.stubEnv('HIPX_BUILD_DIR', packageBuild.dir);
    expect(currentBuild()).toEqual(packageBuild);
  });
});

describe('a step of the build', () => {
  it('runs again when its input has changed or it last failed, and not otherwise', async () => {
    const record = join(scratchDir(), 'record');
    const ran: string[] = [];
    const step = (input: string, fails = false): Promise<void> =>
      whenChanged(
        record,
        () => input,
        () => {
          ran.push(input);
          return fails ? Promise.reject(new Error('failed')) : Promise.resolve();
        },
      );
    await step('a');
    await step('a');
    await expect(step('b', true)).rejects.toThrow('failed');
    await step('a');
    expect(ran).toEqual(['a', 'b', 'a']);
  });

  it('tells folders apart by the names and contents of their files alone', () => {
    const of = (files: Record<string, string>): string => digestOfFolders([scratchDir(files)]);
    expect(of({ 'x/a': '1' })).toBe(of({ 'x/a': '1' }));
    const others = [of({ 'x/a': '2' }), of({ 'x/b': '1' }), of({ 'x/a1': '' }), of({ 'x/a': '1', b: '' })];
    expect(others).not.toContain(of({ 'x/a': '1' }));
  });
});
