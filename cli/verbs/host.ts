// Not for users: libhipx_sdk runs this for a program that has TypeScript tools but no launcher.
import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';

import type { Command } from 'commander';

import { warn } from '../../sdk/ts/base/messages.js';
import { hostProgram } from '../../sdk/ts/session/host-program.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { buildIn, packageBuild, stampPath } from '../../sdk/ts/base/installation.js';

/** Nothing is built here, since the library is in use. One that was copied elsewhere gets the usual build. */
function useBuildOf(prefix: string): void {
  if (existsSync(packageBuild.prefix) && realpathSync(packageBuild.prefix) === prefix) {
    delete process.env.HIPX_BUILD_DIR;
  } else if (existsSync(stampPath(buildIn(dirname(prefix))))) {
    process.env.HIPX_BUILD_DIR = dirname(prefix);
  }
}

/** As under libplugintercept, a bad file is reported and the program runs all the same. */
async function applyInheritedConfig(): Promise<void> {
  const path = process.env.INTERCEPT_CONFIG;
  if (!path) return;
  try {
    (await import('../../sdk/ts/tools/config/apply-config.js')).applyConfig(path);
  } catch (error) {
    if (!(error instanceof HipxError)) throw error;
    warn(`${error.message}; the program runs without this file`);
  }
}

export function define(command: Command, tools: readonly string[]): void {
  command
    .requiredOption('--prefix <DIR>', "the folder that holds the library's lib/")
    .action(async ({ prefix }: { prefix: string }) => {
      useBuildOf(prefix);
      await hostProgram(tools, applyInheritedConfig);
    });
}
