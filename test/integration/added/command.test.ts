// `hipx api`: what it says, what it refuses, and what it leaves of the build.
import { statSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { digestOfFolders } from '../../../sdk/ts/setup/digest.js';
import { compile, compileText, release, scratchFile, succeeded } from '../../support/index.js';
import { typeErrors } from '../../support/type-check.js';
import { compileAbacus, header, OwnHipx } from './abacus.js';

it('adds a library without compiling hipx, names what it left out, and removes it without a trace', async () => {
  const own = new OwnHipx();
  const { generatedDir, prefix } = own.build;
  const before = digestOfFolders([generatedDir, prefix]);
  const sdkTime = (): number => statSync(join(prefix, 'lib/libhipx_sdk.so')).mtimeMs;
  const builtAt = sdkTime();

  const { stderr } = succeeded(await own.addAbacus());
  const { stdout } = await own.succeeds('api', 'list');
  expect(stdout.split('\n')).toEqual([
    `abacus: 14 functions of ${await compileAbacus()}`,
    '  left out, as the number of arguments is variable: abacus_format',
    '  left out, as the type long double cannot be described: abacus_precise',
    '  left out, as the calling convention is not the usual one: abacus_windows',
    expect.stringMatching(/left out, as a struct by value is over 32 bytes .*: abacus_blank$/),
    '  left out, as the headers do not declare them: abacus_undeclared',
    '  left out, as the headers describe only the newest version: abacus_version@ABACUS_1',
    '',
  ]);
  expect(stderr).toMatch(/abacus_format[^]*--failed will show each abacus_status that is not 0/);
  expect(sdkTime()).toBe(builtAt);
  expect((await own.succeeds('list', 'abacus_d*')).stdout).toBe('abacus_divide\nabacus_doubler\n');

  await own.succeeds('api', 'remove', 'abacus');
  expect(digestOfFolders([generatedDir, prefix])).toBe(before);
  expect(await own.run('api', 'remove', 'abacus')).toMatchObject({
    status: 125,
    stderr: 'hipx: "abacus" has not been added\n',
  });
});

describe('a mistake gets its own message, and leaves the build as it was', () => {
  const own = new OwnHipx();
  let library: string;
  beforeAll(async () => {
    library = await compileAbacus();
    succeeded(await own.addAbacus());
  });
  const abacus = (name = 'abacus'): string[] => [name, '--header', header, '--library', library];
  const withNotes = (text: string): string[] => [...abacus(), '--notes', scratchFile('notes.toml', text)];
  async function another(name: string, source: string): Promise<string[]> {
    const file = await compileText('other.c', `${source} { return 0; }`, { kind: 'library' });
    return [name, '--header', scratchFile('other.h', `${source};`), '--library', file];
  }

  it.for<[string, () => string[] | Promise<string[]>, RegExp]>([
    ['no header', () => ['rocblass'], /needs --header FILE; did you mean rocblas\?/],
    ['a missing header', () => ['x', '--header', 'no/such.h'], /the header no\/such\.h was not found/],
    ['a missing library', () => ['nosuch', '--header', header], /the library libnosuch\.so was not found/],
    [
      'a static library',
      async () => ['x', '--header', header, '--library', await compile('added/abacus.c', { kind: 'object' })],
      /is no shared library/,
    ],
    [
      'a header that does not parse',
      () => ['x', '--header', scratchFile('bad.h', '\nint broken(;'), '--library', library],
      /does not parse as C: .*bad\.h:2:\d+: error/,
    ],
    [
      "another library's header",
      () => ['x', '--header', scratchFile('x.h', 'int x(void);'), '--library', library],
      /exports no C function of .*x\.h/,
    ],
    ['libc', () => ['c', '--header', 'stdio.h', '--library', 'libc.so.6'], /hipx itself runs on it/],
    ['a name with a path in it', () => abacus('../x'), /"\.\.\/x" cannot name a library/],
    ["the name of hipx's library", () => abacus('hip'), /the name hip clashes/],
    ['the name of a group', () => abacus('launch'), /the name launch clashes/],
    ['the name of an export', () => abacus('observe'), /the name observe clashes/],
    [
      'the name of another added library',
      () => another('abacus', 'int other(void)'),
      /already that of .*libabacus/,
    ],
    ["another added library's function", () => abacus('again'), /abacus_\w+ clashes .* by abacus/],
    ["HIP's function", () => another('x', 'int hipInit(int flags)'), /hipInit clashes .* by hipx itself/],
    ['notes that are not TOML', () => withNotes('\nhost = ['), /notes\.toml:2: this is not TOML/],
    [
      'a misspelt key',
      () => withNotes('devise = []'),
      /notes\.toml:1: unknown key devise; did you mean device\?/,
    ],
    [
      'a misspelt pointer',
      () => withNotes('\nhost = ["quotent"]'),
      /notes\.toml:2: host has quotent, which names no/,
    ],
    [
      'a misspelt result',
      () => withNotes('[[failure]]\nresult = "status"\nexcept = ["FINE"]'),
      /toml:3: .*FINE, which the header does not define\n.*toml:2: .*is status, which none/,
    ],
  ])('%s', async ([, args, message]) => {
    const before = digestOfFolders([own.build.dir]);
    const { status, stderr } = await own.run('api', 'add', ...(await args()));
    expect(stderr).toMatch(message);
    expect([status, digestOfFolders([own.build.dir])]).toEqual([125, before]);
  });
});

describe("a library of ROCm's that has not been added is named with the command that adds it", () => {
  const own = new OwnHipx();
  const script = (source: string): string[] => ['run', scratchFile('tool.ts', source)];
  const cpp = async (): Promise<string[]> => {
    const source = '#include <hipx/hipx.hpp>\nauto hook = hipx::onEnter("ncclAllReduce", [](auto&) {});';
    return ['run', await compileText('tool.cpp', source, { kind: 'library', link: ['hipx'] }), '--vgpu'];
  };

  it.for<[string, () => string[] | Promise<string[]>]>([
    ['rocblas', () => script("import { onEnter } from 'hipx'; onEnter('rocblas_sgemm', () => {});")],
    ['rocfft', () => script("import { rocfft } from 'hipx'; console.log(rocfft);")],
    ['hipblaslt', () => ['trace', '-e', 'hipblasLtMatmul']],
    ['miopen', () => ['trace', '-e', '@miopen']],
    ['rccl', cpp],
  ])('%s', async ([name, args]) => {
    const program = await compileText(
      'call.cpp',
      '#include <hip/hip_runtime_api.h>\nint main() { hipApiName(0); }',
      {
        link: ['hip'],
      },
    );
    expect((await own.run(...(await args()), '--', program)).stderr).toContain(
      `run \`hipx api add ${name}\` first`,
    );
  });
});

it('wraps a library of the system by the names of its header and its file', async () => {
  const own = new OwnHipx();
  await own.succeeds('api', 'add', 'm', '--header', 'math.h');
  const program = await compileText(
    'cosine.c',
    '#include <math.h>\nint main(int count, char** _) { return cos(count - 1) == 1 ? 0 : 1; }',
    { libraries: ['m'], flags: ['-w'] },
  );
  expect((await own.succeeds('trace', '--', program)).stderr).toMatch(/^cos\(\w+=0\) = 1\n$/);
});

it('takes a header that is C and no C++, with names that TypeScript reserves', async () => {
  const own = new OwnHipx();
  const declaration = `typedef struct object* object; typedef struct { _Bool on; } Handle;
    int pick(object this, int new, int rows[restrict][new], Handle class, float _Complex in)`;
  const library = await compileText('pick.c', `${declaration} { return new + class.on + __imag__ in; }`, {
    kind: 'library',
  });
  const program = await compileText(
    'main.c',
    `${declaration}; int main(void) { return pick(0, 1, 0, (Handle){1}, 3i); }`,
    {
      libraries: [library],
    },
  );
  await own.succeeds(
    'api',
    'add',
    'picker',
    '--header',
    scratchFile('pick.h', `${declaration};`),
    '--library',
    library,
  );
  const tool = "import { onEnter } from 'hipx'; onEnter('pick', (args) => { args.new = 10 * args.in[1]!; });";
  expect(typeErrors([tool], own.build)).toEqual([[]]);
  expect((await own.run('run', scratchFile('tool.ts', tool), '--', program)).status).toBe(34);
});

it("wraps hiprtc by its name, whether a program gets HIP's own copy of it or the library", async () => {
  const own = new OwnHipx();
  await own.succeeds('api', 'add', 'hipRTC');
  const source = `#include <dlfcn.h>
    #include <hip/hip_runtime_api.h>
    #include <hip/hiprtc.h>
    int main() {
      int major = 0, minor = 0;
      hipApiName(0);
      for (void* library : {dlopen(nullptr, RTLD_NOW), dlopen("libhiprtc.so", RTLD_NOW)})
        if (void* found = library ? dlsym(library, "hiprtcVersion") : nullptr) ((decltype(&hiprtcVersion))found)(&major, &minor), puts("called");
    }`;
  const program = await compileText('rtc.cpp', `#include <cstdio>\n#include <initializer_list>\n${source}`, {
    link: ['hip'],
    libraries: ['dl'],
  });
  const { stdout, stderr } = await own.succeeds('trace', '-e', '@hiprtc', '--', program);
  const traced = stderr.replace(
    /^hiprtcVersion\(major=\[\d+\], minor=\[\d+\]\) = HIPRTC_SUCCESS$/gm,
    'called',
  );
  expect([stdout, traced]).toEqual([release.name === '6.4' ? 'called\ncalled\n' : 'called\n', stdout]);
});
