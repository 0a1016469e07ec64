import type { Command } from 'commander';

import { ensureBuilt } from '../../sdk/ts/setup/build.js';

export function define(command: Command): void {
  command
    .description("Generate wrappers from a ROCm's headers, and compile whatever has changed.")
    .option('--rocm <DIR>', 'the ROCm to build for (default: ROCM_PATH, /opt/rocm or /usr)')
    .action(async ({ rocm }: { rocm?: string }) => {
      await ensureBuilt({ rocm, checkSources: true });
    });
}
