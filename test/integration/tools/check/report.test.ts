// Mistakes on the host and in pools, and what the report and the command do with findings.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import type { CheckReport } from '../../../../sdk/ts/tools/check/check.js';
import type { Frame } from '../../../../sdk/ts/tools/check/describe.js';
import { hipx, hipxCommand, hipxOnGpu, onGpu, run, scratchDir, scratchFile } from '../../../support/index.js';
import { toolOf } from '../../gpu/code/support.js';
import { featuresProgram } from '../../vgpu/driver/cases.js';
import { casesProgram, casesSource, check, checkCases, lineOf } from './support.js';

const ownLine = (frames: readonly Frame[] = []): number | undefined =>
  frames.find(({ file }) => file === casesSource)?.line;

describe('finds', () => {
  it('copies and fills that are out of range, and does not make them', async () => {
    const { findings, stdout } = await checkCases([], 'copies');
    expect(stdout).toBe('11111\n');
    expect(
      findings.map(({ kind, function: name, stacks, message }) => [
        kind,
        name,
        ownLine(stacks.call),
        message,
      ]),
    ).toEqual(
      [
        [
          'out-of-bounds',
          'hipMemcpy',
          'COPY_TO',
          /^a write of 401 bytes at offset 0 of .* reaches 1 byte past its end$/,
        ],
        [
          'out-of-bounds',
          'hipMemcpy',
          'COPY_FROM',
          /^a read of 400 bytes at offset 4 of .* reaches 4 bytes past/,
        ],
        ['out-of-bounds', 'hipMemset', 'MEMSET', /reaches 40 bytes past/],
        ['out-of-bounds', 'hipMemcpy2D', 'ROWS', /reaches 4 bytes past/],
        ['use-after-free', 'hipMemset', 'STALE', /of a freed allocation of 400 bytes of device memory$/],
      ].map(([kind, name, word, message]) => [
        kind,
        name,
        lineOf(word as string),
        expect.stringMatching(message as RegExp) as unknown,
      ]),
    );
  });

  it('a free inside an allocation, and a second free though HIP would have used the address again', async () => {
    const { findings, stdout } = await checkCases(['--leaks'], 'frees');
    expect(stdout).toBe('11\n');
    expect(
      findings.map(({ kind, stacks }) => [
        kind,
        ...[stacks.call, stacks.allocation, stacks.free].map(ownLine),
      ]),
    ).toEqual([
      ['invalid-free', lineOf('INSIDE'), lineOf('ALLOCATE'), undefined],
      ['double-free', lineOf('SECOND_FREE'), lineOf('ALLOCATE'), lineOf('FIRST_FREE')],
    ]);
  });

  it('leaks, by the stack that allocated', async () => {
    expect((await checkCases(['--leaks'], 'leak')).findings).toMatchObject([
      { kind: 'leak', count: 3, message: '1200 bytes of device memory in 3 allocations, never freed' },
      { kind: 'leak', count: 1, allocation: { size: 24, kind: 'pinned' } },
    ]);
  });

  it('overruns of pinned and managed memory, wild pointers, and a use after a free in stream order', async () => {
    const { findings } = await checkCases([], 'kinds', 'wild', 'stream-order');
    const summary = findings.map(({ kind, access, allocation, count }) =>
      [kind, access?.kind, allocation?.kind, count].join(' '),
    );
    expect(summary.sort()).toEqual([
      'out-of-bounds read  1',
      'out-of-bounds read  1',
      'out-of-bounds read managed 1',
      'out-of-bounds read pinned 1',
      'out-of-bounds write  1',
      'out-of-bounds write  1',
      'out-of-bounds write pinned 1',
      'use-after-free write device 7',
    ]);
  });

  it('a copy to the host of what nothing has written, though it was copied on the GPU first', async () => {
    const { findings } = await checkCases(['--uninitialized'], 'read-back');
    expect(findings).toMatchObject([
      { kind: 'uninitialized', function: 'hipMemcpy', allocation: { offset: 200 } },
    ]);
    expect(ownLine(findings[0]?.stacks.call)).toBe(lineOf('READ_BACK'));
  });

  it('the allocation of an overrun that a reset follows', async () => {
    expect((await checkCases([], 'overrun-reset')).findings).toMatchObject([{ allocation: { size: 400 } }]);
  });

  it('each overrun while threads allocate, launch and free', async () => {
    const { findings, checked } = await checkCases([], 'threads');
    expect(findings).toMatchObject([{ kind: 'out-of-bounds', count: 4, allocation: { size: 420 } }]);
    expect(checked.launches).toBe(40);
  });

  it('an overrun from one declared buffer into the next, or into the rest of its pool', async () => {
    const tool = toolOf(`let count = 0;
      hipx.onExit('hipMemsetD32', ({ dest }) => void hipx.declareBuffer({ address: dest, size: 400, name: 'tensor ' + ++count }));`);
    expect((await checkCases([], 'pool')).findings).toEqual([]);
    const { findings } = await checkCases([tool], 'pool');
    expect(findings.map(({ message, count }) => `${count} ${message}`).sort()).toEqual([
      '1 a read of 4 bytes just past the end of the buffer "tensor 2" of 400 bytes',
      '1 a read of 4 bytes just past the end of the buffer "tensor 3" of 400 bytes',
      '1 a write of 4 bytes just past the end of the buffer "tensor 3" of 400 bytes',
      '2 a write of 4 bytes just past the end of the buffer "tensor 1" of 400 bytes',
    ]);
  });
});

