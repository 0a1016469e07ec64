import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import {
  compile,
  compileText,
  demoSource,
  hipx,
  programLinkFlags,
  programsDir,
  release,
  run,
  scratchDir,
  sdkLibrary,
  succeeded,
  symbolsOf,
} from '../../support/index.js';
import { linesOf, quietly } from './tools.js';

describe('a program that hooks itself', () => {
  const program = (): Promise<string> =>
    compile('hooks/self_hooking.cpp', { link: ['hipx', 'hip', 'hsa'], optimize: 1 });

  it.each([
    ['stacks replacements beneath its hooks, and takes them out in any order', 'replace'],
    ['removes HIP and HSA hooks while other threads are in them', 'remove'],
    ['lets two running hooks remove each other', 'remove-each-other'],
    ['keeps the state of nested calls apart', 'nested'],
  ])('%s', async (_, name) => {
    expect(quietly(await run(await program(), [name], { vgpu: 1 }))).toEqual(['ok']);
  });

  it('is refused another layout or an unknown name, and told why', async () => {
    const { stderr } = succeeded(await run(await program(), ['mismatch'], { vgpu: 1 }));
    const mismatch: unknown = expect.stringMatching(
      /self_hooking\.cpp:\d+: .*hipRuntimeGetVersion.*compile it again/,
    );
    expect(linesOf(stderr)).toEqual([
      mismatch,
      mismatch,
      expect.stringMatching(/no function matches "hipMaloc"/),
    ]);
  });

  it('is refused a struct whose size is too small, by every function that takes one', async () => {
    const { stderr } = succeeded(await run(await program(), ['short-structs'], { vgpu: 1 }));
    expect(linesOf(stderr)).toEqual(Array(14).fill(expect.stringContaining('must start with its size')));
  });

  it('shares no inline code with a tool from another version of the SDK', async () => {
    const ofSdk = (await symbolsOf(await program())).filter((symbol) => /^_Z[A-Z]*4hipx/.test(symbol));
    expect(ofSdk).not.toEqual([]);
    expect(ofSdk.filter((symbol) => !/^_Z[A-Z]*4hipx(2v1|3api\d+hip\d)/.test(symbol))).toEqual([]);
  });
});

describe('linking alone', () => {
  const tool = join(programsDir, 'hooks/linked_tool.cpp');
  const hipLibrary = join(release.libDir, 'libamdhip64.so');

  async function expectHooked(program: string): Promise<void> {
    expect(quietly(await run(program, [], { vgpu: 1 }))).toEqual([
      'fat binary',
      'scaled: 2 4 6 8 5 6 7 8',
      'allocating 256 MiB: hipErrorOutOfMemory',
    ]);
  }

  it('serves a tool that g++ compiled into the program, after the code that registers kernels', async () => {
    const object = await compile(tool, { kind: 'object', link: ['hipx'] });
    await expectHooked(
      await compile(demoSource, { kind: 'object' }).then((kernels) =>
        compileText('empty.cpp', '', { link: ['hipx', 'hip'], libraries: [kernels, object] }),
      ),
    );
  });

  it('serves a tool that hipcc compiled with the kernels', async () => {
    const source = [demoSource, tool].map((path) => readFileSync(path, 'utf8')).join('\n');
    await expectHooked(await compileText('both.hip', source, { link: ['hipx', 'hip'] }));
  });

  it('serves a library that hipcc compiled, and that the program links', async () => {
    const library = await compileText('tool.hip', readFileSync(tool, 'utf8'), {
      kind: 'library',
      link: ['hipx'],
    });
    const kernels = await compile(demoSource, { kind: 'object' });
    const options = {
      link: ['hip'],
      libraries: [kernels, library],
      linkFlags: ['-Wl,--no-as-needed'],
    } as const;
    await expectHooked(await compileText('empty.cpp', '', options));
  });

  it('works through find_package, though the linker drops what seems unused', async () => {
    const dir = scratchDir({
      'CMakeLists.txt': `
        cmake_minimum_required(VERSION 3.18)
        project(app CXX)
        find_package(hipx REQUIRED)
        add_library(tool SHARED "${tool}")
        target_link_libraries(tool PUBLIC hipx::sdk)
        add_executable(app "${await compile(demoSource, { kind: 'object' })}")
        set_target_properties(app PROPERTIES LINKER_LANGUAGE CXX)
        target_link_libraries(app tool "${hipLibrary}")`,
    });
    const prefix = succeeded(await hipx(['prefix'])).stdout.trim();
    const flags = ['-Wl,--as-needed', ...programLinkFlags()].join(' ');
    const settings = [`-DCMAKE_PREFIX_PATH=${prefix}`, `-DCMAKE_EXE_LINKER_FLAGS=${flags}`];
    succeeded(await run('cmake', ['-S', dir, '-B', dir, ...settings], { timeout: 170_000 }));
    succeeded(await run('cmake', ['--build', dir], { timeout: 170_000 }));
    await expectHooked(join(dir, 'app'));
  });

  it('works through pkg-config, with the library named before what needs it', async () => {
    const env = { PKG_CONFIG_PATH: join(release.build.prefix, 'lib/pkgconfig') };
    const ask = async (what: string): Promise<string[]> =>
      succeeded(await run('pkg-config', [what, 'hipx'], { env }))
        .stdout.trim()
        .split(' ');
    const program = join(scratchDir(), 'app');
    const inputs = [await compile(demoSource, { kind: 'object' }), tool, hipLibrary, ...programLinkFlags()];
    const flags = [...(await ask('--cflags')), '-Wl,--as-needed', ...(await ask('--libs'))];
    succeeded(await run('g++', ['-std=c++17', ...flags, ...inputs, '-o', program], { timeout: 170_000 }));
    await expectHooked(program);
  });
});

it('libhipx_sdk exports its C ABI and no C++', async () => {
  const symbols = await symbolsOf(sdkLibrary, '-D');
  expect(symbols).toContain('hipx_add_hook');
  expect(symbols).not.toContain('hipx_request_counters');
  expect(symbols.filter((symbol) => symbol.startsWith('_Z'))).toEqual([]);
});
