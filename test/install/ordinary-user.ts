import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import { run, type RunOptions, type RunResult, succeeded } from '../support/index.js';
import { scratchRoot } from '../support/scratch.js';

const NOBODY = '65534';

type Runner = (command: readonly string[], options: RunOptions) => Promise<RunResult>;

/** Runs commands as nobody if this is root, and otherwise as the user at hand. They get `home`, and can read `others`. */
export async function ordinaryUser(home: string, ...others: string[]): Promise<Runner> {
  const registry = succeeded(await run('npm', ['config', 'get', 'registry'])).stdout.trim();
  const env = {
    HOME: home,
    XDG_CACHE_HOME: undefined,
    CCACHE_DIR: undefined,
    AMD_COMGR_CACHE_DIR: home,
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    // npm passes its own settings on to scripts, with paths in the real home.
    ...Object.fromEntries(
      Object.keys(process.env).flatMap((name) => (/^npm_/.test(name) ? [[name, undefined]] : [])),
    ),
    npm_config_registry: registry,
  };
  const isRoot = process.getuid?.() === 0;
  if (isRoot) {
    for (const folder of [scratchRoot(), ...[home, ...others].map(dirname)]) chmodSync(folder, 0o755);
    succeeded(await run('chown', ['-R', `${NOBODY}:${NOBODY}`, home]));
  }
  const change = isRoot ? ['--reuid', NOBODY, '--regid', NOBODY, '--clear-groups'] : [];
  return (command, options) => run('setpriv', [...change, ...command], { ...options, env });
}
