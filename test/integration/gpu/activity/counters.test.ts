import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, type TestContext } from 'vitest';
import { emitCounterTable } from '../../../../codegen/counters/table.js';
import {
  AQLPROFILE,
  compile,
  fileIn,
  gpu,
  hipx,
  hipxOnGpu,
  needsVirtualGpu,
  release,
  scratchDir,
  sdkLibrary,
  succeeded,
  WITH_OWN_AQLPROFILE,
} from '../../../support/index.js';
import { expectCase, linkedCase, plainProgram, printingTool, recordsOf } from './support.js';

const hasAmdLibrary = existsSync(join(release.libDir, AQLPROFILE));

/** A release that has AMD's library uses it unless ours is forced on it, so it runs each test with both. */
const libraries: [string, NodeJS.ProcessEnv][] = [
  ["hipx's", WITH_OWN_AQLPROFILE],
  ...(hasAmdLibrary ? [["AMD's", {}] as [string, NodeJS.ProcessEnv]] : []),
];

describe.for(libraries)('counters through %s aqlprofile', ([owner, env]) => {
  const needsLibrary = (context: TestContext): void => {
    if (owner !== "AMD's") needsVirtualGpu(context, "hipx's aqlprofile is for the virtual GPU");
  };

  it.for([
    ['grow, stop and shrink in one process', 'change-set'],
    ['follow what each launch hook selects, on several queues and GPUs', 'launch-hooks'],
    ['are granted in order of readiness', 'readiness'],
    ['keep up with a backlog longer than the queue', 'backlog'],
    ["count a graph's kernels", 'graph'],
    ['let kernels overlap again once stopped', 'stopped'],
  ] as const)('%s', async ([, name], context) => {
    needsLibrary(context);
    expect((await expectCase(name, { env, vgpu: 2 })).stderr).not.toContain('hipx:');
  });

  it('grow, stop and shrink from TypeScript', async (context) => {
    needsLibrary(context);
    const source = `
      const sets = [['SQ_WAVES', 'SQ_INSTS_VALU'], ['SQ_WAVES'], []];
      counters.select(['SQ_WAVES']);
      onExit('hipDeviceSynchronize', () => { counters.select([]); counters.select(sets.shift()); });`;
    const records = await recordsOf(source, ['three-large-launches'], { env });
    expect(records.map((record) => record.counters)).toEqual([
      { SQ_WAVES: 16384 },
      { SQ_WAVES: 16384, SQ_INSTS_VALU: expect.any(Number) as number },
      { SQ_WAVES: 16384 },
    ]);
  });

  it.runIf(gpu.gfx === 'gfx1100')('count twice the waves where those have 32 lanes', async (context) => {
    needsLibrary(context);
    const tool = printingTool(`counters.select(['SQ_WAVES']);`);
    const { stdout } = succeeded(
      await hipxOnGpu(['run', tool], [await compile('gpu/activity/plain.hip'), 'two-kernels'], { env }),
    );
    expect(stdout.match(/"SQ_WAVES":\d+/g)?.sort()).toEqual(['"SQ_WAVES":10', '"SQ_WAVES":6']);
  });

  it('give the known instruction counts of a kernel in assembly', async (context) => {
    needsVirtualGpu(context, "the kernel is written for the virtual GPU's targets");
    const names = [
      'SQ_WAVES',
      'SQ_INSTS_VALU',
      'SQ_INSTS_SALU',
      'SQ_INSTS_LDS',
      'SQ_INSTS_FLAT',
      'VALUInsts',
      'GPU_UTIL',
    ];
    const kernel = await compile('gpu/activity/known_counts.s');
    const records = await recordsOf(`counters.select(${JSON.stringify(names)});`, ['known-counts', kernel], {
      env,
    });
    const { GPU_UTIL, ...exact } = records.find(({ name }) => name === 'known')?.counters ?? {};
    expect(exact).toEqual({
      SQ_WAVES: 100,
      SQ_INSTS_VALU: 500,
      SQ_INSTS_SALU: 300,
      SQ_INSTS_LDS: 200,
      SQ_INSTS_FLAT: 0,
      VALUInsts: 5,
    });
    expect(GPU_UTIL).toBeGreaterThan(0);
    expect(GPU_UTIL).toBeLessThanOrEqual(100);
  });
});

