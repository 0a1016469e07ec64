import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { describe, expect, it } from 'vitest';

import { compileText, hipx, hipxOnGpu, release, scratchDir } from '../../support/index.js';
import { hipLibrary, hsaOnlyProgram, loadingProgram, wheel } from './programs.js';

const { major, minor } = release.version;

/** A library that passes for another release's HIP, which is all that hipx needs to refuse it. */
async function foreignHip(folder: string): Promise<string> {
  const source = 'void hipMalloc(void) {} void hipGetErrorName(void) {} void hipBrandNew(void) {}';
  const library = await compileText('other.c', source, {
    kind: 'library',
    linkFlags: ['-Wl,-soname,libamdhip64.so.99'],
  });
  const path = join(folder, 'lib/libamdhip64.so');
  mkdirSync(dirname(path));
  symlinkSync(library, path);
  return path;
}

describe('with a build', () => {
  it('names ROCm, the GPU and the build, and knows every function of its own runtimes', async () => {
    const { status, stdout } = await hipx(['doctor']);
    expect(stdout).toMatch(
      new RegExp(`^ROCm +HIP ${major}\\.${minor}\\.\\d+ in ${release.root}\nGPU +\\S`, 'm'),
    );
    expect(stdout).toContain(`for HIP ${major}.${minor}, in ${release.build.dir}`);
    expect(stdout).toMatch(
      /^HIP .*\n +the build knows \d{3} of its functions[^]*^HSA .*\n +the build knows \d{3}/m,
    );
    expect(stdout).not.toContain('never hooked');
    expect([status, stdout.split('\n').at(-2)]).toEqual([0, 'No problems found.']);
  });

  it('names the copy that a program really loads, its version, and how each runtime was reached', async () => {
    const { hip } = await wheel();
    const { status, stdout } = await hipxOnGpu(['doctor'], [await loadingProgram(), 'by-symbol'], {
      env: { HIP: hip },
    });
    expect(stdout).toContain(`${hip}, HIP ${major}.${minor}\n         reached through its exports`);
    expect(stdout).toMatch(/^HSA .*\n +reached through its exports.*\n +its table was found/m);
    expect([status, stdout.split('\n').at(-2)]).toEqual([0, 'No problems found.']);
  });

  it('names only HSA for a plain HSA program', async () => {
    const { stdout } = await hipxOnGpu(['doctor'], [await hsaOnlyProgram(), '1']);
    expect(stdout.match(/^H[A-Z]+/gm)).toEqual(['HSA']);
  });

  it('names the functions that differ, and the headers that a bundled HIP needs', async () => {
    const hip = await foreignHip(scratchDir({ 'version.py': "hip: Optional[str] = '99.3.1-abc'\n" }));
    const { stdout } = await hipx(['doctor', '--', await loadingProgram(), 'each', hip]);
    expect(stdout).toMatch(
      /but not in this runtime \(\d{3}\):[^]* hipFree\s[^]*never hooked \(1\):\s+hipBrandNew\n/,
    );
    expect(stdout).toContain(`this is HIP 99.3 and hipx is for HIP ${major}.${minor}, so nothing is hooked`);
    expect(stdout).toContain('get include/hip and include/hsa of ROCm 99.3');
  });

  it('gives the command if those headers lie beside it', async () => {
    const parts = ['MAJOR 99', 'MINOR 3', 'PATCH 1'].map((part) => `#define HIP_VERSION_${part}\n`);
    const root = scratchDir({ 'include/hip/hip_version.h': parts.join('') });
    const { stdout } = await hipx(['doctor', '--', await loadingProgram(), 'each', await foreignHip(root)]);
    expect(stdout).toContain(`remedy: run \`hipx build --rocm ${root}\``);
  });

  it('names a second copy', async () => {
    const { hip } = await wheel();
    const { stdout } = await hipx(['doctor', '--', await loadingProgram(), 'each', hipLibrary, hip]);
    expect(stdout).toMatch(new RegExp(`${hip}.*\n +not hooked\n +problem: this is a second copy`));
  });

  it("says why nothing attached, and ends with the program's status", async () => {
    const script = await hipx(['doctor', '--', 'sh', '-c', 'exit 3']);
    expect(script.status).toBe(3);
    expect(script.stdout).toMatch(
      /sh ended with status 3\n +problem: it loaded neither HIP nor HSA.*\n +remedy: /,
    );
    const flags = { release: { ...release, loader: undefined, root: '/usr' }, linkFlags: ['-static'] };
    const linkedStatically = await compileText('static.c', 'int main(void) { return 0; }', flags);
    expect((await hipx(['doctor', '--', linkedStatically])).stdout).toContain('it is linked statically');
  });
});

describe('with no build', () => {
  it('says how to make one, and makes none itself', async () => {
    const dir = join(scratchDir(), 'build');
    const { status, stdout } = await hipx(['doctor'], {
      env: { HIPX_BUILD_DIR: dir, ROCM_PATH: release.root },
    });
    expect(stdout).toContain(`none in ${dir}\n         \`hipx build\` makes one`);
    expect([status, existsSync(dir)]).toEqual([0, false]);
  });

  it('and no ROCm or compiler, says what to install', async () => {
    const bin = scratchDir();
    symlinkSync(process.execPath, join(bin, 'node'));
    const env = { HIPX_BUILD_DIR: scratchDir(), ROCM_PATH: scratchDir(), PATH: bin };
    const { status, stdout, stderr } = await hipx(['doctor'], { env });
    expect(stdout).toMatch(/^ROCm +none\n +problem: ROCM_PATH names .*\n +remedy: install ROCm/m);
    expect(stdout).toMatch(/problem: cannot build without g\+\+, cmake[^]*problem: clang was not found/);
    expect([status, stderr]).toEqual([1, '']);
  });

  it('and no ROCm, still finds the HIP that a program opens, and the headers that it needs', async () => {
    const { hip } = await wheel();
    const env = { HIPX_BUILD_DIR: scratchDir(), ROCM_PATH: scratchDir() };
    const { status, stdout } = await hipx(['doctor', '--', await loadingProgram(), 'each', hip], { env });
    expect(stdout).toContain(`${hip}, HIP ${major}\n`);
    expect(stdout).toContain(`get include/hip and include/hsa of ROCm ${major} `);
    expect(status).toBe(0);
  });
});
