import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { buildIn } from '../../../sdk/ts/base/installation.js';
import { openTrace, type Trace } from '../../../sdk/ts/core.js';
import {
  compile,
  copyOfBuild,
  hipx as amdHipx,
  packageRoot,
  programsDir,
  release,
  run,
  type RunResult,
  scratchDir,
  scratchFile,
  succeeded,
} from '../../support/index.js';
import { diff, MATCH, recorded as recordedOnAmd } from '../tools/record/recordings.js';
import {
  BUILD_LIMIT_MS,
  chipStar,
  compileForChipStar,
  hipxIn,
  quiet,
  skipWithoutChipStar,
} from './support.js';

const hipx = hipxIn('chipstar');
const OUTPUT = '-4 428694\n';
const NEEDS_HSA = "needs AMD's HSA runtime";
let [portable, cases, bundle] = ['', '', ''];

skipWithoutChipStar();
beforeAll(async () => {
  if (!chipStar) return;
  succeeded(await hipx(['build', '--rocm', chipStar], { timeout: BUILD_LIMIT_MS }));
  portable = await compileForChipStar('portable.hip');
  cases = await compileForChipStar('cases.hip');
  bundle = await compileForChipStar('cases.hip', '--offload-device-only', '--gpu-bundle-output', '-c');
}, BUILD_LIMIT_MS);

function underTool(source: string, ...program: string[]): Promise<RunResult> {
  return hipx(['run', scratchFile('tool.ts', source), '--', ...program]);
}

async function into(verb: string[], program: string[]): Promise<RunResult & { directory: string }> {
  const directory = join(scratchDir(), 'output');
  return { ...succeeded(await hipx([...verb, '-o', directory, '--', ...program])), directory };
}

async function traced(...program: string[]): Promise<RunResult & { trace: Trace }> {
  const result = await into(['trace'], program);
  return { ...result, trace: openTrace(result.directory) };
}

describe('the build', () => {
  it("reads no header of ROCm's", () => {
    const read = execFileSync('ninja', ['-C', join(packageRoot, 'build/chipstar/cmake'), '-t', 'deps'], {
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    });
    const headers = read.split(/\s+/).filter((path) => /\/(hip|hsa)\/[^/]*\.h$/.test(path));
    expect(headers.length).toBeGreaterThan(0);
    expect(headers.filter((path) => !path.startsWith(chipStar))).toEqual([]);
  });

  it('is known to the doctor', async () => {
    expect(succeeded(await hipx(['doctor'])).stdout).toMatch(
      /libCHIP.so\n +the build knows \d{3} of its functions/,
    );
    const { stdout } = await hipx(['doctor', '--', portable]);
    expect(stdout).toMatch(
      /libCHIP.so, chipStar's HIP \d.*\n +reached through its exports[^]*No problems found/,
    );
  });

  it("is asked for by a build for AMD's HIP, which hooks nothing meanwhile", async () => {
    const directory = join(scratchDir(), 'trace');
    const result = await amdHipx(['trace', '-o', directory, '--', portable], { env: quiet });
    expect(result).toMatchObject({ status: 0, stdout: OUTPUT });
    expect(result.stderr).toContain(`is chipStar's HIP, but this hipx was built for AMD's`);
    expect(openTrace(directory).complete).toBe(false);
    const { stdout } = await amdHipx(['doctor', '--', portable], { env: quiet });
    expect(stdout).toContain(`remedy: run \`hipx build --rocm ${chipStar}\``);
  });

  it(
    "stays beside one for AMD's HIP, and each program gets its own",
    { timeout: BUILD_LIMIT_MS },
    async () => {
      const both = hipxIn('chipstar-beside-amd');
      const programs = [
        ['--', portable],
        ['--vgpu', '--', await compile('chipstar/portable.hip')],
      ];
      copyOfBuild(release, buildIn(join(packageRoot, 'build/chipstar-beside-amd')));
      // Either may be the current one.
      for (const root of [chipStar, release.root]) {
        succeeded(await both(['build', '--rocm', root], { timeout: BUILD_LIMIT_MS }));
        const folders = programs.map(() => join(scratchDir(), 'recording'));
        for (const [index, program] of programs.entries()) {
          const { stderr } = succeeded(await both(['record', '-o', folders[index] ?? '', ...program]));
          expect(stderr).toMatch(/^hipx: recorded 5 launches[^\n]*\n$/);
        }
        expect(await diff(...folders)).toMatchObject(MATCH);
        expect((await both(['doctor', '--', portable])).stdout).toContain('No problems found');
        const profiled = await both(['profile', '--', portable]);
        expect(profiled).toMatchObject({
          stdout: OUTPUT,
          stderr: expect.stringContaining(NEEDS_HSA) as string,
        });
      }
    },
  );
});

