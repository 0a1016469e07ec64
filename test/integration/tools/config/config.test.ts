import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';

import { describe, expect, it } from 'vitest';

import {
  hipxOnGpu,
  needsVirtualGpu,
  programsDir,
  run,
  type RunResult,
  scratchDir,
  sdkLibrary,
} from '../../../support/index.js';
import {
  app,
  kernels,
  LEAVE_UNDEFINED,
  printed,
  replacements,
  runApp,
  runHsaApp,
  SUM,
  swapped,
} from '../../gpu/code/support.js';

const RUN = ['run', '--config', 'config.toml'];
const NUMBERS = Array.from({ length: 128 }, (_, index) => index);

const folderWith = (config: string): string => scratchDir({ 'config.toml': config });
const text = (...path: string[]): string => readFileSync(join(...path), 'utf8');
const words = (...path: string[]): number[] => [
  ...new Int32Array(new Uint8Array(readFileSync(join(...path))).buffer),
];

/** Builds `source` around the address of a buffer that is dumped to out/buffer. */
function assembling(source: string, size: number): string {
  return `
    [logs]
    agent-log = "logs/agent.log"
    [[buffer]]
    size = ${size}
    dump-path = "out/buffer"
    addr-env-name = "ADDRESS"
    [init-command]
    exec = """clang-19 -x assembler-with-cpp --target=amdgcn-amd-amdhsa -mcpu=$HIPX_GPU_ARCH -nogpulib \\
      -mcode-object-version=4 ${LEAVE_UNDEFINED} -DBUFFER=$ADDRESS '${programsDir}/gpu/code/${source}' -o built.co"""
    required-return-code = 0
  `;
}

const DEBUG_BUFFER = `${assembling('stand_in.s', 512)}
  [[kernel-replace]]
  condition = { kernel-name = "_Z5scalePii.kd" }
  replace-name = "stand_in.kd"
  co-path = "built.co"`;

const TRAP_HANDLER = `${assembling('handler.s', 4)}
  [trap-handler]
  co-path = "built.co"
  handler-name = "handler"`;

async function withoutLauncher(cwd: string, mode: string): Promise<RunResult> {
  return run(await app(), [mode], {
    cwd,
    vgpu: 1,
    env: { HSA_TOOLS_LIB: sdkLibrary, INTERCEPT_CONFIG: 'config.toml' },
  });
}