it('counts only the kernels that match', async () => {
  const records = await recordsOf(`counters.select(['SQ_WAVES'], { kernels: '^incr\\\\w+' });`, [
    'two-kernels',
  ]);
  expect(records.map((record) => record.counters)).toEqual([{}, { SQ_WAVES: 5 }]);
});

it('reads a pattern as JavaScript does', async () => {
  const kernels = JSON.stringify(String.raw`^(?:none|inc)[\w\]]+?\(\D{3}[\d\*]\)$`);
  const records = await recordsOf(`counters.select(['SQ_WAVES'], { kernels: ${kernels} });`, ['two-kernels']);
  expect(records.map((record) => record.counters)).toEqual([{}, { SQ_WAVES: 5 }]);
});

it.for(['^increment$', '^(?=i)(?<!x)\\x69ncr', '^[[:lower:]]{2}crement'])(
  'chooses kernels by /%s/',
  async (pattern) => {
    const source = `counters.select(['SQ_WAVES'], { kernels: ${JSON.stringify(pattern)} });`;
    expect((await recordsOf(source, ['two-kernels'])).map((record) => record.counters)).toEqual([
      {},
      { SQ_WAVES: 5 },
    ]);
  },
);

it('takes a pattern that is first given in a launch hook', async () => {
  const source = `onLaunch(() => counters.select(['SQ_WAVES'], { kernels: '^increment$' }));`;
  expect((await recordsOf(source, ['two-kernels'])).map((record) => record.counters)).toEqual([
    {},
    { SQ_WAVES: 5 },
  ]);
});

it('says at exit that a pattern matched no kernel', async () => {
  const tool = printingTool(`counters.select(['SQ_WAVES'], { kernels: 'gemm' });`);
  const { stderr } = succeeded(await hipxOnGpu(['run', tool], await plainProgram('two-kernels')));
  expect(stderr.match(/^hipx: .*/gm)).toEqual([
    "hipx: the counters' pattern /gemm/ matched no kernel that was launched",
  ]);
});

describe('a set that is selected in onLaunch counts that very launch', () => {
  it('in TypeScript', async () => {
    const source = `counters.select(['SQ_WAVES']);
      onLaunch(/incr/, () => counters.select(['SQ_WAVES', 'SQ_INSTS_VALU']));`;
    expect((await recordsOf(source, ['two-kernels'])).map((record) => record.counters)).toEqual([
      { SQ_WAVES: 3 },
      { SQ_WAVES: 5, SQ_INSTS_VALU: expect.any(Number) as number },
    ]);
  });

  it('in C++', async () => {
    expect((await expectCase('on-launch')).stderr).not.toContain('hipx:');
  });
});

describe('a set that cannot be counted', () => {
  it('is refused with a suggestion, and the old set stays', async () => {
    const { stdout } = succeeded(await linkedCase(['refusals', 'SQ_INST_VALU']));
    expect(stdout).toBe('there is no counter SQ_INST_VALU; did you mean SQ_INSTS_VALU?\n');
  });

  it('throws in a TypeScript hook, and the old set stays', async () => {
    const source = `
      counters.select(['SQ_WAVES']);
      onEnter('hipLaunchKernel', () => {
        try { counters.select(['SQ_INST_VALU']); } catch (error) { console.log(JSON.stringify({ callId: 0, error: error.message })); }
      });`;
    const records = await recordsOf(source, ['two-kernels']);
    expect(records[0]?.error).toContain('did you mean SQ_INSTS_VALU?');
    expect(records.slice(2).map((record) => record.counters)).toEqual([{ SQ_WAVES: 3 }, { SQ_WAVES: 5 }]);
  });

  it('stops a TypeScript tool before the program starts', async () => {
    const result = await hipxOnGpu(
      ['run', printingTool(`counters.select(['SQ_INST_VALU']);`)],
      await plainProgram('two-kernels'),
    );
    expect(result).toMatchObject({ status: 125, stdout: '' });
    expect(result.stderr).toMatch(
      /tool\.ts:\d+:\d+: there is no counter SQ_INST_VALU; did you mean SQ_INSTS_VALU\?/,
    );
  });

  it('says so where aqlprofile is missing, rather than giving zeros', async (context) => {
    needsVirtualGpu(context);
    if (hasAmdLibrary) context.skip("this release has AMD's aqlprofile");
    const result = await linkedCase(['print', 'SQ_WAVES'], { env: { LD_LIBRARY_PATH: '' } });
    expect(result).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(`cannot load ${AQLPROFILE}`) as string,
    });
  });
});