describe('the report', () => {
  it('says all about a finding, once, on stderr', async () => {
    const { status, stdout, stderr } = await hipxOnGpu(['check'], [await casesProgram(), 'overrun']);
    const at = (word: string): string => `${casesSource}:${lineOf(word)}`;
    expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
    const lines = stderr.split('\n').filter((line) => !/^ {6}main /.test(line));
    expect(lines).toEqual([
      'hipx: out-of-bounds: a write of 4 bytes just past the end of an allocation of 400 bytes of device memory',
      `    in fill(int*, int) at ${at('FILL')}`,
      '    by thread (100, 0, 0) of block (0, 0, 0)',
      '    through argument 0',
      expect.stringMatching(/^ {4}in process \d+$/),
      '    6 times; this was the first',
      '    launched at',
      expect.stringContaining(`overrun() (${at('OVERRUN')})`),
      '    allocated at',
      expect.stringContaining(at('ALLOCATE')),
      'hipx: checked 2 launches of 1 kernel: 1 finding',
      '',
    ]);
  });

  it('gives the instruction where there is no -g', async () => {
    const { stderr } = await hipxOnGpu(['check'], [await featuresProgram(), 'use-after-free']);
    expect(stderr).toMatch(/^hipx: use-after-free: .*\n {4}in addToEach\(.*\) at \+0x\w+, global_load_\w+ v/);
  });

  it('names what was not checked', async () => {
    const { status, stderr, unchecked } = await checkCases(
      ['-k', '^add$', '--leaks'],
      'overrun',
      'kinds',
      'leak',
      'vanish',
    );
    expect(status).toBe(1);
    expect(unchecked).toContainEqual({
      kernel: 'fill(int*, int)',
      launches: 2,
      reason: 'it does not match -k',
    });
    expect(stderr).toContain('hipx: checked 1 launch of 1 kernel: 3 findings\n');
    expect(stderr).toContain('hipx: not checked: 2 launches of fill(int*, int): it does not match -k\n');
    expect(stderr).toMatch(/hipx: not checked: leaks in process \d+, which did not run to its end\n/);
    expect(stderr).toMatch(/hipx: not checked: any kernel that was still running when process \d+ ended/);
  });

  it('names the process of each finding', async () => {
    const { findings, checked } = await checkCases([], 'child');
    expect(findings).toMatchObject([{ count: 6 }, { count: 6 }]);
    expect(new Set(findings.map(({ pid }) => pid)).size).toBe(2);
    expect(checked).toEqual({ launches: 4, kernels: 1, processes: 2 });
  });

  it('names the rank, with hipx outside or inside mpiexec', async () => {
    const command = [await casesProgram(), 'overrun'];
    const { findings } = await check([], ['mpiexec', '-n', '2', ...command]);
    expect(findings.map(({ rank }) => rank).sort()).toEqual([0, 1]);

    const cwd = scratchDir();
    const each = [hipxCommand, ...onGpu(['check', '--error-exitcode', '0', '--json', 'found.json'], command)];
    const { stderr } = await run('mpiexec', ['-n', '2', ...each], { cwd });
    expect(readdirSync(cwd).sort()).toEqual(['rank0of2-found.json', 'rank1of2-found.json']);
    const report = JSON.parse(readFileSync(join(cwd, 'rank1of2-found.json'), 'utf8')) as CheckReport;
    expect(report.findings).toMatchObject([{ rank: 1 }]);
    expect(stderr).toContain('hipx: rank 1: checked 2 launches');
  });
});

describe('the command', () => {
  it("ends with the program's status, or else with the one for findings", async () => {
    expect((await checkCases([], 'overrun', 'fail')).status).toBe(3);
    expect((await checkCases(['--error-exitcode', '42'], 'overrun')).status).toBe(42);
  });

  it('leaves out suppressed findings, and names the lines that took none', async () => {
    const file = scratchFile('known.txt', '# known\nout-of-bounds fill\nleak leak\nrace *\n');
    const { status, stderr, findings } = await checkCases(
      ['--leaks', '--suppressions', file],
      'overrun',
      'leak',
    );
    expect({ status, findings }).toEqual({ status: 0, findings: [] });
    expect(stderr).toBe(
      `hipx: ${file}:4 suppressed nothing\nhipx: checked 2 launches of 1 kernel: no findings, and 3 suppressed\n`,
    );
  });

  it('refuses a wrong suppression, a wrong status and a report that it cannot write, before the program runs', async () => {
    const file = scratchFile('known.txt', 'race *\nout-of-bound fill\n');
    for (const [flags, message] of [
      [
        ['--suppressions', file],
        `${file}:2: "out-of-bound" is no kind of finding; did you mean out-of-bounds?`,
      ],
      [['--error-exitcode', '256'], 'It must be from 0 to 255.'],
      [['--json', '/no/such/folder/report.json'], 'cannot write /no/such/folder/report.json'],
    ] as const) {
      const result = await hipx(['check', ...flags, '--', 'echo', 'ran']);
      expect(result).toMatchObject({
        status: 125,
        stdout: '',
        stderr: expect.stringContaining(message) as unknown,
      });
    }
  });
});