describe('a config file', () => {
  it.each<[string, (cwd: string) => Promise<RunResult>]>([
    ['--config', (cwd) => runApp(RUN, ['trap'], { cwd })],
    [
      'INTERCEPT_CONFIG',
      (cwd) => runApp(['run'], ['trap'], { cwd, env: { INTERCEPT_CONFIG: 'config.toml' } }),
    ],
    ['HSA_TOOLS_LIB alone', (cwd) => withoutLauncher(cwd, 'trap')],
  ])('builds and sets a trap handler that writes to a buffer, by %s', async (_, start) => {
    const cwd = folderWith(TRAP_HANDLER);
    expect(await start(cwd)).toMatchObject({ status: 0, stdout: printed(SUM + 64), stderr: '' });
    expect(words(cwd, 'out/buffer')).toEqual([7]);
    expect(text(cwd, 'logs/agent.log')).toMatch(
      /^\[INFO] Allocated buffer of size 4 at (0x[\da-f]+)\n\[INFO] Executing init command `clang.*`\n\[INFO] Successfully set handler from built.co as the trap handler\n\[INFO] Buffer \1 has been written to out\/buffer\n$/,
    );
  });

  it('replaces a kernel with no launcher', async () => {
    const cwd = folderWith(DEBUG_BUFFER);
    expect(await withoutLauncher(cwd, 'once')).toMatchObject({ status: 0, stdout: printed(SUM), stderr: '' });
    expect(words(cwd, 'out/buffer')).toEqual(NUMBERS);
  });

  it('dumps its buffers though the program is killed', async () => {
    const cwd = folderWith(DEBUG_BUFFER);
    expect(await runApp(RUN, ['crash'], { cwd })).toMatchObject({ signal: 'SIGKILL' });
    expect(words(cwd, 'out/buffer')).toEqual(NUMBERS);
  });

  it('gives each GPU its own buffer, and code that is built for it', async (context) => {
    needsVirtualGpu(context, 'it needs two GPUs');
    const cwd = folderWith(DEBUG_BUFFER);
    expect(await runApp(RUN, ['each-gpu'], { cwd, vgpu: 2 })).toMatchObject({
      stdout: printed(SUM, SUM),
      stderr: '',
    });
    expect([words(cwd, 'out/buffer'), words(cwd, 'out/buffer.gpu1')]).toEqual([NUMBERS, NUMBERS]);
  });

  it("makes its logs and dumps the user's alone", async () => {
    const cwd = folderWith(`logs = { agent-log = "out/a/log", co-dump-dir = "out/b" }
      buffer = [{ size = 8, dump-path = "out/c/dump" }]`);
    await runApp(RUN, ['once'], { cwd });
    const made = readdirSync(join(cwd, 'out'), { recursive: true, encoding: 'utf8' });
    expect(made).toEqual(expect.arrayContaining(['a/log', expect.stringMatching(/^b\/.*\.co$/), 'c/dump']));
    expect(['.', ...made].filter((name) => statSync(join(cwd, 'out', name)).mode & 0o077)).toEqual([]);
  });

  it('keeps the files of two processes apart', async () => {
    const cwd = folderWith(`logs.agent-log = "%pid%.log"\nbuffer = [{ size = 8, dump-path = "dump" }]`);
    await hipxOnGpu(RUN, ['sh', '-c', '"$0" once; "$0" once', await app()], { cwd });
    const names = readdirSync(cwd).map((name) => name.replace(/\d+/, 'PID'));
    expect(names.sort()).toEqual(['PID.log', 'PID.log', 'config.toml', 'dump', 'dump.PID']);
    expect(words(cwd, 'dump')).toEqual([0, 0]);
  });

  it("logs and dumps code objects in libplugintercept's formats", async () => {
    const cwd = folderWith('[logs]\nco-log = "a/co.log"\nco-dump-dir = "b/c"');
    const bytes = readFileSync(await kernels());
    const crc = crc32(bytes).toString(16).padStart(8, '0');
    const co = (loadId: number): string => `CO 0x${crc} (co-load-id ${loadId})`;
    const query = (id: number, attribute: string): string =>
      `kernel-get-id ${id}: hsa_executable_symbol_get_info("_Z5scalePii.kd", HSA_EXECUTABLE_SYMBOL_INFO_${attribute}, ...)`;
    await runHsaApp(RUN, { cwd });

    expect(readFileSync(join(cwd, `b/c/${crc}.co`))).toEqual(bytes);
    const log = text(cwd, 'a/co.log')
      .replace(/\(0x[\da-f]+,/g, '(POINTER,')
      .replace(/symbols: .*_Z5scalePii\.kd.*/g, 'symbols: SYMBOLS');
    expect(log.split('\n').slice(1, 10)).toEqual([
      `[CO INFO] ${co(0)}: written to b/c/${crc}.co`,
      `[CO INFO] ${co(0)}: code object symbols: SYMBOLS`,
      `[CO INFO] ${co(0)}: ${query(1, 'KERNEL_OBJECT')}`,
      '[CO WARNING] Load #1 failed: hsa_code_object_reader_create_from_memory(POINTER, 0, ...) returned 4097',
      `[CO INFO] ${co(2)}: hsa_code_object_reader_create_from_memory(POINTER, ${bytes.length}, ...)`,
      `[CO WARNING] ${co(2)}: redundant load, same contents as ${co(0)}`,
      `[CO INFO] ${co(2)}: code object symbols: SYMBOLS`,
      `[CO INFO] ${co(2)}: ${query(2, 'KERNEL_OBJECT')}`,
      `[CO INFO] ${co(2)}: ${query(3, 'KERNEL_GROUP_SEGMENT_SIZE')}`,
    ]);
  });
});

describe('its rules', () => {
  const kernelRule = async (condition: string, name: string): Promise<string> =>
    `[[kernel-replace]]\ncondition = { ${condition} }\nreplace-name = "${name}"\nco-path = '${await replacements()}'\n`;

  async function factorsWith(config: string): Promise<number[]> {
    const { stdout, stderr } = await runHsaApp(RUN, { cwd: folderWith(config) });
    expect(stderr).toBe('');
    return stdout.split('\n', 3).map((line) => Number(line) / SUM);
  }

  it('pick a code object by its CRC and its load', async () => {
    const crc = `0x${crc32(readFileSync(await kernels())).toString(16)}`;
    const rule = `[[code-object-replace]]\ncondition = { co-crc = ${crc}, co-load-id = 3 }\nco-path = '${await swapped()}'`;
    expect(await factorsWith(rule)).toEqual([2, 2, 5]);
  });

  it('replace the whole kernel that one query asks about, LDS and all', async () => {
    expect(await factorsWith(await kernelRule('kernel-get-id = 4', 'moreLds'))).toEqual([2, 4, 2]);
  });

  it('let the first that matches win', async () => {
    const rules = [
      await kernelRule('kernel-get-id = 7', 'moreLds'),
      await kernelRule('kernel-name = "_Z5scalePii.kd", co-load-id = 2', 'moreScratch'),
      await kernelRule('kernel-name = "scale"', 'scale'),
    ];
    expect(await factorsWith(rules.join(''))).toEqual([6, 3, 4]);
  });

  it('replace a kernel of a code object that was replaced', async () => {
    const crc = crc32(readFileSync(await kernels()));
    const swap = `[[code-object-replace]]\ncondition.co-crc = ${crc}\nco-path = '${await swapped()}'\n`;
    const rule = await kernelRule(`co-crc = ${crc}, co-load-id = 2, kernel-name = "scale"`, 'scale');
    expect(await factorsWith(swap + rule)).toEqual([3, 5, 5]);
  });

  it('are reported if they never match, or if their file is missing', async () => {
    const cwd = folderWith(`logs.agent-log = "-"
      [[code-object-replace]]
      condition = { co-load-id = 2 }
      co-path = "absent.co"
      ${await kernelRule('co-crc = 1, kernel-name = "scale"', 'scale')}`);
    const { stdout, stderr } = await runHsaApp(RUN, { cwd });
    expect(stdout).toMatch(/^\[INFO] Substituting code object 0x\w{8} \(co-load-id 2\) with absent.co$/m);
    expect(stdout).toMatch(/^\[ERROR] Unable to load replacement code object from absent.co/m);
    expect(stdout).toContain(printed(2 * SUM, 2 * SUM, 2 * SUM, 'shut down'));
    expect(stderr).toContain('hipx: config.toml:5: [[kernel-replace]] never matched');
  });
});

describe('its init command', () => {
  const command = (code: number, seconds = 0): string => `
    buffer = [{ size = 24, size-env-name = "SIZE" }]
    init-command = { exec = "echo size $SIZE; echo why >&2; sleep ${seconds}; exit 3", required-return-code = ${code} }`;

  it('is compared by its exit code, is quiet if that fits, and is not taken for a hang', async () => {
    const result = await runApp(RUN, ['once'], {
      cwd: folderWith(command(3, 3)),
      env: { HIPX_HOOK_TIMEOUT: '2' },
    });
    expect(result).toMatchObject({ status: 0, stdout: printed(2 * SUM), stderr: '' });
  });

  it('ends the program otherwise, and shows its output', async () => {
    const result = await withoutLauncher(folderWith(command(0)), 'once');
    expect(result).toMatchObject({ status: 125, stdout: '' });
    expect(result.stderr).toContain(
      'has exited with code 3 (expected 0)\n=== Stdout:\nsize 24\n\n=== Stderr:\nwhy\n',
    );
  });
});

describe('a bad config file', () => {
  const BAD = '[[buffer]]\ndump-path = "dump"\nsize = "big"';

  it('keeps the launcher from starting the program', async () => {
    const result = await runApp(RUN, ['once'], { cwd: folderWith(BAD) });
    expect(result).toMatchObject({ status: 125, stdout: '' });
    expect(result.stderr).toMatch(/^hipx: config.toml:3: buffer.size must be an integer/);
  });

  it('is one line without a launcher, and the program runs as it would', async () => {
    const cwd = folderWith(BAD);
    const result = await withoutLauncher(cwd, 'once');
    expect(result).toMatchObject({ status: 0, stdout: printed(2 * SUM) });
    expect(result.stderr).toMatch(/^hipx: config.toml:3: .*runs without this file\n$/);
    expect(existsSync(join(cwd, 'dump'))).toBe(false);
  });
});
