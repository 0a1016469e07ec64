import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, expect, it } from 'vitest';

import { openTrace } from '../../../../sdk/ts/formats/trace/trace.js';
import { exportTrace } from '../../../../sdk/ts/tools.js';
import { scratchDir } from '../../../support/scratch.js';
import { querySqlite } from '../../../support/trace-readers.js';
import { fixtureFolder, fixtureRecords, writeRecords } from '../../formats/trace/fixture.js';

const folder = fixtureFolder();
const events = [...openTrace(folder)];
const output = join(scratchDir(), 'results.db');
const select = (sql: string): Promise<Record<string, unknown>[]> => querySqlite(output, sql);

beforeAll(async () => {
  await exportTrace(folder, { format: 'rocpd', output });
});

it('has the published tables, columns, types and references', async () => {
  const rows = await select(`
    WITH suffix AS (SELECT value FROM rocpd_metadata WHERE tag = 'uuid')
    SELECT replace(substr(t.name, 7), suffix.value, '') || ': ' || (
      SELECT group_concat(c.name || ':' || c.type || iif(c."notnull", '!', '') || coalesce((
        SELECT '>' || replace(substr(k."table", 7), suffix.value, '')
        FROM pragma_foreign_key_list(t.name) k WHERE k."from" = c.name), ''), ' ')
      FROM pragma_table_info(t.name) c) AS line
    FROM sqlite_master t, suffix WHERE t.type = 'table' ORDER BY replace(t.name, suffix.value, '')`);
  const published = readFileSync(join(import.meta.dirname, 'rocpd-columns.txt'), 'utf8');
  expect(rows.map(({ line }) => line)).toEqual(published.trimEnd().split('\n').slice(1));
});

it("keeps the published schema's rules", async () => {
  expect(await select('PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
  expect(await select('PRAGMA foreign_key_check')).toEqual([]);
  expect(await select('SELECT string FROM rocpd_string GROUP BY string HAVING count(*) > 1')).toEqual([]);
  expect(await select("SELECT value FROM rocpd_metadata WHERE tag = 'schema_version'")).toEqual([
    { value: '3' },
  ]);
  expect(await select('SELECT DISTINCT type FROM rocpd_info_agent ORDER BY 1')).toEqual([
    { type: 'CPU' },
    { type: 'GPU' },
  ]);
});

it('has every call with its arguments, and ties each kernel and its counter to its launch', async () => {
  const calls = events.filter((event) => event.kind === 'call' && event.domain !== 'roctx');
  expect(
    await select("SELECT name, start, duration FROM regions WHERE category LIKE 'H%' ORDER BY id"),
  ).toEqual(calls.map(({ name, start, duration }) => ({ name, start: Number(start), duration })));
  expect(
    await select(`SELECT a.name, a.value FROM region_args a JOIN regions r USING (id, guid)
                  WHERE r.name = 'hipMalloc' AND a.name = 'size'`),
  ).toEqual([{ name: 'size', value: '4' }]);
  expect(
    await select(`SELECT r.name AS call, c.kernel_name, c.kernel_region, c.grid_size, c.counter_name, c.value
                  FROM counters_collection c JOIN regions r USING (stack_id, guid) ORDER BY c.value`),
  ).toEqual(
    [
      { grid_size: 32, value: 1 },
      { grid_size: 384, value: 6 },
    ].map((own) => ({
      ...{ call: 'hipLaunchKernel', kernel_name: 'add(int*, int)', kernel_region: 'step' },
      ...{ counter_name: 'SQ_WAVES', ...own },
    })),
  );
  expect(await select('SELECT name, total_calls FROM top_kernels')).toEqual([
    { name: 'add(int*, int)', total_calls: 2 },
  ]);
});

it('has views that all run, also over several processes', async () => {
  const two = writeRecords(fixtureRecords, writeRecords(fixtureRecords), 2);
  const path = join(scratchDir(), 'two.db');
  await exportTrace(two, { format: 'rocpd', output: path });
  const views = await querySqlite(path, "SELECT name FROM sqlite_master WHERE type = 'view'");
  const counts = views.map(({ name }) => `(SELECT count(*) FROM ${String(name)}) AS "${String(name)}"`);
  const [inOne] = await select(`SELECT ${counts.join()}`);
  const [inTwo] = await querySqlite(path, `SELECT ${counts.join()}`);
  expect(inOne).toMatchObject({ kernels: 2, counters_collection: 2 });
  expect(inTwo?.kernels).toBe(4);
  expect(inTwo?.regions).toBe(2 * Number(inOne?.regions));
});

it('is refused on the standard output, which cannot hold a database', async () => {
  await expect(exportTrace(folder, { format: 'rocpd', output: '-' })).rejects.toThrow(
    'must name a regular file',
  );
});
