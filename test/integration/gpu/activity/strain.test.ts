import { beforeEach, describe, expect, it } from 'vitest';
import {
  compile,
  type CompileOptions,
  compileText,
  needsVirtualGpu,
  ownAqlprofileDir,
  run,
  type RunOptions,
  type RunResult,
} from '../../../support/index.js';
import { expectPass } from '../../vgpu/driver/cases.js';

beforeEach((context) => needsVirtualGpu(context, "the kernels are written for the virtual GPU's targets"));

function compileCases(kind: CompileOptions['kind']): Promise<string> {
  return compile('gpu/activity/hsa_strain.cpp', { kind, link: ['hipx', 'hsa'], optimize: 0 });
}

async function runWithKernels(program: string, name: string, options: RunOptions): Promise<RunResult> {
  const KERNELS = await compile('vgpu/driver/kernels.s');
  const env = { KERNELS, LD_LIBRARY_PATH: ownAqlprofileDir, ...options.env };
  return run(program, [name], { vgpu: 1, timeout: 30_000, ...options, env });
}

async function strainCase(name: string, options: RunOptions = {}): Promise<RunResult> {
  return runWithKernels(await compileCases('program'), name, options);
}

describe('in a plain HSA program', () => {
  it.for([
    ['a batch of packets may outgrow the ring', 'batch'],
    ['launches wait for an activity hook that is far behind', 'slow-listener'],
    ['a queue that is destroyed with work in it holds nothing up', 'dead-queue'],
    ['threads that start HSA together are all counted', 'racing-starts'],
    ['no feature registers a fork handler of its own', 'fork-handlers'],
  ] as const)('%s', async ([, name]) => {
    const result = await strainCase(name);
    expectPass(result);
    expect(result.stderr).not.toContain('hipx:');
  });

  it('kernels still run when hipx is out of memory, and it says so once', async () => {
    const result = await strainCase('no-memory');
    expectPass(result);
    expect(result.stderr.match(/^hipx: .*/gm)).toEqual([expect.stringContaining('std::bad_alloc')]);
  });

  it('counters can be selected while another thread loads a library', async () => {
    const source =
      '#include <signal.h>\n__attribute__((constructor)) static void go(void) { raise(SIGUSR1); }';
    const RAISING_LIBRARY = await compileText('raising.c', source, { kind: 'library' });
    // The virtual GPU itself asks the loader at the first `open`.
    expectPass(await strainCase('select-while-loading', { vgpu: undefined, env: { RAISING_LIBRARY } }));
  });

  it('hipx outlives a shutdown that seems the last, having arrived late', async () => {
    const source = `
      #include <dlfcn.h>
      #include <hsa/hsa.h>
      #include <stdlib.h>
      int main(int argc, char** argv) {
        if (hsa_init() != 0 || hsa_init() != 0) return 2;
        return ((int (*)(int, char**))dlsym(dlopen(getenv("CASES"), RTLD_NOW), "main"))(argc, argv);
      }`;
    const program = await compileText('late.c', source, { link: ['hsa'] });
    expectPass(
      await runWithKernels(program, 'not-the-last', { env: { CASES: await compileCases('library') } }),
    );
  });

  it("a GPU keeps the driver's number when the one before it is out of bounds", async () => {
    const source = `
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <errno.h>
      #include <string.h>
      int open(const char* path, int flags, int mode) {
        if (strcmp(path, "/dev/dri/renderD240") == 0) return errno = EPERM, -1;
        return ((int (*)(const char*, int, int))dlsym(RTLD_NEXT, "open"))(path, flags, mode);
      }
      int open64(const char* path, int flags, int mode) __attribute__((alias("open")));
      int drmOpenRender(int minor) {
        if (minor == 240) return errno = EPERM, -EPERM;
        return ((int (*)(int))dlsym(RTLD_NEXT, "drmOpenRender"))(minor);
      }`;
    const LD_PRELOAD = await compileText('first_gpu_denied.c', source, { kind: 'library' });
    expectPass(
      await strainCase('node', { vgpu: 2, env: { LD_PRELOAD } }),
      "HSA's node 1\nthe driver's node 2\n",
    );
  });
});
