import type { Command } from 'commander';

import { ensureBuilt } from '../../sdk/ts/setup/build.js';

export function define(command: Command): void {
  command
    .description('Print the folder that holds include/, lib/ and lib/pkgconfig/hipx.pc.')
    .action(async () => console.log((await ensureBuilt()).prefix));
}
