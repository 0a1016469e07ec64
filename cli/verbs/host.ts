// Not for users: libhipx_sdk runs this for a program that has TypeScript tools but no launcher.
import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';

import type { Command } from 'commander';

import { hostProgram } from '../../sdk/ts/session/host-program.js';
import { buildIn, packageBuild, stampPath } from '../../setup/installation.js';

/** Nothing is built here, since the library is in use. One that was copied elsewhere gets the usual build. */
function useBuildOf(prefix: string): void {
  if (existsSync(packageBuild.prefix) && realpathSync(packageBuild.prefix) === prefix) {
    delete process.env.HIPX_BUILD_DIR;
  } else if (existsSync(stampPath(buildIn(dirname(prefix))))) {
    process.env.HIPX_BUILD_DIR = dirname(prefix);
  }
}

export function define(command: Command, tools: readonly string[]): void {
  command
    .requiredOption('--prefix <DIR>', "the folder that holds the library's lib/")
    .action(async ({ prefix }: { prefix: string }) => {
      useBuildOf(prefix);
      // Whatever else `needsHost` in runtime/startup/own_host.cpp asks for is set up in a second argument.
      await hostProgram(tools);
    });
}
