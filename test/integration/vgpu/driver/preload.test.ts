import { beforeEach, describe, expect, it } from 'vitest';
import {
  compile,
  hipxOnGpu,
  needsInstalledRelease,
  needsVirtualGpu,
  run,
  scratchDir,
  succeeded,
  symbolsOf,
  vgpuLibrary,
} from '../../../support/index.js';

beforeEach((context) => needsVirtualGpu(context));

describe('the virtual GPU, preloaded into any program', () => {
  it('exports only what it stands in for, and names of its own', async () => {
    const others = (await symbolsOf(vgpuLibrary, '-D')).filter(
      (name) => !/^(drm[A-Z]|amdgpu_|vgpu_)/.test(name),
    );
    expect(others.sort()).toEqual([
      'closedir',
      'fopen',
      'fopen64',
      'ioctl',
      'open',
      'open64',
      'opendir',
      'readdir',
      'readdir64',
      'readlink',
      'stat',
      'stat64',
    ]);
  });

  it('brings no libstdc++ and no part of ROCm', async () => {
    const { stdout } = succeeded(await run('readelf', ['--dynamic', vgpuLibrary]));
    expect(stdout).toContain('[libc.so.6]');
    expect(stdout).not.toMatch(/NEEDED.*(stdc\+\+|hsa|comgr|drm)/);
  });

  it('starts no thread, opens nothing and reads no setting until the GPU is opened', async () => {
    const script =
      'ls /proc/$$/task | wc -l; ls -l /proc/$$/fd | grep -c vgpu; echo *; echo x > made; stat -c %a made';
    const result = await run('sh', ['-c', `umask 027; ${script}`], {
      vgpu: 1,
      cwd: scratchDir({ a: '', b: '' }),
      env: { HIPX_VGPU_VRAM_MB: 'plenty' },
    });
    expect(result).toMatchObject({ status: 0, stdout: '1\n0\na b\n640\n', stderr: '' });
  });

  it('is found by a library that was opened with RTLD_DEEPBIND, bare and traced', async () => {
    const library = await compile('vgpu/driver/deep_bound.hip', { kind: 'library' });
    const program = await compile('vgpu/driver/open_deeply.c', { libraries: ['dl'] });
    expect(await run(program, [library], { vgpu: 1 })).toMatchObject({ status: 0, stdout: '42\n' });
    expect(await hipxOnGpu(['trace'], [program, library])).toMatchObject({ status: 0, stdout: '42\n' });
  });

  it("is listed by rocm-smi's library", async (context) => {
    needsInstalledRelease(context, 'that library is installed for one release');
    const program = await compile('vgpu/driver/smi_devices.cpp', { libraries: ['rocm_smi64'] });
    const { stdout } = succeeded(
      await run(program, [], { vgpu: 2, env: { HIPX_VGPU_GFX: 'gfx942', HIPX_VGPU_VRAM_MB: '512' } }),
    );
    expect(stdout).toBe('0x74a1 on bus 3, 512 MiB, 1700 MHz\n0x74a1 on bus 4, 512 MiB, 1700 MHz\n');
  });

  it.for([
    ['HIPX_VGPU_VRAM_MB=4G', "HIPX_VGPU_VRAM_MB must be a number from 256 to 262144, not '4G'"],
    ['ulimit -f 1000;', 'the limit on file size (ulimit -f) forbids'],
  ] as const)('refuses to open after %s, and says why', async ([prefix, reason]) => {
    const result = await run('sh', ['-c', `${prefix} head -c 0 /dev/kfd`], { vgpu: 1 });
    expect(result.stderr).toContain(reason);
    expect(result.status).toBe(1);
  });
});
