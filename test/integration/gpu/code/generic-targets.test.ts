import { expect, it } from 'vitest';

import { makeBundle } from '../../../../sdk/ts/formats/code/bundle.js';
import { compile, hipxOnGpu, needsVirtualGpu, scratchFile, skipBefore } from '../../../support/index.js';
import { assembled } from '../../../unit/formats/code/files.js';
import { toolOf } from './support.js';

/** The same code as version 6 for gfx9-4-generic, which clang 19 does not know. */
function asGeneric(code: Buffer): Buffer {
  const generic = Buffer.from(code);
  generic.writeUInt8(4, 8);
  generic.writeUInt8(0x5f, 48);
  generic.writeUInt8(1, 51);
  return generic;
}

it("takes a bundle's code for the GPU itself, and its generic code only if there is no other", async (context) => {
  needsVirtualGpu(context, 'it needs a gfx942');
  skipBefore(context, '7.2', 'ROCr does not list gfx9-4-generic');
  const specific = assembled('gfx942', '_Z5scalePii');
  const generic = asGeneric(specific);
  // Its descriptor is made to ask for more LDS than there is, which shows if it is chosen.
  const greedy = Buffer.from(generic);
  greedy.writeUInt32LE(2 ** 20, greedy.indexOf(Buffer.from(Uint32Array.of(256, 16, 12).buffer)));
  const files = [[generic], [greedy, specific], [greedy]].map((entries) =>
    scratchFile('code.co', makeBundle(entries.map((bytes) => ({ id: 'amdgcn', bytes })))),
  );
  const tool = toolOf(`hipx.onLaunch('scale', (launch) => {
    for (const file of ${JSON.stringify(files)}) {
      try { launch.replace(file, { name: 'scale' }); console.log('taken'); } catch (error) { console.log(String(error)); }
    }
    launch.skip();
  });`);
  const app = await compile('gpu/code/app.hip', { libraries: ['dl'], gfx: 'gfx942' });
  const { stdout, stderr } = await hipxOnGpu(['run', tool], [app, 'once'], {
    env: { HIPX_VGPU_GFX: 'gfx942' },
  });
  expect(stdout, stderr).toMatch(/^taken\ntaken\n.*needs 1048576 bytes of LDS/m);
});
