import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { RecordKind } from '../../../sdk/ts/formats/container/index.js';
import { packageRoot } from '../../../sdk/ts/base/installation.js';
import { runProcess, type RunResult, succeeded } from '../../support/process.js';
import { scratchDir, scratchFile } from '../../support/scratch.js';
import { query, readChrome } from '../../support/trace-readers.js';
import { fixtureFolder, fixtureRecords, writeRecords } from '../formats/trace/fixture.js';
import { hipx, hipxCommand, WITHOUT_ROCM } from '../without-rocm.js';

const folder = fixtureFolder();

function longTrace(): string {
  const calls = fixtureRecords.filter(({ kind }) => kind === RecordKind.Call);
  return writeRecords([...fixtureRecords, ...Array.from({ length: 4000 }, () => calls).flat()]);
}

it('shows chosen events, with no ROCm and no build', async () => {
  const { stdout } = succeeded(await hipx('show', folder, '-e', '@launch,@gpu-copy'));
  expect(stdout.split('\n').map((line) => /^#|(?<=#\d+ )\w+/.exec(line)?.[0])).toEqual([
    '#',
    'hipLaunchKernel',
    'hipLaunchKernel',
    'copy',
    undefined,
  ]);
  expect(existsSync(WITHOUT_ROCM.HIPX_BUILD_DIR)).toBe(false);
});

it('carries counters into every output', async () => {
  const out = scratchDir();
  for (const format of ['chrome', 'csv', 'parquet'])
    succeeded(await hipx('export', folder, '-f', format, '-o', join(out, format)));
  expect((await hipx('stats', folder)).stdout).toMatch(/SQ_WAVES +Name\n.* 7 +add\(int\*, int\)/);
  expect(readChrome(join(out, 'chrome')).flatMap(({ args }) => args?.SQ_WAVES ?? [])).toEqual([6, 1]);
  expect(
    await query(
      `SELECT Counter_Name AS name, Counter_Value AS value, Grid_Size AS items FROM '${out}/csv/*_counter_collection.csv'`,
    ),
  ).toEqual([
    { name: 'SQ_WAVES', value: 6n, items: 384n },
    { name: 'SQ_WAVES', value: 1n, items: 32n },
  ]);
  expect(
    await query(`SELECT sum(counters['SQ_WAVES']) AS waves FROM read_parquet('${out}/parquet')`),
  ).toEqual([{ waves: 7 }]);
});

it('says what CSV files cannot: that the GPU was virtual, or that there are none', async () => {
  const exported = (trace: string): Promise<RunResult> =>
    hipx('export', trace, '-f', 'csv', '-o', scratchDir());
  expect(succeeded(await exported(folder)).stderr).toMatch(/^hipx: this ran on the virtual GPU.*\n$/);
  const empty = writeRecords(fixtureRecords.filter(({ kind }) => kind < RecordKind.Call));
  expect(succeeded(await exported(empty)).stderr).toMatch(/^hipx: the trace has no rows/);
});

it("answers the manual's query", async () => {
  const path = join(scratchDir(), 'run1.parquet');
  succeeded(await hipx('export', folder, '-f', 'parquet', '-o', path));
  const sql =
    /```sql\n([^`]*)```/.exec(readFileSync(join(packageRoot, 'docs/tracing.md'), 'utf8'))?.[1] ?? '';
  expect(await query(sql.replaceAll('run1.parquet', path))).toMatchObject([
    { rank: 2, name: 'add(int*, int)', launches: 2n },
  ]);
});

it('exports kernels with short names, if asked to', async () => {
  const out = scratchDir();
  for (const format of ['chrome', 'parquet'])
    succeeded(await hipx('export', folder, '-T', '-f', format, '-o', join(out, format)));
  expect(readChrome(join(out, 'chrome')).map(({ name }) => name)).toContain('add');
  expect(await query(`SELECT name FROM read_parquet('${out}/parquet') WHERE kind = 'kernel'`)).toContainEqual(
    { name: 'add' },
  );
});

it('exports over a file only when asked, and leaves nothing behind when it fails', async () => {
  const path = scratchFile('old.json', 'mine');
  expect(await hipx('export', folder, '-f', 'chrome', '-o', path)).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('--force') as string,
  });
  expect(readFileSync(path, 'utf8')).toBe('mine');
  succeeded(await hipx('export', folder, '-f', 'chrome', '-o', path, '--force'));
  expect(readChrome(path).length).toBeGreaterThan(10);
  expect(readdirSync(join(path, '..'))).toEqual(['old.json']);
  expect(await hipx('export', folder, '-f', 'chrome', '-o', '/dev/full')).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/^hipx: cannot write .*ENOSPC.*\n$/) as string,
  });
});

it('ends quietly when its reader does', async () => {
  expect(await runProcess('sh', ['-c', '"$0" show "$1" | head -1', hipxCommand, longTrace()])).toMatchObject({
    status: 0,
    stderr: '',
  });
});

it('draws bars and shows progress on a terminal, and only there', async () => {
  const onTerminal = async (command: string): Promise<string> =>
    succeeded(
      await runProcess('script', ['-qec', command, '/dev/null'], {
        env: { HIPX: hipxCommand, SHORT: folder, LONG: longTrace() },
      }),
    ).stdout;
  expect(await onTerminal('"$HIPX" stats "$SHORT"')).toContain('█');
  expect((await hipx('stats', folder)).stdout).not.toContain('█');
  // The reader takes its first byte and then pauses, which makes the export long on any machine.
  expect(
    await onTerminal('"$HIPX" export "$LONG" -f chrome -o - | { head -c1; sleep 0.5; cat; } >/dev/null'),
  ).toMatch(/hipx: exporting \d+%/);
});
