// The programs of test/programs/session, and a tool that counts their calls.
import { copyFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import {
  compile,
  type CompileOptions,
  type Release,
  release,
  type RunResult,
  scratchDir,
  sdkLibrary,
  succeeded,
} from '../../support/index.js';

export const hipLibrary: string = join(release.libDir, `libamdhip64.so.${release.version.major}`);

const BESIDE_ITSELF = ['-Wl,--disable-new-dtags,-rpath,$ORIGIN'];

export function counterTool(): Promise<string> {
  // With a RUNPATH it would not get an unpacked release's C++ library.
  const linkFlags = ['-Wl,--disable-new-dtags'];
  return compile('session/counter.cpp', { kind: 'library', link: ['hipx'], linkFlags });
}

/** The variables that have the tool print these counts, with hipx preloaded. */
export async function counting(expected: Record<string, unknown>): Promise<NodeJS.ProcessEnv> {
  return { LD_PRELOAD: sdkLibrary, HIPX_TOOLS: await counterTool(), COUNT: Object.keys(expected).join(' ') };
}

/** Throws with the output unless the status is 0. */
export function countsIn(result: RunResult): Record<string, number> {
  const { stdout } = succeeded(result);
  return Object.fromEntries(
    [...stdout.matchAll(/^(\w+)=(\d+)$/gm)].map(([, name = '', n]) => [name, Number(n)]),
  );
}

export function kernelLibrary(linkFlags: readonly string[] = []): Promise<string> {
  return compile('session/kernel.hip', { kind: 'library', linkFlags });
}

export async function linkedProgram(options: CompileOptions = {}): Promise<string> {
  return compile('session/linked.c', {
    link: ['hip', 'hsa'],
    libraries: [await kernelLibrary()],
    ...options,
  });
}

export function loadingProgram(): Promise<string> {
  return compile('session/loading.c');
}

export async function extensionLibrary(options: CompileOptions = {}): Promise<string> {
  const libraries = [await kernelLibrary()];
  return compile('session/extension.c', { kind: 'library', link: ['hip', 'hsa'], libraries, ...options });
}

/** For a source that includes hsa_api_trace.h. */
export function hsaTableFlags(on: Release = release): string[] {
  return ['-isystem', join(on.includeDir, 'hsa')];
}

export function hsaOnlyProgram(on: Release = release): Promise<string> {
  return compile('session/hsa_only.cpp', { link: ['hsa'], flags: hsaTableFlags(on), release: on });
}

/** As in a Python wheel: the libraries side by side with a HIP of their own, whose name lacks the minor version. */
export async function wheel(): Promise<{ extension: string; hip: string }> {
  const kernel = await kernelLibrary([...BESIDE_ITSELF, '-Wl,-soname,libkernel.so']);
  const extension = await extensionLibrary({ libraries: [kernel], linkFlags: BESIDE_ITSELF });
  const dir = scratchDir();
  for (const file of [kernel, extension, hipLibrary]) copyFileSync(file, join(dir, basename(file)));
  return { extension: join(dir, basename(extension)), hip: join(dir, basename(hipLibrary)) };
}
