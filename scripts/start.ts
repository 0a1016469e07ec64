// npm start [-- --rocm DIR] [--vgpu] sets up, then runs the demo bare and under its tool.
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { ensureBuilt } from '../sdk/ts/setup/build.js';
import { report } from '../sdk/ts/setup/build-step.js';
import { HipxError } from '../sdk/ts/base/error.js';
import { findPhysicalGpu, virtualGfx } from '../sdk/ts/setup/gpu.js';
import { packageRoot } from '../sdk/ts/base/installation.js';
import { findProgram } from '../sdk/ts/setup/programs.js';
import { formatVersion, type Rocm } from '../sdk/ts/setup/rocm.js';
import { rocmFor } from '../sdk/ts/setup/stamp.js';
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
    gfx: virtualGfx(),
    description: `the virtual GPU (${virtualGfx()}), as ${why}`,
  });
  if (wantVirtual) return virtual('--vgpu asks');
  const found = findPhysicalGpu();
  if (!found) return virtual('this machine has no AMD GPU');
  if (!found.accessible) return virtual(`this user cannot open /dev/kfd to use the ${found.gfx}`);
  return { virtual: false, gfx: found.gfx, description: `the physical GPU (${found.gfx})` };
}

function compileDemo(output: string, rocm: Rocm, gfx: string): void {
  const hipcc = findProgram('hipcc', [join(rocm.root, 'bin')]) ?? 'hipcc';
  // hipcc hands its arguments to a shell, so the checkout's path, which may have spaces, is left out.
  const args = [
    `--offload-arch=${gfx}`,
    `-Wl,-rpath,${rocm.libDir}`,
    APP,
    '-o',
    relative(packageRoot, output),
  ];
  // Without HIP_PLATFORM, hipcc takes NVIDIA's compiler where there is one.
  if (runVisibly(hipcc, args, { env: { ...process.env, HIP_PLATFORM: 'amd' } }) !== 0)
    throw new HipxError(`cannot compile ${APP}`);
}

await main(async () => {
  const { values } = parseArgs({ options: { rocm: { type: 'string' }, vgpu: { type: 'boolean' } } });
  const build = await setUp('build', values.rocm);
  const rocm = rocmFor(build);
  const gpu = chooseGpu(values.vgpu ?? false);
  await ensureBuilt({ vgpu: gpu.virtual });
  report(`using HIP ${formatVersion(rocm.version)} from ${rocm.root} on ${gpu.description}`);
  const app = join(build.dir, 'demo');
  compileDemo(app, rocm, gpu.gfx);

  console.log(`\n--- ${APP}, bare`);
  // LD_PRELOAD splits paths at spaces, and the checkout's may have some.
  const vgpuLibrary = join(build.prefix, 'lib/libhipx_vgpu.so');
  const preload = gpu.virtual ? { LD_PRELOAD: `./${relative(packageRoot, vgpuLibrary)}` } : {};
  const bareStatus = runVisibly(app, [], { env: { ...process.env, ...preload } });
  if (bareStatus !== 0) throw new HipxError(`the demo failed without hipx, with status ${bareStatus}`);

  const args = ['run', ...(gpu.virtual ? ['--vgpu'] : []), TOOL, '--'];
  console.log(`\n--- hipx ${args.join(' ')} app`);
  return runVisibly(join(packageRoot, 'bin/hipx'), [...args, app]);
});
