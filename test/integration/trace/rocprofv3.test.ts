// rocprofv3's command lines, with only the first word changed.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import {
  compileText,
  gpu,
  hipx,
  hipxOnGpu,
  needsVirtualGpu,
  type RunResult,
  scratchDir,
  succeeded,
} from '../../support/index.js';
import { query, querySqlite, readPerfetto } from '../../support/trace-readers.js';

const SOURCE = `
#include <hip/hip_runtime.h>
namespace ns {
template <typename T> __global__ void reverse(T* data) {
  __shared__ T tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}
}
__global__ void clear(float* data) { data[0] = 0; }
int main(int argc, char** argv) {
  float* data = nullptr;
  if (hipMalloc(&data, 256) != hipSuccess) return 9;
  for (int blocks = 1; blocks <= 3; blocks++) ns::reverse<<<blocks, 64, 1000>>>(data);
  clear<<<1, 1>>>(data);
  puts("ran");
  return hipDeviceSynchronize() != hipSuccess ? 9 : argc - 1;
}`;

async function trace(
  words: string,
  files: Record<string, string> = {},
  args: string[] = [],
): Promise<RunResult & { cwd: string; written: string[] }> {
  const cwd = scratchDir(files);
  const program = await compileText('two_kernels.hip', SOURCE);
  const result = await hipxOnGpu(['trace', ...words.split(' ')], [program, ...args], { cwd });
  const written = readdirSync(cwd, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !(entry.name in files))
    .map(({ parentPath, name }) => join(parentPath, name).slice(cwd.length + 1));
  return { ...result, cwd, written: written.sort() };
}

async function passing(...parameters: Parameters<typeof trace>): ReturnType<typeof trace> {
  const result = await trace(...parameters);
  succeeded(result);
  return result;
}

const counted = async (path: string): Promise<string[]> =>
  (await query(`FROM '${path}' ORDER BY Dispatch_Id, Counter_Name`)).map(
    (row) => `${String(row.Kernel_Name)} ${String(row.Grid_Size)} ${String(row.Counter_Name)}`,
  );

it('writes a database into a folder named after the host, by default', async () => {
  const { cwd, written, status, stdout } = await trace('--kernel-trace --hip-trace false -d out', {}, [
    'fail',
  ]);
  expect({ status, stdout }).toEqual({ status: 1, stdout: 'ran\n' });
  expect(written).toEqual([expect.stringMatching(`^out/${hostname()}/\\d+_results\\.db$`)]);
  const path = join(cwd, written[0] ?? '');
  expect(await querySqlite(path, 'SELECT name, total_calls FROM top_kernels ORDER BY 2')).toEqual([
    { name: 'clear(float*)', total_calls: 1 },
    { name: 'void ns::reverse<float>(float*)', total_calls: 3 },
  ]);
  expect(await querySqlite(path, 'SELECT * FROM regions')).toEqual([]);
  expect(await querySqlite(path, 'PRAGMA foreign_key_check')).toEqual([]);
  const agents = await querySqlite(path, "SELECT name FROM rocpd_info_agent WHERE type = 'GPU'");
  expect(agents[0]).toEqual({ name: gpu.gfx });
});