describe("ROCm's definitions", () => {
  /** An environment in which libhipx_sdk has the table that these counters of one architecture give. */
  function withDefinitions(architecture: string, counters: Record<string, string>): NodeJS.ProcessEnv {
    const listed = Object.entries(counters).map(
      ([name, body]) =>
        `  - name: ${name}\n    definitions:\n    - { architectures: [${architecture}], ${body} }\n`,
    );
    const root = scratchDir({
      'share/rocprofiler-sdk/config.yaml': `rocprofiler-sdk:\n  counters:\n${listed.join('')}`,
      'share/hipx/counters.tsv': '',
    });
    writeFileSync(
      join(root, 'share/hipx/counters.tsv'),
      emitCounterTable(join(root, 'include'))[0]?.text ?? '',
    );
    cpSync(sdkLibrary, join(root, 'lib/libhipx_sdk.so'));
    return { LD_PRELOAD: join(root, 'lib/libhipx_sdk.so') };
  }

  const SQ_WAVES = 'block: SQ, event: 4';

  it('give derived counters, with reductions and properties of the GPU', async (context) => {
    needsVirtualGpu(context);
    const env = withDefinitions(gpu.gfx, {
      SQ_WAVES,
      SE_NUM: 'expression: array_count/simd_arrays_per_engine',
      MEAN: 'expression: "reduce(SQ_WAVES,sum)/SE_NUM"',
      AVERAGE: 'expression: "reduce(2*SQ_WAVES+1,avr)"',
      UNEVEN:
        'expression: "(reduce(SQ_WAVES,max)-reduce(SQ_WAVES,min))/(reduce(SQ_WAVES,max)-reduce(SQ_WAVES,min))"',
    });
    expect(succeeded(await linkedCase(['print', 'MEAN,AVERAGE,UNEVEN'], { env })).stdout).toBe(
      // Ten waves on eight shader engines, on two with two arrays each, or on four.
      { gfx942: 'AVERAGE 3.5\nMEAN 1.25\nUNEVEN 1\n', gfx1100: 'AVERAGE 6\nMEAN 5\nUNEVEN 1\n' }[gpu.gfx] ??
        'AVERAGE 6\nMEAN 2.5\nUNEVEN 1\n',
    );
  });

  async function valuesOf(
    counters: Record<string, string>,
    env: NodeJS.ProcessEnv,
  ): Promise<Record<string, number>> {
    const events = {
      SQ_WAVES,
      SQ_LEVEL_WAVES: 'block: SQ, event: 5',
      SQ_INST_LEVEL_LDS: `block: SQ, event: ${gpu.gfx === 'gfx942' ? 74 : 69}`,
    };
    const derived = Object.entries(counters).map(([name, text]) => [name, `expression: "${text}"`] as const);
    const { LD_PRELOAD } = withDefinitions(gpu.gfx, { ...events, ...Object.fromEntries(derived) });
    const kernel = await compile('gpu/activity/known_counts.s');
    const { stdout } = succeeded(
      await linkedCase(['print', Object.keys(counters).join(), kernel], {
        env: { ...env, LD_PRELOAD: `${LD_PRELOAD} ${env.LD_PRELOAD ?? ''}` },
      }),
    );
    return Object.fromEntries(
      [...stdout.matchAll(/^(\w+) (.+)$/gm)].map(([, name = '', value]) => [name, Number(value)]),
    );
  }

  it.for(libraries)('select and reduce by dimension, through %s aqlprofile', async ([, env], context) => {
    needsVirtualGpu(context);
    if (!gpu.gfx.startsWith('gfx9')) context.skip('the events and the engines are those of gfx9');
    const [xccs, engines] = gpu.gfx === 'gfx942' ? [4, 2] : [1, 4];
    const inEngines = (indices: string): string => `select(SQ_WAVES,[DIMENSION_SHADER_ENGINE=[${indices}]])`;
    const parts = Array.from({ length: xccs * engines }, (_, part) => `P${part}`);
    const inPart = (part: number): string =>
      `select(SQ_WAVES,[DIMENSION_XCC=[${Math.floor(part / engines)}],DIMENSION_SHADER_ENGINE=[${part % engines}]])`;
    const values = await valuesOf(
      {
        ...Object.fromEntries(parts.map((name, part) => [name, inPart(part)])),
        FIRST: inEngines('0'),
        OTHERS: inEngines('1:3'),
        BUSIEST: 'reduce(reduce(SQ_WAVES,sum,[DIMENSION_XCC]),max)',
        MEAN: 'reduce(SQ_WAVES,avr,[DIMENSION_SHADER_ENGINE])',
        SAMPLES: 'select(0*SQ_WAVES+1,[DIMENSION_XCC=[0],DIMENSION_INSTANCE=[0]])',
      },
      env,
    );
    const byEngine = Array.from({ length: engines }, (_, engine) =>
      parts.reduce((sum, name, part) => sum + (part % engines === engine ? (values[name] ?? NaN) : 0), 0),
    );
    expect(byEngine.reduce((a, b) => a + b)).toBe(100);
    expect(new Set(byEngine).size).toBeGreaterThan(1);
    expect(values).toMatchObject({
      FIRST: byEngine[0],
      OTHERS: 100 - (byEngine[0] ?? NaN),
      BUSIEST: Math.max(...byEngine),
      MEAN: 100 / engines,
      SAMPLES: engines,
    });
  });

  it.for(libraries)('accumulate several levels at once, through %s aqlprofile', async ([, env], context) => {
    needsVirtualGpu(context);
    if (!gpu.gfx.startsWith('gfx9')) context.skip('the events and the engines are those of gfx9');
    // 100 waves of 11 instructions, 2 of them for LDS. On the virtual GPU, an instruction takes four cycles.
    const counters = {
      WAVES: 'accumulate(SQ_WAVES, NONE)',
      RESIDENT: 'reduce(accumulate(SQ_LEVEL_WAVES, HIGH_RES),sum)',
      COARSE: 'accumulate(SQ_LEVEL_WAVES, LOW_RES)',
      IN_LDS: 'accumulate(SQ_INST_LEVEL_LDS, HIGH_RES)',
      AGAIN: 'accumulate(SQ_INST_LEVEL_LDS, HIGH_RES)/2',
    };
    expect(await valuesOf(counters, env)).toEqual({
      WAVES: 100,
      RESIDENT: 4400,
      COARSE: 1100,
      IN_LDS: 800,
      AGAIN: 400,
    });
  });

  it('refuse to select a part that the GPU lacks', async (context) => {
    needsVirtualGpu(context);
    const env = withDefinitions(gpu.gfx, {
      SQ_WAVES,
      FAR: 'expression: "select(SQ_WAVES,[DIMENSION_XCC=[9]])"',
    });
    expect(await linkedCase(['print', 'FAR'], { env })).toMatchObject({
      status: 1,
      stdout: 'FAR cannot be counted: this GPU has no samples of XCC=9\n',
    });
  });

  it('refuse a set that is too large, and a formula that cannot be counted', async (context) => {
    needsVirtualGpu(context);
    const nine = Object.fromEntries(
      [...Array(9).keys()].map((event) => [`E${event}`, `block: SQ, event: ${event}`]),
    );
    const env = withDefinitions(gpu.gfx, {
      ...nine,
      SQ_WAVES,
      SQ_INSTS_VALU: 'block: SQ, event: 26',
      LEVEL: 'expression: "accumulate(ELSEWHERE, HIGH_RES)"',
      ELSEWHERE: 'block: NOWHERE, event: 1',
    });
    const { stdout } = succeeded(
      await linkedCase(['refusals', Object.keys(nine).join(), 'LEVEL', 'ELSEWHERE'], { env }),
    );
    expect(stdout.split('\n')).toEqual([
      'the set needs 9 SQ counters, and the GPU has 8',
      expect.stringContaining('LEVEL cannot be counted: it needs accumulate()'),
      expect.stringContaining('aqlprofile cannot find the block NOWHERE'),
      '',
    ]);
  });

  it('refuse an architecture that they do not know', async () => {
    const result = await linkedCase(['print', 'SQ_WAVES'], { env: withDefinitions('gfx000', { SQ_WAVES }) });
    expect(result).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('no counters are defined for gfx') as string,
    });
  });
});

