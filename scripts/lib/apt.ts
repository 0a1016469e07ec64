// Installs Debian packages, as root or by sudo.
import { spawnSync } from 'node:child_process';
import { report } from '../../sdk/ts/setup/build-step.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { findProgram } from '../../sdk/ts/setup/programs.js';
import type { MissingPackages } from './requirements.js';
import { runVisibly } from './script.js';

function canSudo(): boolean {
  if (!findProgram('sudo')) return false;
  // Without a terminal nobody can type a password.
  return process.stdin.isTTY || spawnSync('sudo', ['-n', 'true'], { stdio: 'ignore' }).status === 0;
}

/** Returns why it could not install them, if it could not. */
function aptInstall(packages: readonly string[]): string | undefined {
  if (!findProgram('apt-get')) return 'this machine has no apt-get';
  const isRoot = process.getuid?.() === 0;
  if (!isRoot && !canSudo()) return 'this user is not root and cannot use sudo';

  report(`installing with ${isRoot ? '' : 'sudo '}apt-get: ${packages.join(' ')}`);
  const apt = (...args: string[]): number => {
    const command = [
      'DEBIAN_FRONTEND=noninteractive',
      'apt-get',
      '-q',
      '-o',
      'DPkg::Lock::Timeout=300',
      ...args,
    ];
    return runVisibly(isRoot ? 'env' : 'sudo', isRoot ? command : ['env', ...command], { stdio: [0, 2, 2] });
  };
  apt('update'); // it also fails over a broken source that has nothing to do with these
  const status = apt('install', '--yes', '--no-install-recommends', '--no-remove', ...packages);
  return status === 0 ? undefined : 'apt-get failed';
}

function describe(packages: readonly string[], obstacle = 'apt-get did not provide them'): string {
  return `these Debian packages, or their like, are missing, and ${obstacle}: ${packages.join(' ')}`;
}

/** Fails if essential packages stay missing; names the others and goes on. */
export function installMissing(missing: () => MissingPackages, install = aptInstall): void {
  // In two goes, since one package that this distribution lacks makes apt-get refuse all.
  const { essential } = missing();
  if (essential.length > 0) {
    const obstacle = install(essential);
    const left = missing();
    if (left.essential.length > 0)
      throw new HipxError(describe([...left.essential, ...left.extra], obstacle));
  }
  const { extra } = missing();
  if (extra.length > 0) {
    const obstacle = install(extra);
    const left = missing().extra;
    if (left.length > 0) report(`${describe(left, obstacle)}. What needs them will fail`);
  }
}