it("gives the CSV rocprofv3's values, and describes its agents", async () => {
  const { cwd, written, stderr } = await trace('-r --stats -T -S -d out -o %tag% -f csv pftrace json');
  expect(written.map((name) => name.replace(/^out\/two_kernels[^_]*_/, ''))).toEqual([
    ...['agent_info.csv', 'domain_stats.csv', 'hip_api_stats.csv', 'hip_api_trace.csv', 'kernel_stats.csv'],
    ...['kernel_trace.csv', 'memory_allocation_stats.csv', 'memory_allocation_trace.csv', 'results.pftrace'],
  ]);
  expect(stderr).toContain("hipx cannot write rocprofv3's json");
  expect(stderr).toMatch(/ 3 .*ns::reverse<float>/);
  const [kernel] =
    await query(`SELECT k.*, a.Name, a.Agent_Type, a.Wave_Front_Size FROM '${cwd}/out/*_kernel_trace.csv' k
    JOIN '${cwd}/out/*_agent_info.csv' a ON k.Agent_Id = 'Agent ' || a.Logical_Node_Id ORDER BY Dispatch_Id`);
  // 256 static bytes take a whole block, and the 1,000 dynamic ones do not count.
  expect(kernel).toMatchObject({
    Kernel_Name: 'reverse',
    LDS_Block_Size: 512n,
    Name: gpu.gfx,
    Agent_Type: 'GPU',
  });
  expect(Number(kernel?.VGPR_Count) % 4).toBe(0);
  expect(kernel?.VGPR_Count).toBeGreaterThan(0);
  expect(kernel?.SGPR_Count).toBe(gpu.gfx.startsWith('gfx1') ? 128n : 16n);
  expect(
    await query(`SELECT Calls FROM '${cwd}/out/*_domain_stats.csv' WHERE Name = 'KERNEL_DISPATCH'`),
  ).toEqual([{ Calls: 4n }]);
  const slices = readPerfetto(join(cwd, written.at(-1) ?? '')).flatMap(({ event }) => event?.name ?? []);
  expect(slices.filter((name) => name === 'reverse')).toHaveLength(3);
});

it('runs a pass for each line of a text file, and ends as the program did', async () => {
  const files = { 'in.txt': '# two\r\npmc: SQ_WAVES GRBM_COUNT\r\npmc: SQ_INSTS_VALU\r\n' };
  const words = '-i in.txt --kernel-exclude-regex rev -T --output-format csv -d . -o x';
  const { cwd, status, stdout } = await trace(words, files, ['fail']);
  expect({ status, stdout }).toEqual({ status: 1, stdout: 'ran\nran\n' });
  expect(await counted(`${cwd}/pmc_1/x_counter_collection.csv`)).toEqual([
    'clear 1 GRBM_COUNT',
    'clear 1 SQ_WAVES',
  ]);
  expect(await counted(`${cwd}/pmc_2/x_counter_collection.csv`)).toEqual(['clear 1 SQ_INSTS_VALU']);
});

it("follows each job's own options, unless the command line has set them", async () => {
  const yaml = `jobs:
  - pmc: [SQ_WAVES]
    kernel_include_regex: reverse|clear
    kernel_exclude_regex: clear
    kernel_iteration_range: "[2-3]"
    truncate_kernels: True
    output_format: [csv]
    output_file: ignored
  - hip_trace: yes
    kernel_trase: true
    hsa_finalize_trace: false
    log_level: info`;
  const { cwd, written, stderr } = await passing('-i in.yaml --output-file x', { 'in.yaml': yaml });
  expect(await counted(`${cwd}/pass_1/x_counter_collection.csv`)).toEqual([
    'reverse 128 SQ_WAVES',
    'reverse 192 SQ_WAVES',
  ]);
  expect(stderr).toMatch(/in\.yaml: job 2: kernel_trase has no effect.*kernel_trace/);
  expect(stderr).not.toContain('finalize');
  expect(written.filter((name) => !name.startsWith('pass_1/x_'))).toEqual(['pass_2/x_results.db']);
  expect(
    await querySqlite(
      `${cwd}/pass_2/x_results.db`,
      "SELECT count(*) AS n FROM regions WHERE name = 'hipLaunchKernel'",
    ),
  ).toEqual([{ n: 4 }]);
});

it('makes a pass of each --pmc, and keeps the traces where -o has its own meaning', async () => {
  const { cwd } = await passing('--pmc SQ_WAVES --pmc SQ_INSTS_VALU GRBM_COUNT -o out -f rocpd');
  const namesIn = (pass: string): string[] =>
    Object.keys(
      [...openTrace(join(cwd, 'out', pass)).activity()].find(({ kind }) => kind === 'kernel')?.counters ?? {},
    );
  expect(['pass_1', 'pass_2'].map(namesIn)).toEqual([['SQ_WAVES'], ['SQ_INSTS_VALU', 'GRBM_COUNT']]);
});

