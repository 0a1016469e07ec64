// What tools and traces get of a library that was added from its header.
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import { compileText, hipx, run, scratchDir, scratchFile, succeeded } from '../../support/index.js';
import { typeErrors } from '../../support/type-check.js';
import { callsIn, compileUser, OwnHipx } from './abacus.js';

const own = new OwnHipx();
let program: string;
let bare: string;
beforeAll(async () => {
  program = await compileUser();
  bare = succeeded(await run(program)).stdout;
  succeeded(await own.addAbacus());
});

const TOOL = `import { abacus, ABACUS_BEADS, ABACUS_RODS, abacus_status, abacus_wood, observe, onEnter, onExit } from 'hipx';
  const first = onEnter('abacus_divide', (args) => {
    const quotient = { value: 0 };
    abacus.abacus_divide(ABACUS_RODS * ABACUS_BEADS, abacus_wood.ABACUS_OAK, quotient);
    args.dividend = quotient.value * args.divisor;
    first.remove();
  });
  onEnter('abacus_move', ({ point }) => { point.x = 10; });
  onExit('abacus_move', (_, call) => { call.result.tag += 1; call.result = call.result; });
  onEnter('abacus_total', ({ ledger }) => { ledger.entries[5] = ledger.owners[1]!.initial; });
  onEnter('abacus_version', (_, call) => call.skip(5));
  onExit('abacus_fast*', (_, call) => { call.result += 100; });
  onEnter('abacus_renamed', (args) => { args.value = abacus.abacus_renamed(5); });
  observe('abacus_open', ({ label, made }, { result }) => console.error(label, made.value, abacus_status[result]));`;

describe('a tool', () => {
  it('in TypeScript changes arguments and results, calls the library, and observes', async () => {
    const { stdout, stderr } = await own.succeeds('run', scratchFile('tool.ts', TOOL), '--', program);
    const changed = { 0: '30 1', 1: '10.5 1.5 10', 2: '98.25', 8: '5 41', 9: '108', 13: '7 12' };
    expect(stdout.split('\n')).toEqual(Object.assign(bare.split('\n'), changed));
    expect(stderr).toBe('mine 4096n ABACUS_OK\n');
  });

  it('is checked against the types of the header', () => {
    const wrong =
      "import { onEnter } from 'hipx'; onEnter('abacus_divide', (args) => { args.divisor = 'two'; });";
    expect(typeErrors([TOOL, wrong], own.build)).toEqual([[], [expect.stringMatching(/'string'.*'number'/)]]);
  });

  it('in C++ has typed hooks, replacements and the stack', async () => {
    const source = `#include <hipx/api/abacus.hpp>
      #include <cstdio>
      #include <cstring>
      using namespace hipx;
      static auto first = onEnter<api::abacus_divide>([](auto& args) {
        if (args.dividend != 12) return;
        args.dividend = abacus_fastest(30);
        fprintf(stderr, "%s\\n", callStack().at(0).function);
      });
      static auto second = replace<api::abacus_version>([] { return 6; });`;
    const flags = [`-I${join(own.build.prefix, 'include')}`];
    const tool = await compileText('tool.cpp', source, { kind: 'library', link: ['hipx'], flags });
    const { stdout, stderr } = await own.succeeds('run', tool, '--', program);
    expect(stdout.split('\n')).toEqual(Object.assign(bare.split('\n'), { 0: '20 1', 8: '6 41' }));
    expect(stderr).toBe('main\n');
  });
});

