import type { Command } from 'commander';

import { ensureBuilt } from '../../sdk/ts/setup/build.js';

export function define(command: Command): void {
  command
    .description('Print the folder that holds include/, lib/ and lib/pkgconfig/hipx.pc.')
    // Programs preload the virtual GPU from there.
    .action(async () => console.log((await ensureBuilt({ vgpu: true })).prefix));
}
