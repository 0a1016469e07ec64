// What a user does with the package, outside the checkout. Each case builds, so `npm run test:install` runs these apart.
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { findProgram } from '../../sdk/ts/setup/programs.js';
import {
  compile,
  compileText,
  copyHeaders,
  demoSource,
  keptRecording,
  packageRoot,
  release,
  run,
  type RunOptions,
  type RunResult,
  scratchDir,
  succeeded,
} from '../support/index.js';
import { ordinaryUser } from './ordinary-user.js';
import { fixtureFolder } from '../unit/formats/trace/fixture.js';

const timeout = 900_000;
const DEMO_OUTPUT = 'scaled: 100 200 300 400 5 6 7 8\nallocating 256 MiB: hipErrorOutOfMemory\n';
const RUN_DEMO = ['run', '--vgpu', 'tool.ts', '--', './app'];

let tarball = '';
let app = '';

beforeAll(async () => {
  const folder = scratchDir();
  const { stdout } = succeeded(
    await run('npm', ['pack', '--silent', '--pack-destination', folder], { cwd: packageRoot, timeout }),
  );
  tarball = join(folder, stdout.trim().split('\n').at(-1) ?? '');
  app = await compile(demoSource);
}, timeout);

function emptyProject(): string {
  const project = join(scratchDir(), 'my project');
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  cpSync(app, join(project, 'app'));
  cpSync(join(packageRoot, 'examples/demo/tool.ts'), join(project, 'tool.ts'));
  return project;
}

async function projectWith(source: string, ...npmOptions: string[]): Promise<string> {
  const project = emptyProject();
  succeeded(await run('npm', ['install', ...npmOptions, source], { cwd: project, timeout }));
  return project;
}

function npxHipx(project: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  return run('npx', ['hipx', ...args], { cwd: project, timeout, ...options });
}

function commandIn(project: string): string {
  return join(project, 'node_modules/.bin/hipx');
}

function typeCheck(project: string, file: string): Promise<RunResult> {
  const options = ['--noEmit', '--strict', '--module', 'nodenext', '--types', 'node'];
  const types = ['--typeRoots', join(packageRoot, 'node_modules/@types')];
  return run(join(packageRoot, 'node_modules/.bin/tsc'), [...options, ...types, file], {
    cwd: project,
    timeout,
  });
}

async function expectWorking(project: string): Promise<void> {
  expect(succeeded(await npxHipx(project, RUN_DEMO)).stdout).toBe(DEMO_OUTPUT);
  succeeded(await typeCheck(project, 'tool.ts'));
  writeFileSync(
    join(project, 'typo.ts'),
    readFileSync(join(project, 'tool.ts'), 'utf8').replace('args.size', 'args.sise'),
  );
  expect((await typeCheck(project, 'typo.ts')).stdout).toContain("Property 'sise' does not exist");
}

describe('from the tarball, in a path with a space', { timeout }, () => {
  let project = '';
  beforeAll(async () => {
    project = await projectWith(tarball);
  }, timeout);

  it("runs a tool, and tsc checks it against this machine's ROCm", () => expectWorking(project));

  it.for(process.env.HIPX_TEST_NODES?.split(delimiter) ?? [''])(
    'runs on another Node %s',
    async (node, context) => {
      if (!node) context.skip('HIPX_TEST_NODES names none');
      const env = { PATH: [dirname(node), process.env.PATH].join(delimiter) };
      expect(succeeded(await run(commandIn(project), RUN_DEMO, { cwd: project, env })).stdout).toBe(
        DEMO_OUTPUT,
      );
    },
  );

  it('adds the virtual GPU to a build that lacks it, once a command needs it', async () => {
    rmSync(join(project, 'node_modules/hipx/build/default/prefix/lib/libhipx_vgpu.so'));
    expect(succeeded(await npxHipx(project, ['run', 'tool.ts', '--', 'true'])).stderr).not.toContain(
      'compiling',
    );
    expect(await npxHipx(project, RUN_DEMO)).toMatchObject({
      stdout: DEMO_OUTPUT,
      stderr: expect.stringContaining('the virtual GPU') as unknown,
    });
  });

  it('builds again after an upgrade of ROCm, and only then', async () => {
    const rocm = join(project, 'rocm');
    copyHeaders(rocm);
    succeeded(await npxHipx(project, ['build', '--rocm', rocm]));
    expect(await npxHipx(project, RUN_DEMO)).toMatchObject({ stdout: DEMO_OUTPUT, stderr: '' });

    const header = join(rocm, 'include/hip/hip_version.h');
    writeFileSync(
      header,
      readFileSync(header, 'utf8').replace(/HIP_VERSION_PATCH \d+/, 'HIP_VERSION_PATCH 99999'),
    );
    const upgraded = succeeded(await npxHipx(project, RUN_DEMO));
    expect(upgraded.stderr).toContain(`generating wrappers for HIP ${release.name}.99999`);
    expect(upgraded.stdout).toBe(DEMO_OUTPUT);
  });
});

