// The programs and the code that the tests of code objects share.
import {
  compile,
  type CompileOptions,
  hipxOnGpu,
  type RunOptions,
  type RunResult,
  scratchFile,
} from '../../../support/index.js';

/** Of the numbers that app.hip starts with. */
export const SUM = 8128;

export const app = (): Promise<string> => compile('gpu/code/app.hip', { libraries: ['dl'] });

export const hsaApp = (): Promise<string> =>
  compile('gpu/code/hsa_loads.cpp', { link: ['hsa'], libraries: ['dl'], flags: ['-Isdk/include'] });

/** The app's own kernels, as a file. */
export const kernels = (): Promise<string> => compile('gpu/code/kernels.hip', { kind: 'code-object' });

export const swapped = (): Promise<string> =>
  compile('gpu/code/kernels.hip', { kind: 'code-object', flags: ['-DSWAPPED'] });

export const replacements = (): Promise<string> => compile('gpu/code/replacements.hip', { kind: 'bundle' });

/** Lets assembly leave the program's variables undefined. */
export const LEAVE_UNDEFINED = '-Wl,--unresolved-symbols=ignore-all';

export const standIn = (options: CompileOptions = {}): Promise<string> =>
  compile('gpu/code/stand_in.s', { flags: [LEAVE_UNDEFINED], ...options });

/** What a program prints that ends well, after these sums. */
export function printed(...lines: (number | string)[]): string {
  return [...lines, 'ok', ''].join('\n');
}

/** `body` has all of the SDK as `hipx`. */
export function toolOf(body: string): string {
  return scratchFile('tool.ts', `import * as hipx from 'hipx';\n${body}`);
}

export async function runApp(verb: string[], args: string[], options: RunOptions = {}): Promise<RunResult> {
  return hipxOnGpu(verb, [await app(), ...args], options);
}

export async function runHsaApp(verb: string[], options: RunOptions = {}): Promise<RunResult> {
  return hipxOnGpu(verb, [await hsaApp(), 'every-route'], { ...options, env: { KERNELS: await kernels() } });
}

export const cppTool = (): Promise<string> =>
  compile('gpu/code/tool.cpp', { kind: 'library', link: ['hipx'] });
