import type { Command } from 'commander';

import { CounterTable } from '../../sdk/ts/api/counter-table.js';
import { printable } from '../../sdk/ts/base/messages.js';
import { ensureBuilt } from '../../sdk/ts/setup/build.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { addProgramOptions, architectureFor, type ProgramOptions } from '../program.js';

export function define(command: Command): void {
  addProgramOptions(command)
    .description("List the hardware counters that this machine's GPU offers.")
    .option('--gfx <NAME>', 'list those of another architecture, such as gfx942')
    .action(async (options: ProgramOptions & { gfx?: string }) => {
      await ensureBuilt();
      const table = CounterTable.ofBuild();
      const architecture = options.gfx ?? architectureFor(options);
      if (!architecture)
        throw new HipxError('this machine has no AMD GPU; add --vgpu, or name one with --gfx');
      const offered = table.offeredBy(architecture);
      const width = Math.max(...offered.map(({ name }) => name.length));
      const lines = offered.map(({ name, description, unavailable }) =>
        printable(
          `${name.padEnd(width)}  ${unavailable ? `(unavailable: ${unavailable}) ` : ''}${description}`,
        ),
      );
      console.log(lines.join('\n'));
    });
}