describe('a trace', () => {
  const FAILURE = 'abacus_divide(dividend=1, divisor=0, quotient=ADDRESS) = ABACUS_BY_ZERO';

  it('has each call with its arguments, and follows no pointer that may be unsafe', async () => {
    const { stdout, stderr } = await own.succeeds('trace', '--', program);
    expect(stdout).toBe(bare);
    expect(callsIn(stderr)).toEqual([
      'abacus_divide(dividend=12, divisor=3, quotient=ADDRESS) = ABACUS_OK',
      FAILURE,
      'abacus_open(made=[0x1000], label="mine") = ABACUS_OK',
      'abacus_move(point={x=1, y=2, tag=9}, by=0.5) = {x=1.5, y=1.5, tag=9}',
      'abacus_total(ledger={entries=[0, 0, 0, 0, 0, 5], owners=[{initial=97}, {initial=98}]}) = 5.25',
      'abacus_sum(values=ADDRESS, count=3) = 6',
      'abacus_sum(values=ADDRESS, count=0) = -1',
      'abacus_checksum(text=ADDRESS, length=2) = 117',
      // These two are the callback's. The library's own call of abacus_sum is none of the program's.
      '  abacus_divide(dividend=16, divisor=4, quotient=ADDRESS) = ABACUS_OK',
      '  abacus_divide(dividend=18, divisor=4, quotient=ADDRESS) = ABACUS_ROUNDED',
      'abacus_repeat(times=8, each=ADDRESS) = 8',
      'abacus_doubler() = ADDRESS',
      'abacus_vformat(out=ADDRESS, format="%d %.1f", values=ADDRESS) = 5',
      'abacus_version() = 2',
      'abacus_fastest(value=4) = 8',
      'abacus_is_default(function=ADDRESS) = 1',
      'abacus_unprototyped() = 255',
      'abacus_renamed(value=1) = 2',
    ]);
  });

  it('of a process and its forked child opens with no build, and is filtered and exported', async () => {
    const folder = scratchDir();
    await own.succeeds('trace', '-e', '@abacus', '-o', folder, '--', program, 'fork');
    const env = { HIPX_BUILD_DIR: join(scratchDir(), 'none') };
    const shown = async (...args: string[]): Promise<string[]> =>
      callsIn(succeeded(await hipx(['show', folder, ...args], { env })).stdout);
    expect(await shown('-e', '@abacus')).toHaveLength(18);
    expect((await shown('--failed')).map((line) => line.trim())).toEqual([
      FAILURE,
      expect.stringMatching(/ROUNDED$/),
    ]);
    const trace = openTrace(folder);
    expect([trace.complete, trace.processes.length]).toEqual([true, 2]);
    expect([...trace.calls()][0]).toMatchObject({ domain: 'abacus', args: { dividend: 12 }, result: 0 });

    const exported = scratchDir();
    succeeded(await hipx(['export', folder, '-f', 'chrome', '-o', join(exported, 'trace.json')], { env }));
    expect(readFileSync(join(exported, 'trace.json'), 'utf8')).toContain('"cat":"abacus"');
    succeeded(await hipx(['export', folder, '-f', 'csv', '-o', exported], { env }));
    const csv = readFileSync(join(exported, `${trace.processes[0]?.pid}_abacus_api_trace.csv`), 'utf8');
    expect(csv).toContain('"ABACUS_API","abacus_divide"');
  });

  it('goes by the notes', async () => {
    const noted = new OwnHipx();
    const notes = `host = ["quotient"]
      device = ["abacus_open.label"]
      lengths = { values = "count", text = "length" }
      [[failure]]
      result = "abacus_status"
      except = ["ABACUS_ROUNDED"]
      [[failure]]
      result = "int"
      functions = "abacus_s*"
      when = "negative"`;
    succeeded(await noted.addAbacus('--notes', scratchFile('notes.toml', notes)));
    const calls = async (...args: string[]): Promise<string[]> =>
      callsIn((await noted.succeeds('trace', ...args, '--', program)).stderr);
    expect(await calls('--failed')).toEqual([FAILURE, 'abacus_sum(values=[], count=0) = -1']);
    expect(await calls()).toEqual(
      expect.arrayContaining([
        'abacus_divide(dividend=12, divisor=3, quotient=[4]) = ABACUS_OK',
        'abacus_open(made=[0x1000], label=ADDRESS) = ABACUS_OK',
        'abacus_sum(values=[1, 2, 3], count=3) = 6',
        'abacus_checksum(text=[115, 101], length=2) = 117',
      ]),
    );
  });

  it('is not complete if the program has another major version of the library', async () => {
    const folder = scratchDir();
    const { stdout } = await own.succeeds('trace', '-o', folder, '--', await compileUser('libabacus.so.2'));
    expect(stdout).toBe(bare);
    const reason = expect.stringMatching(
      /libabacus\.so\.2 are not seen, as hipx wrapped libabacus\.so\.1/,
    ) as unknown;
    expect(openTrace(folder).gaps).toMatchObject([{ kind: 'calls', reason }]);
  });
});

