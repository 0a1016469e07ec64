import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { findPhysicalGpu, gfxName } from '../../../sdk/ts/setup/gpu.js';
import { findRocm } from '../../../sdk/ts/setup/rocm.js';
import { scratchDir } from '../../support/scratch.js';
import { rocmTree, versionHeader } from './rocm-tree.js';

afterEach(() => {
  vi.unstubAllEnvs();
});

describe('finding ROCm', () => {
  it('knows an installation of chipStar by its headers', () => {
    const root = rocmTree('6.0.0', { 'include/chipStarConfig.hh': '', 'lib64/libCHIP.so': '' });
    expect(findRocm(root)).toMatchObject({ platform: 'chipstar', libDir: join(root, 'lib64') });
  });

  it.each(['lib', 'lib64', 'lib/x86_64-linux-gnu'])('reads a tree whose libraries are in %s', (lib) => {
    const root = rocmTree('6.2.41134', { [`${lib}/libamdhip64.so`]: '' });
    expect(findRocm(root)).toEqual({
      root,
      platform: 'amd',
      includeDir: join(root, 'include'),
      libDir: join(root, lib),
      version: { major: 6, minor: 2, patch: 41134 },
    });
  });

  it('looks into the usr/ of unpacked packages', () => {
    const dir = scratchDir({ 'usr/include/hip/hip_version.h': versionHeader('7.2.0') });
    expect(findRocm(dir).root).toBe(join(dir, 'usr'));
  });

  it('prefers --rocm to ROCM_PATH, and that to the usual places', () => {
    vi.stubEnv('ROCM_PATH', rocmTree('8.0.0'));
    expect(findRocm(rocmTree('9.0.0')).version.major).toBe(9);
    expect(findRocm().version.major).toBe(8);
  });

  it('refuses a named folder that holds none, and does not take another', () => {
    const empty = scratchDir();
    expect(() => findRocm(empty)).toThrow(`--rocm names ${empty}, which holds no ROCm`);
    vi.stubEnv('ROCM_PATH', empty);
    expect(() => findRocm()).toThrow(`ROCM_PATH names ${empty}`);
  });

  it('says what a damaged version header lacks', () => {
    const root = scratchDir({ 'include/hip/hip_version.h': '#define HIP_VERSION_MAJOR 6\n' });
    expect(() => findRocm(root)).toThrow('does not define HIP_VERSION_MINOR');
  });
});

describe('finding a physical GPU', () => {
  it.each([
    [90010, 'gfx90a'],
    [90402, 'gfx942'],
    [100300, 'gfx1030'],
    [110501, 'gfx1151'],
  ])('calls target version %i %s', (version, name) => {
    expect(gfxName(version)).toBe(name);
  });

  it('takes the first node that is a GPU, and tells whether the driver can be opened', () => {
    const dir = scratchDir({
      kfd: '',
      'nodes/0/properties': 'cpu_cores_count 8\ngfx_target_version 0\n',
      'nodes/1/name': 'hidden by a cgroup',
      'nodes/2/properties': 'simd_count 416\ngfx_target_version 90010\n',
      'nodes/10/properties': 'gfx_target_version 110000\n',
    });
    const nodes = join(dir, 'nodes');
    expect(findPhysicalGpu({ nodes, device: join(dir, 'kfd') })).toEqual({ gfx: 'gfx90a', accessible: true });
    expect(findPhysicalGpu({ nodes, device: join(dir, 'absent') })?.accessible).toBe(false);
  });

  it('finds none without the driver, or with only a CPU', () => {
    const dir = scratchDir({ 'nodes/0/properties': 'gfx_target_version 0\n' });
    expect(findPhysicalGpu({ nodes: join(dir, 'nodes'), device: dir })).toBeUndefined();
    expect(findPhysicalGpu({ nodes: join(dir, 'absent'), device: dir })).toBeUndefined();
  });
});
