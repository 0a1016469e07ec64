// `hipx run SCRIPT [ARG...]` with no program: runs a script as Node would, though it may be TypeScript.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

import type { Command } from 'commander';

import { HIPX_FAILED } from '../sdk/ts/base/error.js';
import { warn } from '../sdk/ts/base/messages.js';
import { hooksLackProgram } from '../sdk/ts/session/serving.js';
import { loadScripts, SCRIPT } from '../sdk/ts/session/tools.js';
import { missingProgram } from './verb.js';

function fail(message: string): never {
  warn(message);
  process.exit(HIPX_FAILED);
}

export async function runScript(command: Command, [script = '', ...args]: readonly string[]): Promise<void> {
  const advice = missingProgram(command).message;
  if (!SCRIPT.test(script)) fail(advice);
  if (!existsSync(script)) fail(`there is no script ${script}; to run a tool, ${advice}`);
  let isLoaded = false;
  process.on('beforeExit', () => {
    if (!isLoaded) fail(`${script} awaits a promise that can never settle`);
    if (hooksLackProgram()) fail(`${script} has hooks, so ${advice}`);
  });
  process.argv.splice(1, Infinity, resolve(script), ...args);
  await loadScripts([script]);
  isLoaded = true;
}
