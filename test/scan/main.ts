// npm run scan -- [--gfx NAME] [--rules] [--rewrite] [--every N] PATH... lists what the virtual GPU, or with --rewrite
// the rewriter, would refuse in compiled code.
import { parseArgs } from 'node:util';
import { releaseUnderTest } from '../../scripts/lib/releases.js';
import { main } from '../../scripts/lib/script.js';
import { setUp, setUpRelease } from '../../scripts/lib/set-up.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { checkTargetName, virtualGfx } from '../../sdk/ts/setup/gpu.js';

await main(async () => {
  const { values, positionals } = parseArgs({
    options: {
      gfx: { type: 'string' },
      rules: { type: 'boolean' },
      rewrite: { type: 'boolean' },
      every: { type: 'string', default: '1' },
    },
    allowPositionals: true,
  });
  if (positionals.length === 0) throw new HipxError('name the files or folders to scan');
  if (!/^[1-9]\d*$/.test(values.every)) throw new HipxError('--every takes a whole number above 0');
  if (values.gfx) process.env.HIPX_VGPU_GFX = checkTargetName(values.gfx, '--gfx');
  const gfx = virtualGfx();

  await setUpRelease(releaseUnderTest(), await setUp(values.rewrite ? 'scan' : 'test'));
  // Only now, since the tests' support looks for the release as it is loaded.
  const { acceptedShare, codeObjectsIn, describeScan, scanCodeObjects } = await import('./scan.js');
  const { describeRewrites, scanRewrites } = await import('./rewrite.js');
  const codeObjects = codeObjectsIn(positionals, gfx);
  const options = { gfx, rules: values.rules, every: Number(values.every) };
  const rewrites = values.rewrite ? await scanRewrites(codeObjects, options) : undefined;
  const kernels = rewrites?.kernels ?? (await scanCodeObjects(codeObjects, options));
  if (kernels.length === 0) throw new HipxError(`there is no kernel for ${gfx} in ${positionals.join(', ')}`);
  console.log(rewrites ? describeRewrites(rewrites) : describeScan(kernels));
  return acceptedShare(kernels) === 1 && !rewrites?.faults.length ? 0 : 1;
});