describe('hooks', () => {
  it('inject an error, which lasts as long as a real one although hooks call HIP', async () => {
    const tool = `import { hip, hipError_t, onEnter } from 'hipx';
      onEnter('hipMalloc', (args, call) => { if (args.size === 1234n) call.skip(hipError_t.hipErrorOutOfMemory); });
      onEnter('hipGetLastError', () => void hip.hipSetDevice(99));`;
    const stdout = 'hipErrorOutOfMemory\nhipErrorOutOfMemory\nhipSuccess\n';
    expect(await underTool(tool, cases, 'errors')).toMatchObject({ status: 0, stdout, stderr: '' });
  });

  it("see the same kernels and arguments as on AMD's HIP", async () => {
    const tool = `import { onLaunch } from 'hipx';
      onLaunch(({ kernel, grid, block, dynamicLds, args }) => {
        const parameters = kernel.parameters.map(({ type, typeName, size, element }) => [type, typeName, size, element]);
        const numbers = args.filter((value) => typeof value !== 'object');
        console.error(JSON.stringify([kernel.name, kernel.staticLds, grid, block, dynamicLds, parameters, numbers]));
      });`;
    const here = await underTool(tool, portable);
    const program = await compile('chipstar/portable.hip');
    const there = await amdHipx(['run', '--vgpu', scratchFile('tool.ts', tool), '--', program]);
    expect(here.stderr.split('\n')).toHaveLength(6);
    expect(here).toEqual(there);
  });

  it("change a kernel's arguments, and read and write its memory", async () => {
    const tool = `import { onLaunch } from 'hipx';
      onLaunch('scale<int>', (launch) => {
        const [values] = launch.pointers;
        launch.args[1] = 5;
        launch.before(() => values.write(Int32Array.of(1, 2)));
        launch.after(() => console.error(String(values.read(Int32Array, 2))));
      });`;
    expect(await underTool(tool, portable)).toMatchObject({ status: 0, stdout: '-4 10\n', stderr: '5,10\n' });
  });

  it("see and change a module's kernels, with arguments in either form", async () => {
    const tool = `import { onCodeObject, onLaunch } from 'hipx';
      onCodeObject((code) => console.error(code.source, code.target, code.kernelsNamed('add').length));
      onLaunch('add', (launch) => {
        console.error(launch.args[1].readInt8(), launch.args[2].readBigInt64LE());
        launch.args[2] = BigInt64Array.of(100n);
      });`;
    const load = 'hipModuleLoadData spirv64 1\n1 10n\n';
    const stderr = `__hipRegisterFatBinary spirv64 1\n${load}${load}`;
    const result = await underTool(tool, cases, 'modules', bundle);
    expect(result).toMatchObject({ status: 0, stdout: '101\n202\n', stderr });
  });

  it('can be written in C++', async () => {
    const prefix = succeeded(await hipx(['prefix'])).stdout.trim();
    const env = { PKG_CONFIG_PATH: join(prefix, 'lib/pkgconfig') };
    const flags = succeeded(await run('pkg-config', ['--cflags', '--libs', 'hipx'], { env })).stdout.trim();
    const tool = join(scratchDir(), 'tool.so');
    const source = join(programsDir, 'chipstar/tool.cpp');
    succeeded(await run('g++', ['-std=c++17', '-shared', '-fPIC', source, ...flags.split(' '), '-o', tool]));
    const stdout = `hipx_select_counters ${NEEDS_HSA}, and this hipx is built for chipStar\nfactor 2\n${OUTPUT}`;
    expect(await hipx(['run', tool, '--', portable])).toMatchObject({ status: 0, stdout, stderr: '' });
  });
});

describe('hipx trace', () => {
  it('has each kernel, copy and fill, tied to its call, and adds nothing to the output', async () => {
    const { trace, ...result } = await traced(portable);
    expect(result).toMatchObject({ stdout: OUTPUT, stderr: '' });
    expect(trace.problems).toEqual([]);
    const calls = new Map([...trace.calls()].map((call) => [call.callId, call]));
    const work = [...trace.activity()].sort((a, b) => Number(a.callId - b.callId));
    expect(
      work.map(({ kind, name, callId }) => (kind === 'kernel' ? name : calls.get(callId)?.name)),
    ).toEqual([
      ...['hipMemcpy', 'hipMemcpy', 'hipMemset', 'hipMemcpyToSymbol'],
      ...['void scale<float>(float*, float, int)', 'blend(float*, Blend, bool)', 'hipMemcpy'],
      ...['lookUp(int*, Table, char)', 'reverse', 'void scale<int>(int*, int, int)', 'hipMemcpyAsync'],
    ]);
    expect(work[4]).toMatchObject({ grid: { x: 2, y: 1, z: 1 }, block: { x: 64, y: 1, z: 1 }, device: 0 });
    expect(work[8]).toMatchObject({ lds: 1024, staticLds: 512 });
    for (const { start, callId } of work)
      expect(start).toBeGreaterThanOrEqual(calls.get(callId)?.start ?? Infinity);
  });

  it('times a kernel as the host sees it, and waits for one that is running at exit', async () => {
    const { trace, stdout } = await traced(cases, 'timed');
    const kernels = [...trace.activity()].filter(({ kind }) => kind === 'kernel');
    expect([kernels.length, trace.problems]).toEqual([3, []]);
    expect(kernels[1]?.duration).toBeLessThanOrEqual(Number(stdout));
    // It makes 100 million steps, each of which needs the one before.
    expect(kernels[1]?.duration).toBeGreaterThan(10_000_000);
  });

  it("keeps threads' work apart", async () => {
    const { trace, ...result } = await traced(cases, 'threads', '200');
    expect(result).toMatchObject({ stdout: '200\n'.repeat(4), stderr: '' });
    expect(trace.problems).toEqual([]);
    const counts = new Map<string, number>();
    for (const { kind, thread, streamId } of trace.activity()) {
      if (kind === 'kernel')
        counts.set(`${thread} ${streamId}`, (counts.get(`${thread} ${streamId}`) ?? 0) + 1);
    }
    expect([...counts.values()]).toEqual([200, 200, 200, 200]);
  });

  it("is not complete without a graph's kernels", async () => {
    const { trace, stdout } = await traced(cases, 'graph');
    expect(stdout).toBe((await run(cases, ['graph'], { env: quiet })).stdout);
    expect(trace.complete).toBe(false);
    expect(trace.gaps).toMatchObject([{ count: 1, reason: expect.stringContaining('of a graph') as string }]);
  });
});