it("sums an event of GRBM over the GPU's parts in rocprofv3's files, and nowhere else", async (context) => {
  needsVirtualGpu(context, 'it needs to know how many parts there are');
  const { cwd } = await passing('--pmc GRBM_COUNT -o out');
  succeeded(await hipx(['export', 'out', '-f', 'csv', '-o', 'csv'], { cwd }));
  const [row] = await query(`SELECT Counter_Value::DOUBLE AS sum, Num_Xcc::DOUBLE AS parts
    FROM '${cwd}/csv/*_counter_collection.csv', '${cwd}/csv/*_agent_info.csv' WHERE Agent_Type = 'GPU' LIMIT 1`);
  const kernel = [...openTrace(join(cwd, 'out')).activity()].find(({ kind }) => kind === 'kernel');
  expect(row?.parts).toBe(gpu.gfx === 'gfx942' ? 8 : 1);
  expect(Number(row?.sum) / Number(kernel?.counters.GRBM_COUNT)).toBeCloseTo(Number(row?.parts), 0);
});

it.each([
  ['pmc: SQ_WAVES\npmc: SQ_WAVE', /in:2: .*SQ_WAVE.*SQ_WAVES/],
  ['pmc: NoSuchThing SQ_WAVES', /no counter NoSuchThing.*`hipx counters`/],
  ['jobs:\n- pmc: SQ_WAVES\n- kernel_trace: perhaps', /job 2: kernel_trace is invalid.*true or false/],
  ['jobs:\n- pmc: SQ_WAVES\n- output_format: [xml]', /job 2: output_format is invalid.*rocpd, csv/],
  ['jobs:\n- pmc: SQ_WAVES\n- {pmc: SQ_WAVES, kernel_exclude_regex: "("}', /job 2: .*\(/],
])('refuses %j before any pass has run', async (text, message) => {
  const { status, stdout, stderr, written } = await trace('-i in', { in: text });
  expect({ status, stdout, written }).toEqual({ status: 125, stdout: '', written: [] });
  expect(stderr).toMatch(message);
});

it('keeps the files of ranks that share a name apart, and replaces their own', async () => {
  const [cwd, program] = [scratchDir(), await compileText('two_kernels.hip', SOURCE)];
  for (const rank of ['1', '0', '1']) {
    const env = { PMI_RANK: rank, PMI_SIZE: '2' };
    succeeded(await hipxOnGpu(['trace', '--kernel-trace', '-d', '.', '-o', 'same'], [program], { cwd, env }));
  }
  expect(readdirSync(cwd).filter((name) => !name.startsWith('.'))).toEqual([
    'same_rank0_results.db',
    'same_results.db',
  ]);
});

it("gives an -o with placeholders rocprofv3's meaning, and says if a range leaves no counters", async () => {
  const { written, stderr } = await passing(
    '--pmc SQ_WAVES --kernel-iteration-range 4-9 -o %pgid%_%psid%_%psize%',
  );
  expect(written).toEqual([expect.stringMatching(/^\d+_\d+_\d+_results\.db$/)]);
  expect(stderr).toMatch(/leaves no counters.* more than 3/);
});

it('prints no lines for --summary-groups, and names no file that it has not written', async () => {
  const [summed, empty] = await Promise.all([
    passing('--summary-groups A|B --hip-trace'),
    passing('--marker-trace -f csv'),
  ]);
  expect(summed.stderr).toContain('\nCalls\n');
  expect(summed.stderr).not.toContain('hipMalloc(');
  expect(empty.written).toEqual([]);
  expect(empty.stderr).not.toContain('wrote');
});

it('keeps the trace if the files cannot be written', async () => {
  const { cwd, status, stderr } = await trace('--kernel-trace -d . -o taken/x', { taken: 'a file' });
  const [, folder = ''] = /the trace stays in (\S+),/.exec(stderr) ?? [];
  expect([status, existsSync(join(cwd, folder)), readFileSync(join(cwd, 'taken'), 'utf8')]).toEqual([
    125,
    true,
    'a file',
  ]);
  expect([...openTrace(join(cwd, folder)).activity()]).toHaveLength(4);
});
