// The other tests mean nothing unless their programs really are built for, and run on, the release under test.
import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  assemblerFor,
  compile,
  compileText,
  foreignCommand,
  release,
  run,
  scratchDir,
  succeeded,
} from '../support/index.js';

const EM_AMDGPU = 224;

function elfMachine(path: string): number {
  return readFileSync(path).readUInt16LE(18);
}

describe('the test harness', () => {
  it("assembles for a physical GPU with its ROCm's own clang, which knows that GPU", () => {
    const root = scratchDir({ 'lib/llvm/bin/clang': '' });
    expect(assemblerFor(true, { includeDir: join(root, 'include') })).toBe(join(root, 'lib/llvm/bin/clang'));
  });

  it("compiles with the release's headers, and a shell can start the program on its runtime", async () => {
    const program = await compile('harness/versions.hip');
    const { stdout } = succeeded(await run('sh', ['-c', '"$0"', program], { vgpu: 1 }));
    const [compiledFor, library = '', computed] = stdout.split('\n');
    expect(compiledFor).toBe(release.name);
    expect(realpathSync(dirname(library))).toBe(realpathSync(release.libDir));
    expect(computed).toBe('49');
  });

  it("lets Python load a library that is linked with the release's HIP", async () => {
    const source = `
      #include <hip/hip_runtime_api.h>
      int devices(void) { int count = 0; return hipGetDeviceCount(&count) == hipSuccess ? count : -1; }`;
    const library = await compileText('devices.c', source, { kind: 'library', link: ['hip'] });
    const [python, ...prefix] = foreignCommand('python3');
    const script = 'import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).devices())';
    const { stdout } = succeeded(await run(python, [...prefix, '-c', script, library], { vgpu: 1 }));
    expect(Number(stdout)).toBeGreaterThan(0);
  });

  it('makes code objects and bundles', async () => {
    const kernel = '__attribute__((global)) void nothing() {}';
    expect(elfMachine(await compileText('nothing.hip', kernel, { kind: 'code-object' }))).toBe(EM_AMDGPU);
    expect(elfMachine(await compileText('end.s', 's_endpgm\n'))).toBe(EM_AMDGPU);
    const bundle = await compileText('nothing.hip', kernel, { kind: 'bundle' });
    expect(readFileSync(bundle, 'latin1')).toMatch(/^__CLANG_OFFLOAD_BUNDLE__/);
  });
});