/** In an order in which each finds what it needs, with some of what it prints. */
function everyVerb(): [words: string, output: string | RegExp][] {
  const program = '--vgpu -- ./app';
  return [
    ['build', /^$/],
    ['prefix', /node_modules\/hipx\/build\/default\/prefix/],
    [`run tool.ts ${program}`, DEMO_OUTPUT],
    [`doctor ${program}`, '1 virtual gfx90a'],
    ['list hipMalloc', 'hipMalloc'],
    ['counters --vgpu', 'SQ_WAVES'],
    [`trace -o trace ${program}`, 'scaled'],
    ['show trace', 'hipLaunchKernel'],
    ['stats trace', 'scale'],
    ...['perfetto', 'chrome', 'csv', 'rocpd', 'parquet'].map((format): [string, RegExp] => [
      `export trace -f ${format} -o ${format}`,
      /^/,
    ]),
    [`record -o recording ${program}`, 'scaled'],
    ['diff recording recording', 'Traces match exactly!'],
    ['replay --vgpu recording', '1 of 1 launch gave the recorded outputs'],
    ['repro recording --launch 0 -o repro', 'repro'],
    [`profile ${program}`, 'Profiled 1 launch'],
    [`check --races --uninitialized ${program}`, 'checked 1 launch of 1 kernel: no findings'],
    [`dump -o code ${program}`, 'code'],
    ['api add abacus --header abacus.h --library ./libabacus.so', 'added abacus'],
    ['completion bash', 'complete'],
  ];
}

it.for(['the tarball', 'a git URL'])(
  'every verb runs for a user who is not root, installed from %s',
  { timeout },
  async (from) => {
    const project = emptyProject();
    let source = join(project, 'hipx.tgz');
    if (from === 'the tarball') {
      cpSync(tarball, source);
    } else {
      succeeded(
        await run('git', ['clone', '--quiet', '--bare', '--no-local', packageRoot, 'hipx.git'], {
          cwd: project,
        }),
      );
      source = `git+file://${join(project, 'hipx.git')}`;
    }
    writeFileSync(join(project, 'abacus.h'), 'int abacus_add(int a, int b);');
    cpSync(
      await compileText('abacus.c', 'int abacus_add(int a, int b) { return a + b; }', { kind: 'library' }),
      join(project, 'libabacus.so'),
    );
    const asUser = await ordinaryUser(project);
    const inProject = async (...command: string[]): Promise<string> => {
      const { stdout, stderr } = succeeded(await asUser(command, { cwd: project, timeout }));
      return stdout + stderr;
    };
    await inProject('npm', 'install', source);
    for (const [words, output] of everyVerb())
      expect(await inProject(commandIn(project), ...words.split(' ')), words).toMatch(output);
    const verbs = (await inProject(commandIn(project), '--help'))
      .split('Commands:')[1]
      ?.match(/(?<=^ {2})(?!help)\w+/gm);
    expect(new Set(everyVerb().map(([words]) => words.split(' ')[0]))).toEqual(new Set(verbs));
  },
);

