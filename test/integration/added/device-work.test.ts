// Kernels, copies and fills are tied to the library call that caused them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import { compile, onGpu, programsDir, scratchDir, scratchFile } from '../../support/index.js';
import { query } from '../../support/trace-readers.js';
import { OwnHipx } from './abacus.js';

const SMALL = 'count=1, kind=scaler_plain';
const LARGE = 'count=32, kind=scaler_cleared';

const own = new OwnHipx();
const folder = scratchDir();
let command: string[];
beforeAll(async () => {
  const library = await compile('added/scaler.hip', { kind: 'library' });
  command = [await compile('added/use_scaler.cpp', { link: ['hip'], libraries: ['dl'] }), library];
  const notes = scratchFile('notes.toml', 'device = ["data"]');
  const header = join(programsDir, 'added/scaler.h');
  await own.succeeds('api', 'add', 'scaler', '--header', header, '--library', library, '--notes', notes);
  expect((await own.succeeds(...onGpu(['trace', '-o', folder], command))).stdout).toBe('21\n');
});

it("in a trace's records, and a pointer is followed only while it is the host's", () => {
  const trace = openTrace(folder);
  const calls = [...trace.calls()].filter(({ name }) => name === 'scaler_scale');
  expect(calls.map((call) => /factor=(\[3\]|0x)/.exec(call.argumentsText())?.[1])).toEqual([
    '[3]',
    '0x',
    '[3]',
  ]);
  const work = [...trace.activity()].sort((a, b) => Number(a.submitted - b.submitted));
  const causes = work.map(({ kind, libraryCall }) => [
    kind,
    calls.findIndex(({ callId }) => callId === libraryCall?.id),
  ]);
  expect(causes.join(' ')).toBe('copy,-1 copy,0 kernel,0 copy,1 kernel,1 copy,2 fill,2 kernel,2 copy,-1');
  expect(work.at(-2)?.libraryCall).toMatchObject({ name: 'scaler_scale', shape: LARGE });
  expect(trace.complete).toBe(true);
});

it('in lines, even if the calls are not traced', async () => {
  const { stderr } = await own.succeeds(...onGpu(['trace', '-e', '@gpu-kernel'], command));
  expect(stderr.match(/(?<=from=scaler_scale\()[^)]*/g)).toEqual([SMALL, SMALL, LARGE]);
});

it('in stats, by shape', async () => {
  const { libraryCalls } = JSON.parse((await own.succeeds('stats', folder, '--json')).stdout) as {
    libraryCalls: { name: string; count: number }[];
  };
  expect(Object.fromEntries(libraryCalls.map(({ name, count }) => [name, count]))).toEqual({
    [`scaler_scale(${SMALL})`]: 4,
    [`scaler_scale(${LARGE})`]: 3,
  });
});

it('in the exports', async () => {
  const out = scratchDir();
  const paths = { parquet: join(out, 'trace.parquet'), chrome: join(out, 'trace.json'), csv: out };
  for (const [format, path] of Object.entries(paths))
    await own.succeeds('export', folder, '-f', format, '-o', path);
  const rows = async (sql: string): Promise<unknown> => (await query(sql)).flatMap(Object.values);
  const kernels = [SMALL, SMALL, LARGE];
  expect(await rows(`select library_call_shape from '${paths.parquet}' where kind = 'kernel'`)).toEqual(
    kernels,
  );
  expect(await rows(`select Shape from '${out}/*_library_call_work.csv' where Kind = 'kernel'`)).toEqual(
    kernels,
  );
  expect(readFileSync(paths.chrome, 'utf8')).toContain(`"library_call_shape":"${LARGE}"`);
});

it("for a tool, whose hooks also see the library's launches and may call HIP", async () => {
  const tool = scratchFile(
    'tool.ts',
    `import { hip, onActivity, onEnter, onLaunch } from 'hipx';
     const ids: bigint[] = [];
     onEnter('scaler_scale', (args, { id }) => { ids.push(id); hip.hipSetDevice(99); console.error(typeof args.data); });
     onLaunch((launch) => console.error(launch.kernel.name));
     onActivity(({ kind, libraryCall }) => {
       if (kind === 'kernel') console.log(libraryCall?.name, ids.indexOf(libraryCall!.id));
     });`,
  );
  const { stdout, stderr } = await own.succeeds(...onGpu(['run', tool], command));
  expect(stdout.split('\n').sort()).toEqual(['', '21', 'scaler_scale 0', 'scaler_scale 1', 'scaler_scale 2']);
  expect(stderr).toMatch(/^(bigint\nscale.*\n){3}$/);
});
