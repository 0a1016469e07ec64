// npm start [-- --rocm DIR] [--vgpu] sets up, then runs the demo bare and under its tool.
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { findPhysicalGpu, VIRTUAL_GFX } from '../sdk/ts/setup/gpu.js';
import { packageRoot } from '../sdk/ts/base/installation.js';
import { formatVersion } from '../sdk/ts/setup/rocm.js';
import { INSTALLED } from './lib/releases.js';
import { main, runVisibly } from './lib/script.js';
import { setUp } from './lib/set-up.js';

const APP = 'examples/demo/app.hip';
const TOOL = 'examples/demo/tool.ts';

interface Choice {
  virtual: boolean;
  gfx: string;
  description: string;
}

function chooseGpu(wantVirtual: boolean): Choice {
  const virtual = (why: string): Choice => ({
    virtual: true,
    gfx: VIRTUAL_GFX,
    description: `the virtual GPU (${VIRTUAL_GFX}), as ${why}`,
  });
  if (wantVirtual) return virtual('--vgpu asks');
  const found = findPhysicalGpu();
  if (!found) return virtual('this machine has no AMD GPU');
  if (!found.accessible) return virtual(`this user cannot open /dev/kfd to use the ${found.gfx}`);
  return { virtual: false, gfx: found.gfx, description: `the physical GPU (${found.gfx})` };
}

await main(async () => {
  const { values } = parseArgs({ options: { rocm: { type: 'string' }, vgpu: { type: 'boolean' } } });
  await setUp('build', values.rocm);

  // These look for ROCm as they load, which only now is sure to be there.
  const { compile, findRelease, hipxCommand, vgpuLibrary } = await import('../test/support/index.js');
  const release = findRelease(INSTALLED);
  const gpu = chooseGpu(values.vgpu ?? false);
  report(`using HIP ${formatVersion(release.version)} from ${release.root} on ${gpu.description}`);
  const app = await compile(join(packageRoot, APP), { release, gfx: gpu.gfx }).catch((error: unknown) => {
    throw new HipxError(`cannot compile ${APP}: ${(error as Error).message}`);
  });

  console.log(`\n--- ${APP}, bare`);
  // LD_PRELOAD splits paths at spaces, and the checkout's may have some.
  const preload = gpu.virtual ? { LD_PRELOAD: `./${relative(packageRoot, vgpuLibrary)}` } : {};
  const bareStatus = runVisibly(app, [], { env: { ...process.env, ...preload } });
  if (bareStatus !== 0) throw new HipxError(`the demo failed without hipx, with status ${bareStatus}`);

  const args = ['run', ...(gpu.virtual ? ['--vgpu'] : []), TOOL, '--'];
  console.log(`\n--- hipx ${args.join(' ')} app`);
  return runVisibly(hipxCommand, [...args, app]);
});
