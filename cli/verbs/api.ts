import type { Command } from 'commander';

import { ADDABLE_LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { addLibrary, listLibraries, removeLibrary } from '../../sdk/ts/tools/added-libraries.js';
import { repeatable } from '../verb.js';

export function define(command: Command): void {
  const known = ADDABLE_LIBRARIES.map(({ name }) => name)
    .sort()
    .join(', ');
  command.description('Hook and trace the functions of another C library, as those of HIP.');
  command
    .command('add')
    .description(`Wrap a library from its header. These need only their names: ${known}.`)
    .argument('<NAME>', 'what tools import it as; its group in traces is @NAME')
    .option('--header <FILE>', 'a header that declares its functions; may be repeated', repeatable(String))
    .option('--library <FILE>', 'its shared library (default: libNAME.so)')
    .option('-I <DIR>', 'a folder to search for headers; may be repeated', repeatable(String))
    .option(
      '--notes <FILE>',
      "a TOML file that says which results are failures, and which pointers the device's",
    )
    .action(addLibrary);
  command
    .command('list')
    .description('Name the added libraries, and the functions of theirs that are left out.')
    .argument('[NAME]', 'only this one, in full')
    .action((name?: string) => listLibraries(name));
  command
    .command('remove')
    .description('Stop wrapping a library. Stored traces still open.')
    .argument('<NAME>')
    .action(removeLibrary);
}
