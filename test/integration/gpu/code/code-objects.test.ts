import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';

import { describe, expect, it } from 'vitest';

import { gpu, hipx, run, scratchDir, sdkLibrary, succeeded } from '../../../support/index.js';
import {
  app,
  cppTool,
  hsaApp,
  kernels,
  printed,
  replacements,
  runApp,
  runHsaApp,
  SUM,
  swapped,
  toolOf,
} from './support.js';

const lister = (): string =>
  toolOf(`hipx.onCodeObject(({ id, loadId, source, crc32, size, target, kernels }) => {
    if (!kernels.some(({ name }) => name.startsWith('__amd_')))
      console.error(JSON.stringify({ id, loadId, source, crc32, size, target, kernels }));
  });`);

interface Seen {
  id: number;
  loadId: number;
  source: string;
  crc32: number;
  target: string;
  kernels: { name: string; mangledName: string; vgprs: number; kernargSize: number; codeObjectId: number }[];
}

function seenIn(stderr: string): Seen[] {
  return stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Seen);
}

function swapper(code: string): string {
  return toolOf(`hipx.onCodeObject((code) => {
    if (code.kernelsNamed('scale').length > 0) code.replace(${JSON.stringify(code)});
  });`);
}

describe('onCodeObject', () => {
  it("sees a fat binary's code, with its kernels", async () => {
    const [seen] = seenIn(succeeded(await runApp(['run', lister()], ['once'])).stderr);
    expect(seen?.target).toBe(gpu.gfx);
    expect(seen?.kernels.map(({ name }) => name).sort()).toEqual([
      'scale(int*, int)',
      'trapping(int*)',
      'void math::add<1>(int*)',
      'void math::add<2>(int*)',
    ]);
    const scale = seen?.kernels.find(({ mangledName }) => mangledName === '_Z5scalePii');
    expect(scale).toMatchObject({ kernargSize: 12, staticLds: 0, codeObjectId: seen?.id });
    expect(scale?.vgprs).toBeGreaterThan(1);
  });

  it('sees a module each time that it is loaded', async () => {
    const file = await kernels();
    const seen = seenIn(succeeded(await runApp(['run', lister()], ['module', file])).stderr);
    expect(seen.filter((each) => each.crc32 === crc32(readFileSync(file)))).toHaveLength(2);
  });

  it('sees what hiprtc has compiled', async () => {
    const result = await runApp(['run', lister()], ['hiprtc']);
    expect(succeeded(result).stderr).toContain('"name":"compiled"');
  });

  it("sees the same bytes by each of HSA's routes", async () => {
    const seen = seenIn(succeeded(await runHsaApp(['run', lister()])).stderr);
    expect(seen.map(({ id, loadId, source }) => [id, loadId, source])).toEqual([
      [1, 0, 'hsa_code_object_reader_create_from_file'],
      [2, 2, 'hsa_code_object_reader_create_from_memory'],
      [3, 0, 'hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size'],
      [4, 3, 'hsa_code_object_deserialize'],
    ]);
    expect(new Set(seen.map((each) => each.crc32))).toEqual(new Set([crc32(readFileSync(await kernels()))]));
  });

  it('refuses to be used after its hook', async () => {
    const tool = toolOf(`let kept: hipx.CodeKernel | undefined;
      hipx.onCodeObject((code) => { kept = code.kernels[0]; });
      hipx.onShutdown(() => kept?.replace(${JSON.stringify(await replacements())}));`);
    expect(succeeded(await runApp(['run', tool], ['once'])).stderr).toMatch(/valid only until it returns/);
  });

  it('throws at a call of HIP, which holds its locks, and the program goes on', async () => {
    const tool = toolOf(`hipx.onCodeObject(() => { hipx.hip.hipDeviceSynchronize(); });`);
    const { status, stdout, stderr } = await runApp(['run', tool], ['once']);
    expect({ status, stdout }).toEqual({ status: 0, stdout: printed(2 * SUM) });
    expect(stderr).toMatch(/^hipx: \S*tool.ts:2:\d+: .*hip.hipDeviceSynchronize could deadlock here.*\n$/);
  });

  it('knows kernels that were loaded before hipx arrived', async () => {
    const env = { KERNELS: await kernels(), SDK_LIBRARY: sdkLibrary };
    const result = await run(await hsaApp(), ['arrive-late'], { env, vgpu: 1 });
    expect(result).toMatchObject({ status: 0, stdout: printed('scale(int*, int)') });
  });
});

describe('replacing a code object', () => {
  it('gives the new kernel the LDS and the hidden arguments that HIP does not know of', async () => {
    const result = await runApp(['run', swapper(await swapped())], ['once']);
    expect(result).toMatchObject({ status: 0, stdout: printed(5 * SUM), stderr: '' });
  });

  it("works by each of HSA's routes", async () => {
    const result = await runHsaApp(['run', swapper(await swapped())]);
    expect(result).toMatchObject({ stdout: printed(5 * SUM, 5 * SUM, 5 * SUM, 'shut down'), stderr: '' });
  });

  it('works from C++', async () => {
    const result = await runApp(['run', await cppTool()], ['once'], {
      env: { ACTION: 'swap', CODE: await swapped() },
    });
    expect(result).toMatchObject({ status: 0, stdout: printed(5 * SUM) });
  });

  it('is refused if HIP would miss a kernel', async () => {
    const result = await runApp(['run', swapper(await replacements())], ['once']);
    expect(result.stdout).toBe(printed(2 * SUM));
    expect(result.stderr).toMatch(/cannot replace the code object: the new one lacks .*(trapping|add<2>)/);
  });
});

describe('hipx dump', () => {
  interface Index {
    codeObjects: { file: string; target: string; kernels: { name: string }[] }[];
  }
  const indexOf = (folder: string): Index =>
    JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8')) as Index;

  it('saves from a run what it finds in the file, though the program crashes', async () => {
    const [fromRun, fromFile] = [scratchDir(), scratchDir()];
    expect(await runApp(['dump', '-o', fromRun], ['crash'])).toMatchObject({ signal: 'SIGKILL' });
    succeeded(await hipx(['dump', '-o', fromFile, await app()]));

    const [own] = indexOf(fromFile).codeObjects;
    expect(own?.kernels.map(({ name }) => name)).toContain('scale(int*, int)');
    expect(indexOf(fromRun).codeObjects).toContainEqual(own);
    for (const file of readdirSync(fromRun).filter((name) => name !== 'index.json')) {
      expect(file).toBe(
        `${crc32(readFileSync(join(fromRun, file)))
          .toString(16)
          .padStart(8, '0')}.co`,
      );
    }
  });
});