describe('a library with no soname', () => {
  const OPENER = `#include <dlfcn.h>
    #include <cstdio>
    int main(int count, char** words) {
      void* library = count > 2 ? dlmopen(LM_ID_NEWLM, words[1], RTLD_NOW) : dlopen(words[1], RTLD_NOW);
      printf("%d\\n", reinterpret_cast<int (*)(int, int)>(dlsym(library, "plug"))(3, 4));
    }`;
  const plugged = new OwnHipx();
  const dir = scratchDir();
  const [header, library] = [join(dir, 'plug.h'), join(dir, 'libplug.so')];
  let opener: string;

  async function writeLibrary(parameters: string, result: string, linkFlags: string[] = []): Promise<void> {
    const declarations = `int plug(${parameters}); int is_plug(void* address);`;
    const source = `${declarations} int plug(${parameters}) { return ${result}; } int is_plug(void* address) { return address == plug; }`;
    writeFileSync(header, declarations);
    copyFileSync(await compileText('plug.c', source, { kind: 'library', linkFlags }), library);
  }

  beforeAll(async () => {
    opener = await compileText('opener.cpp', OPENER, { libraries: ['dl'] });
    await writeLibrary('int a', 'a');
    await plugged.succeeds('api', 'add', 'plug', '--header', header);
  });

  it('is wrapped again once it has been rebuilt with other parameters, and is found through a link', async () => {
    await writeLibrary('int a, int b', 'a * b');
    symlinkSync(library, join(dir, 'link.so'));
    const { stdout, stderr } = await plugged.succeeds('trace', '--', opener, join(dir, 'link.so'));
    expect(stdout).toBe('12\n');
    expect(stderr).toMatch(/^hipx: wrapping plug .*\nplug\(a=3, b=4\) = 12\n$/);
  });

  it.for([
    ['under another name', ['copy.so'], /copy\.so has plug but is not named like libplug\.so/],
    ['by dlmopen', ['libplug.so', 'apart'], /libplug\.so was loaded by dlmopen/],
  ] as const)('is a gap if it is opened %s', async ([, [file, ...more], reason]) => {
    copyFileSync(library, join(dir, 'copy.so'));
    const folder = scratchDir();
    await plugged.succeeds('trace', '-o', folder, '--', opener, join(dir, file), ...more);
    expect(openTrace(folder).gaps).toMatchObject([{ reason: expect.stringMatching(reason) as unknown }]);
  });

  it('keeps a function to itself if it takes its address without the loader', async () => {
    await writeLibrary('int a, int b', 'a * b', ['-Wl,-Bsymbolic']);
    const { stderr } = await plugged.succeeds('api', 'add', 'plug');
    expect(stderr).toMatch(/1 function of .*\n +left out, as the library may compare .*: plug\n/);
  });
});

it('a program that does not load the library does not load its wrappers', async () => {
  const source = `#include <hip/hip_runtime_api.h>
    #include <fstream>
    #include <iostream>
    int main() { hipApiName(0); std::cout << std::ifstream("/proc/self/maps").rdbuf(); }`;
  const other = await compileText('other.cpp', source, { link: ['hip'] });
  const tool = scratchFile('tool.ts', "import { onEnter } from 'hipx'; onEnter('*', () => {});");
  const env = { ...own.env, HIPX_TOOLS: tool };
  const { stdout } = succeeded(await hipx(['trace', '-o', scratchDir(), '--vgpu', '--', other], { env }));
  expect([stdout.includes('libhipx_sdk'), stdout.includes('hipx-apis')]).toEqual([true, false]);
});