describe('with --ignore-scripts', { timeout }, () => {
  it('builds once, with progress, when 8 ranks start together', async () => {
    const project = await projectWith(tarball, '--ignore-scripts');
    const ranks = await Promise.all(
      Array.from({ length: 8 }, () => run(commandIn(project), RUN_DEMO, { cwd: project, timeout })),
    );
    expect(ranks.map((rank) => succeeded(rank).stdout)).toEqual(Array(8).fill(DEMO_OUTPUT));
    expect(ranks.filter(({ stderr }) => stderr.includes('hipx: generating'))).toHaveLength(1);
  });

  it('reads traces and recordings with no ROCm, no compiler and no build', async () => {
    const project = await projectWith(tarball, '--ignore-scripts');
    const tools = scratchDir();
    for (const name of ['node', 'readlink']) symlinkSync(findProgram(name) ?? name, join(tools, name));
    const options = { cwd: project, env: { PATH: tools, ROCM_PATH: '/nonexistent' } };
    const trace = fixtureFolder();
    const recording = keptRecording('good');
    const output = async (...args: string[]): Promise<string> =>
      succeeded(await run(commandIn(project), args, options)).stdout;

    expect(await output('show', trace)).toContain('hipMalloc');
    expect(await output('stats', trace)).toContain('hipMalloc');
    expect(await output('diff', recording, recording)).toContain('Traces match exactly!');
    for (const format of ['perfetto', 'chrome', 'csv', 'parquet']) {
      await output('export', trace, '-f', format, '-o', format);
      expect(existsSync(join(project, format))).toBe(true);
    }
    const script = `import { openTrace } from 'hipx/core'; console.log(typeof openTrace(${JSON.stringify(trace)}));`;
    expect(
      succeeded(await run(process.execPath, ['--input-type=module', '-e', script], options)).stdout,
    ).toBe('object\n');
    writeFileSync(
      join(project, 'count.ts'),
      `import { type Launch, openRecording } from 'hipx/tools';
      const { operations } = openRecording(process.argv[2] ?? '');
      const launches: Launch[] = operations.filter((each) => each.kind === 'launch');
      console.log(launches.length);`,
    );
    expect(await output('run', 'count.ts', recording)).toBe('7\n');
    succeeded(await typeCheck(project, 'count.ts'));
    expect(existsSync(join(project, 'node_modules/hipx/build'))).toBe(false);
  });

  it("builds in the user's cache if the install is read-only to them", async (context) => {
    if (process.getuid?.() !== 0) context.skip('only root can become another user');
    const project = await projectWith(tarball, '--ignore-scripts');
    const home = scratchDir();
    const asUser = await ordinaryUser(home, project);
    const hipx = async (...args: string[]): Promise<string> =>
      succeeded(await asUser([commandIn(project), ...args], { cwd: project, timeout })).stdout;
    expect(await hipx(...RUN_DEMO)).toBe(DEMO_OUTPUT);
    expect(await hipx('prefix')).toContain(join(home, '.cache/hipx'));
  });
});

it('cmake --install gives a prefix that can be moved, and needs no Node', { timeout }, async () => {
  const folder = scratchDir();
  succeeded(
    await run('cmake', ['--install', join(release.build.dir, 'cmake'), '--prefix', join(folder, 'first')]),
  );
  const prefix = join(folder, 'moved');
  renameSync(join(folder, 'first'), prefix);
  const source = scratchDir({
    'CMakeLists.txt': `cmake_minimum_required(VERSION 3.18)
      project(tool CXX)
      find_package(hipx REQUIRED)
      add_library(tool SHARED tool.cpp)
      target_link_libraries(tool hipx::sdk)`,
    'tool.cpp': `#include <hipx/hipx.hpp>
      static auto hook = hipx::onEnter<hipx::api::hipMalloc>([](auto& args, auto& call) {
        if (args.size > 1 << 20) call.skip(hipErrorOutOfMemory);
      });`,
  });
  succeeded(await run('cmake', ['-S', source, '-B', source, `-DCMAKE_PREFIX_PATH=${prefix}`], { timeout }));
  succeeded(await run('cmake', ['--build', source], { timeout }));
  const env = {
    PATH: '',
    LD_PRELOAD: `${join(source, 'libtool.so')}:${join(prefix, 'lib/libhipx_vgpu.so')}`,
  };
  expect(succeeded(await run(app, [], { env })).stdout).toContain('hipErrorOutOfMemory');
});
