import { afterEach, describe, expect, it, vi } from 'vitest';
import { installMissing } from '../../../scripts/lib/apt.js';
import { chooseMirror } from '../../../scripts/lib/debian-suite.js';
import { summarize, testRelease } from '../../../scripts/lib/matrix.js';
import { checkReleaseName, DownloadError, fetchRelease } from '../../../scripts/lib/releases.js';
import { type MissingPackages, missingPackages } from '../../../scripts/lib/requirements.js';
import { HipxError } from '../../../sdk/ts/base/error.js';
import { findRocm } from '../../../sdk/ts/setup/rocm.js';
import { scratchDir } from '../../support/scratch.js';
import { rocmTree } from '../setup/rocm-tree.js';

function captureMessages(): () => string {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  return () => write.mock.calls.map(([text]) => String(text)).join('');
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe('the packages that set-up asks for', () => {
  it("are only the build's for `npm start`, and none of Debian's ROCm beside another", () => {
    vi.stubEnv('PATH', scratchDir());
    const rocm = findRocm(rocmTree('6.2.0', { 'bin/hipcc': '' }));
    expect(missingPackages('build', rocm)).toEqual({ essential: ['g++', 'cmake', 'ninja-build'], extra: [] });
    expect(missingPackages('test', rocm).extra).toEqual(expect.arrayContaining(['gdb', 'clang-19']));
    expect(missingPackages('test', rocm).extra).not.toContain('uftrace');
  });
});

describe('installing packages', () => {
  const lacking = (packages: Set<string>) => (): MissingPackages => ({
    essential: ['cmake'].filter((name) => packages.has(name)),
    extra: ['gdb'].filter((name) => packages.has(name)),
  });

  it('installs what is missing, once', () => {
    const packages = new Set(['cmake', 'gdb']);
    const install = vi.fn((names: readonly string[]) => void names.map((name) => packages.delete(name)));
    installMissing(lacking(packages), install);
    installMissing(lacking(packages), install);
    expect(install.mock.calls).toEqual([[['cmake']], [['gdb']]]);
  });

  it('names all that is missing, and why, when the build cannot go on', () => {
    expect(() => installMissing(lacking(new Set(['cmake', 'gdb'])), () => 'no sudo')).toThrow(
      /no sudo: cmake gdb$/,
    );
  });

  it('names what only some tests need, and goes on', () => {
    const messages = captureMessages();
    installMissing(lacking(new Set(['gdb'])), () => 'no sudo');
    expect(messages()).toContain('no sudo: gdb');
  });
});

describe('the release matrix', () => {
  it("takes Debian's main archive from apt's sources", () => {
    const others = 'http://vendor.example/ nodistro\nhttp://mirror.example/security/ bookworm-security\n';
    expect(chooseMirror(`${others}http://mirror.example/debian/ bookworm\n`)).toBe(
      'http://mirror.example/debian/',
    );
    expect(chooseMirror(others)).toBeUndefined();
  });

  it('refuses an unknown release', () => {
    expect(() => checkReleaseName('6.5')).toThrow('the releases are installed, 5.7, 6.4, 7.2');
  });

  it('skips by name a release that cannot be downloaded', async () => {
    captureMessages();
    vi.stubEnv('XDG_CACHE_HOME', scratchDir());
    vi.stubEnv('HIPX_DEBIAN_MIRROR', `file:${scratchDir()}`);
    const outcome = await testRelease('7.2', () => fetchRelease('7.2').then(() => 0));
    const { text, status } = summarize([outcome]);
    expect(text).toMatch(/^7\.2: skipped \(cannot download HIP 7\.2: /);
    expect(status).toBe(0);
  });

  it('fails if a test or a build does', async () => {
    captureMessages();
    const passed = await testRelease('installed', () => Promise.resolve(0));
    const skipped = await testRelease('5.7', () => Promise.reject(new DownloadError('offline')));
    const failedTest = await testRelease('6.4', () => Promise.resolve(1));
    const failedBuild = await testRelease('7.2', () => Promise.reject(new HipxError('compiling failed')));
    expect(summarize([passed, skipped]).status).toBe(0);
    expect(summarize([passed, failedTest])).toEqual({ text: 'installed: passed\n6.4: failed', status: 1 });
    expect(summarize([failedBuild, skipped]).status).toBe(1);
  });
});