describe('hipx trace --pmc', () => {
  it('puts the counters of matching kernels in the trace, the statistics, the timeline and the CSV', async () => {
    const out = scratchDir();
    const trace = join(out, 'trace');
    const options = ['--pmc', 'SQ_WAVES,SQ_INSTS_VALU', '--kernel-include-regex', 'incr'];
    succeeded(await hipxOnGpu(['trace', '-o', trace, ...options], await plainProgram('two-kernels')));

    const shown = succeeded(await hipx(['show', trace])).stdout.split('\n');
    expect(shown.filter((line) => line.includes('SQ_WAVES'))).toEqual([
      expect.stringMatching(/increment.*SQ_WAVES\W+5\b/),
    ]);
    expect(succeeded(await hipx(['stats', trace])).stdout).toMatch(
      /SQ_WAVES +SQ_INSTS_VALU +Name\n[^]* 5 +\d+ +increment/,
    );

    succeeded(await hipx(['export', trace, '-f', 'chrome', '-o', join(out, 'timeline.json')]));
    expect(readFileSync(join(out, 'timeline.json'), 'utf8')).toContain('"SQ_WAVES":5');

    succeeded(await hipx(['export', trace, '-f', 'csv', '-o', join(out, 'csv')]));
    const rows = readFileSync(fileIn(join(out, 'csv'), 'counter_collection.csv'), 'utf8')
      .trimEnd()
      .split('\n');
    expect(rows.slice(1)).toEqual([
      expect.stringMatching(/"increment\(int\*\)",64,.*"SQ_WAVES",5\b/),
      expect.stringContaining('"SQ_INSTS_VALU"'),
    ]);
  });

  it.for([
    [['--pmc', 'SQ_INST_VALU'], 'did you mean SQ_INSTS_VALU?'],
    [['--pmc', 'SQ_WAVES', '--kernel-include-regex', '('], 'Invalid regular expression'],
    [['--kernel-include-regex', 'gemm'], '--pmc, which is missing'],
  ] as const)('refuses %j before the program starts', async ([options, message]) => {
    const result = await hipxOnGpu(['trace', ...options], ['echo', 'started']);
    expect(result).toMatchObject({
      status: 125,
      stdout: '',
      stderr: expect.stringContaining(message) as string,
    });
  });
});

describe('hipx counters', () => {
  it('lists what the GPU offers', async () => {
    expect(succeeded(await hipx(['counters', '--vgpu'])).stdout).toMatch(/^SQ_WAVES +\S/m);
  });

  it('refuses an unknown architecture', async () => {
    const result = await hipx(['counters', '--gfx', 'gfx000']);
    expect(result).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('no counters are defined for gfx000') as string,
    });
  });
});
