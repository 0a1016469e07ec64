// Choosing which GPU the virtual one is, and what then differs.
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { VIRTUAL_TARGETS } from '../../../../sdk/ts/setup/gpu.js';
import {
  compile,
  gpu,
  hipx,
  needsVirtualGpu,
  release,
  run,
  scratchDir,
  scratchFile,
  skipBefore,
} from '../../../support/index.js';
import { expectPass } from './cases.js';

beforeEach((context) => needsVirtualGpu(context));

const OTHER = gpu.gfx === 'gfx90a' ? 'gfx942' : 'gfx90a';

function placement(): Promise<string> {
  return compile('vgpu/driver/placement.hip', { link: ['hip', 'hsa'] });
}

describe('--vgpu-gfx', () => {
  const showTarget = ['--', 'sh', '-c', 'echo "on $HIPX_VGPU_GFX"'];
  const output = (): string[] => ['-o', join(scratchDir(), 'output')];

  it.for(['run', 'trace', 'record', 'dump'])(
    'reaches the program of hipx %s, and overrides the variable',
    async (verb) => {
      const words = verb === 'run' ? [scratchFile('tool.ts', '')] : output();
      const { stdout } = await hipx([verb, ...words, '--vgpu', '--vgpu-gfx', OTHER, ...showTarget], {
        env: { HIPX_VGPU_GFX: gpu.gfx },
      });
      expect(stdout).toContain(`on ${OTHER}\n`);
    },
  );

  it('tells doctor and counters which GPU is meant', async () => {
    expect((await hipx(['doctor', '--vgpu=2', '--vgpu-gfx=gfx942'])).stdout).toContain('2 virtual gfx942');
    const [chosen, named] = [
      await hipx(['counters', '--vgpu', '--vgpu-gfx', OTHER]),
      await hipx(['counters', '--gfx', OTHER]),
    ];
    expect(chosen).toMatchObject({ status: 0, stdout: named.stdout });
  });

  it.for<[string[], NodeJS.ProcessEnv, string]>([
    [['--vgpu', '--vgpu-gfx', 'gfx906'], {}, VIRTUAL_TARGETS.join(', ')],
    [['--vgpu-gfx', 'gfx942'], {}, 'add --vgpu'],
    [
      ['--vgpu'],
      { HIPX_VGPU_GFX: 'MI300' },
      `HIPX_VGPU_GFX must be one of ${VIRTUAL_TARGETS.join(', ')}, not 'MI300'`,
    ],
  ])('is refused as %j with %j, before the program starts', async ([flags, env, says]) => {
    const result = await hipx(['trace', ...flags, ...showTarget], { env });
    expect(result).toMatchObject({ status: 125, stdout: '' });
    expect(result.stderr).toContain(says);
  });
});

describe('the virtual GPU says', () => {
  async function stderrOn(gfx: string): Promise<string> {
    const { status, stderr } = await run(await placement(), ['arguments'], {
      vgpu: 1,
      env: { HIPX_VGPU_GFX: gfx },
    });
    expect(status).not.toBe(0);
    return stderr;
  }

  it('which targets there are, and they are those of the command', async () => {
    expect(await stderrOn('gfx906')).toContain(`must be one of ${VIRTUAL_TARGETS.join(', ')}, not 'gfx906'`);
  });

  it('that ROCm is too old for the target, or else that the program has no code for it', async () => {
    expect(await stderrOn(OTHER)).toMatch(
      release.atLeast('5.7')
        ? `placement has no code for ${OTHER}, only for ${gpu.gfx}; compile it with --offload-arch=${OTHER}`
        : /lib\S+ is too old for gfx942, which needs ROCm 5\.7 or later/,
    );
  });
});

describe('a kernel', () => {
  it('has its arguments in device memory on MI300 alone', async (context) => {
    if (gpu.gfx === 'gfx942') skipBefore(context, '6.4', 'it keeps them in host memory');
    const result = await run(await placement(), ['arguments'], { vgpu: 1 });
    expectPass(result, gpu.gfx === 'gfx942' ? 'device memory\n' : 'host memory\n');
    expect(result.stderr).not.toContain('hipx:');
  });

  it.runIf(gpu.gfx === 'gfx942')('has its groups dealt to the four XCCs in turn', async () => {
    expectPass(await run(await placement(), ['xccs'], { vgpu: 1 }), '0123012301\n');
  });
});
