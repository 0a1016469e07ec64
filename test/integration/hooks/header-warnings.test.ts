// A tool may be compiled with any warnings as errors, so the SDK's headers must cause none.
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import { programsDir, release, run, scratchFile, succeeded } from '../../support/index.js';

const STRICT = ['-Wall', '-Wextra', '-Werror', '-fsyntax-only'];

/** Some warnings come only when a template is used. Between them, these use every header's. */
const TOOLS = ['hooks/tool.cpp', 'gpu/events/tool.cpp', 'gpu/code/tool.cpp', 'released/tool.cpp'];

async function warningsOf(compiler: string, args: readonly string[]): Promise<unknown> {
  const env = { PKG_CONFIG_PATH: join(release.build.prefix, 'lib/pkgconfig') };
  const flags = succeeded(await run('pkg-config', ['--cflags', 'hipx'], { env })).stdout.trim();
  // pkg-config quotes its output for a shell.
  const { status, stderr } = await run('sh', ['-c', `"$@" ${flags}`, 'sh', compiler, ...STRICT, ...args]);
  return { status, stderr };
}

describe.for([
  ['gcc', 'g++'],
  ['clang-19', 'clang++-19'],
] as const)('with %s', ([c, cpp]) => {
  const none = { status: 0, stderr: '' };

  it('the C headers cause no warning', async () => {
    expect(await warningsOf(c, ['-std=c11', scratchFile('tool.c', '#include <hipx/abi.h>\n')])).toEqual(none);
  });

  it.for(TOOLS)('the C++ headers cause no warning in %s', async (tool) => {
    expect(await warningsOf(cpp, ['-std=c++17', join(programsDir, tool)])).toEqual(none);
  });
});
