// Skips a case with its reason, which the report lists. Each takes the context that vitest gives a test.
import type { TestContext } from 'vitest';
import { VIRTUAL_TARGETS } from '../../sdk/ts/setup/gpu.js';
import { gpu, release } from './release.js';

type Skippable = Pick<TestContext, 'skip'>;

export function skipBefore(context: Skippable, firstRelease: string, reason: string): void {
  context.skip(!release.atLeast(firstRelease), `HIP before ${firstRelease}: ${reason}`);
}

export function needsVirtualGpu(context: Skippable, reason = 'it tests the virtual GPU itself'): void {
  context.skip(gpu.physical, `a physical GPU: ${reason}`);
}

export function needsInstalledRelease(context: Skippable, reason: string): void {
  context.skip(release.loader !== undefined, `an unpacked release: ${reason}`);
}

export function runsOnInstalledRelease(context: Skippable): void {
  context.skip(gpu.gfx !== VIRTUAL_TARGETS[0], `${gpu.gfx}: the installed HIP may be too old for it`);
}
