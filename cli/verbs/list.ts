import type { Command } from 'commander';

import { findFunctions } from '../../sdk/ts/api/patterns.js';
import { functionSets } from '../../sdk/ts/api/build-schema.js';
import { ensureBuilt } from '../../sdk/ts/setup/build.js';

export function define(command: Command): void {
  command
    .description('Print the name of each function that can be hooked.')
    .argument('[PATTERN]', 'a glob, or a part of the name')
    .action(async (pattern = '*') => {
      await ensureBuilt();
      const sets = functionSets();
      const functions = sets.flatMap(({ build, names }) => (build === sets[0]?.build ? names() : []));
      const glob = String(pattern);
      const isPart = !/[*?]/.test(glob) && functions.some(({ name }) => name.includes(glob));
      const found = findFunctions(functions, [isPart ? `*${glob}*` : glob]).flatMap(
        (index) => functions[index] ?? [],
      );
      const names = new Set(found.flatMap(({ name, hookName }) => [hookName, name]));
      console.log([...names].sort().join('\n'));
    });
}