it('hipx dump saves the same module from a run as from the file', async () => {
  const { directory } = await into(['dump'], [portable]);
  const fromFile = scratchDir();
  succeeded(await hipx(['dump', '-o', fromFile, portable]));
  expect(readdirSync(directory).sort()).toEqual([expect.stringMatching(/\.spv$/), 'index.json']);
  const index = readFileSync(join(directory, 'index.json'), 'utf8');
  expect(index).toBe(readFileSync(join(fromFile, 'index.json'), 'utf8'));
  expect(index).toContain('"name": "blend(float*, Blend, bool)"');
});

describe('hipx record', () => {
  it("matches a run on AMD's HIP, and blames the kernel that differs", async () => {
    const onAmd = await recordedOnAmd([await compile('chipstar/portable.hip')]);
    const { directory, stderr } = await into(['record'], [portable]);
    expect(stderr).toBe(`hipx: recorded 5 launches, 5 copies, 1 fill and 4 allocations in ${directory}\n`);
    expect(await diff(onAmd, directory)).toMatchObject(MATCH);
    const faulty = await into(['record'], [portable, 'fault']);
    expect((await diff(onAmd, faulty.directory)).headline).toContain('First divergence: Kernel #1 (blend)');
  });

  it('matches two runs of several threads', async () => {
    const first = await into(['record'], [cases, 'threads', '20']);
    const second = await into(['record'], [cases, 'threads', '20']);
    expect(first.stderr).toContain('recorded 80 launches');
    expect(await diff(first.directory, second.directory)).toMatchObject(MATCH);
  });

  it('lets a program go on whose kernel waits for it, and says what it left out', async () => {
    const { stderr } = await into(['record', '--wait', '0.5'], [cases, 'waits-for-host']);
    expect(stderr).toContain('left out the memory of 1 operation: a launch on chipStar outlasted the limit');
  });

  it('never says that runs with a graph are the same', async () => {
    const { directory, stderr } = await into(['record'], [cases, 'graph']);
    expect(stderr).toContain('the recording is incomplete');
    const { status, stdout } = await diff(directory, directory);
    expect(status).toBe(2);
    expect(stdout).toMatch(/Left out of A: .* of a graph/);
  });
});

describe('what rests on HSA', () => {
  it.each([
    [['run', '--vgpu']],
    [['trace', '--pmc', 'SQ_WAVES']],
    [['trace', '--hsa-trace']],
    [['run', '--replace-kernel', 'blend=other.co']],
    [['run', '--config', 'config.toml']],
    [['profile']],
  ])('is refused before the program starts: %j', async (verb) => {
    const result = await hipx([...verb, '--', portable]);
    expect(result).toMatchObject({
      status: 125,
      stdout: '',
      stderr: expect.stringContaining(NEEDS_HSA) as string,
    });
  });

  it('is refused to a tool', async () => {
    const hook = await underTool(`import { onEnter } from 'hipx'; onEnter('hsa_init', () => {});`, portable);
    expect(hook).toMatchObject({
      status: 125,
      stdout: '',
      stderr: expect.stringContaining(NEEDS_HSA) as string,
    });

    const tool = `import { gaps, onCodeObject, onDeviceReady, onFinish } from 'hipx';
      onDeviceReady(() => {});
      onCodeObject((code) => code.replace(code.bytes));
      onFinish(() => console.error('gap:', gaps()[0].reason));`;
    const { stdout, stderr } = await underTool(tool, portable);
    expect(stdout).toBe(OUTPUT);
    for (const text of [
      'hipx: hipx_on_device_ready',
      'hipx_code_object_replace',
      'gap: hipx_on_device_ready',
    ])
      expect(stderr).toContain(`${text} ${NEEDS_HSA}`);
  });
});
