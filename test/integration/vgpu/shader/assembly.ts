// Runs kernels that are written in assembly on the real HSA runtime.
import { readFileSync } from 'node:fs';
import { compile, compileText, run, type RunResult, scratchFile } from '../../../support/index.js';
import { rdnaCode } from './rdna/spelling.js';
import { hasScratchInstructions, isRdna } from './target.js';

export interface Kernel {
  code: string;
  /** Directives for the descriptor, without `.amdhsa_`. They replace the usual ones of their names. */
  descriptor?: readonly string[];
}

export interface Launch {
  /** In work-items, as "x,y,z". */
  grid?: number | string;
  group?: number | string;
  lds?: number;
  scratch?: number;
  /** Puts the data in one page, which is followed by a hole. */
  page?: 'writable' | 'read-only';
  /** Names of other kernels: one to install as the trap handler, and one to run first. */
  handler?: string;
  before?: string;
  /** Waits until the runtime has been interrupted about the signal, which is the second argument. */
  interrupt?: boolean;
  /** Destroys the queue as soon as the kernel has set the first byte of the data. */
  cancel?: boolean;
  env?: NodeJS.ProcessEnv;
}

export interface Outcome extends RunResult {
  data: Uint32Array;
}

const DESCRIPTOR = [
  ...(hasScratchInstructions
    ? ['user_sgpr_dispatch_ptr 1', 'user_sgpr_queue_ptr 1', 'enable_private_segment 1']
    : ['user_sgpr_private_segment_buffer 1']),
  'user_sgpr_kernarg_segment_ptr 1',
  'kernarg_size 16',
  'float_denorm_mode_32 3',
  'next_free_vgpr 128',
  'next_free_sgpr 64',
  'accum_offset 96',
];

/** Each kernel has its arguments at s[4:5], its group's id in s6, its own in v0, and on MI200 scratch in s[0:3]. */
function source(name: string, { code, descriptor = [] }: Kernel, lanes: number): string {
  const byName = new Map([...DESCRIPTOR, ...descriptor].map((text) => [text.split(' ')[0], text]));
  if (isRdna) byName.set('accum_offset', `wavefront_size32 ${Number(lanes === 32)}`);
  const directives = [...byName.values()].map((directive) => `.amdhsa_${directive}`);
  const header = ['.rodata', '.p2align 6', `.amdhsa_kernel ${name}`, ...directives, '.end_amdhsa_kernel'];
  const entry = ['.text', `.globl ${name}`, '.p2align 8', `.type ${name},@function`, `${name}:`];
  return [...header, ...entry, isRdna ? rdnaCode(code, lanes) : code, 's_endpgm', ''].join('\n');
}

export function assemble(kernels: Record<string, Kernel>, lanes = 64): Promise<string> {
  const sources = Object.entries(kernels).map(([name, kernel]) => source(name, kernel, lanes));
  return compileText('kernels.s', sources.join('\n'), {
    flags: isRdna && lanes === 64 ? ['-mwavefrontsize64'] : [],
  });
}

export async function runKernel(
  codeObject: string,
  name: string,
  { env, ...launch }: Launch = {},
  data: Uint32Array = new Uint32Array(1024),
): Promise<Outcome> {
  const runner = await compile('vgpu/shader/run_kernel.cpp', { link: ['hsa'], linkFlags: ['-rdynamic'] });
  const file = scratchFile('data', new Uint8Array(data.buffer));
  const options = Object.entries(launch).map(([key, value]) => `${key}=${String(value)}`);
  const result = await run(runner, [name, file, ...options], {
    vgpu: 1,
    env: { ...env, KERNELS: codeObject },
  });
  return { ...result, data: new Uint32Array(new Uint8Array(readFileSync(file)).buffer) };
}

/** The mnemonics in the interpreter's table that the run came to, or that it did not. */
export function mnemonics({ stdout }: Outcome, usage: 'used' | 'unused'): string[] {
  const lines = stdout.split('\n').map((line) => line.split(' '));
  return lines.flatMap(([name = '', state]) => (state === usage ? name : []));
}
