// Where builds for several releases exist, each process gets the one that fits its HIP.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { INSTALLED, releaseUnderTest } from '../../../scripts/lib/releases.js';
import { openTrace } from '../../../sdk/ts/core.js';
import { keepCopy, settleKeptBuilds } from '../../../sdk/ts/setup/kept-builds.js';
import {
  compile,
  compileText,
  copyOfBuild,
  findRelease,
  hipx,
  hipxOnGpu,
  release,
  type Release,
  run,
  runsOnInstalledRelease,
  scratchDir,
  scratchFile,
  succeeded,
} from '../../support/index.js';

const PROGRAM = `#include <hip/hip_runtime_api.h>
  #include <cstdio>
  int main() {
    void* memory = nullptr;
    hipDeviceProp_t properties;
    if (hipMalloc(&memory, 100) != hipSuccess || hipGetDeviceProperties(&properties, 0) != hipSuccess) return 1;
    printf("%d.%d %d %d\\n", HIP_VERSION_MAJOR, HIP_VERSION_MINOR, properties.multiProcessorCount, hipMemoryTypeDevice);
  }`;

// The struct's layout and the enum's numbers both differ between HIP 5 and later ones.
const TOOL = `import { hip, hipMemoryType, onExit } from 'hipx';
  onExit('hipGetDeviceProperties', ({ prop }) => {
    const version = { value: 0 };
    hip.hipRuntimeGetVersion(version);
    prop.value.multiProcessorCount = 1000 * Math.floor(version.value / 1e7) + hipMemoryType.hipMemoryTypeDevice;
  });`;

describe.skipIf(releaseUnderTest() === INSTALLED)('with this release kept beside the installed one', () => {
  const installed = findRelease(INSTALLED);
  let env: NodeJS.ProcessEnv;
  let library: string;
  const programOf = (of: Release): Promise<string> =>
    compileText('properties.cpp', PROGRAM, { link: ['hip'], release: of });
  const both = async (): Promise<string[]> => [
    'sh',
    '-c',
    `${await programOf(release)} && ${await programOf(installed)}`,
  ];

  function expectHooked(stdout: string, releases: readonly Release[]): void {
    const lines = stdout
      .trim()
      .split('\n')
      .map((line) => line.split(' '));
    expect(lines.map(([name, count, type]) => [name, Number(count) - Number(type)])).toEqual(
      releases.map(({ name, version }) => [name, 1000 * version.major]),
    );
  }

  beforeAll(() => {
    const home = copyOfBuild(release);
    keepCopy(home);
    copyOfBuild(installed, home);
    settleKeptBuilds(home, () => false);
    env = { HIPX_BUILD_DIR: home.dir };
    library = join(home.prefix, 'lib/libhipx_sdk.so');
  });

  it('one TypeScript tool serves processes of both', async (context) => {
    runsOnInstalledRelease(context);
    const { stdout, stderr } = succeeded(
      await hipxOnGpu(['run', scratchFile('tool.ts', TOOL)], await both(), { env }),
    );
    expectHooked(stdout, [release, installed]);
    expect(stderr).toBe('');
  });

  it('a tool needs no launcher', async () => {
    const preloaded = {
      HIPX_BUILD_DIR: undefined,
      LD_PRELOAD: library,
      HIPX_TOOLS: scratchFile('tool.ts', TOOL),
    };
    expectHooked(succeeded(await run(await programOf(release), [], { env: preloaded, vgpu: 1 })).stdout, [
      release,
    ]);
  });

  it('one trace holds both, and is complete', async (context) => {
    runsOnInstalledRelease(context);
    const folder = scratchDir();
    succeeded(await hipxOnGpu(['trace', '-o', folder], await both(), { env }));
    const trace = openTrace(folder);
    const sizes = [...trace.calls()].flatMap(({ name, args, process }) =>
      name === 'hipMalloc' ? `${process.hipVersion.replace(/\.\d+$/, '')} ${String(args.size)}` : [],
    );
    expect([sizes, trace.problems]).toEqual([[`${release.name} 100`, `${installed.name} 100`], []]);
  });

  it('a HIP that is opened late, under a name with no version, gets its build, and so does a C++ tool', async () => {
    const HIP = join(scratchDir(), 'libamdhip64.so');
    copyFileSync(join(release.libDir, `libamdhip64.so.${release.version.major}`), HIP);
    const source = `#include <hipx/hipx.hpp>
      #include <cstdio>
      auto hook = hipx::onEnter<hipx::api::hipMalloc>([](auto&) { fputs("hooked\\n", stderr); });`;
    const tool = await compileText('tool.cpp', source, {
      kind: 'library',
      link: ['hipx'],
      release: installed,
    });
    const program = await compile('session/loading.c');
    const { stderr } = succeeded(
      await hipxOnGpu(['run', tool], [program, 'by-symbol'], { env: { ...env, HIP } }),
    );
    expect(stderr).toBe('hooked\n');
  });

  it('the doctor finds nothing wrong', async () => {
    const { stdout } = succeeded(await hipx(['doctor', '--vgpu', '--', await programOf(release)], { env }));
    expect(stdout).not.toMatch(/hipx is for HIP|not hooked/);
  });
});
