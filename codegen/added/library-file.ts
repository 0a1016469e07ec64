// Finds a shared library, and reads what it exports.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { HipxError } from '../../sdk/ts/base/error.js';
import { readAtMost } from '../../sdk/ts/base/files.js';
import { addressesTakenIn } from './taken-addresses.js';

const SYSTEM_FOLDERS = ['/usr/local/lib', '/usr/lib/x86_64-linux-gnu', '/usr/lib64', '/usr/lib'];
const SYMBOL = /^ *\d+: +(\w+) +\w+ I?FUNC +(?:GLOBAL|WEAK) +\w+ +(\w+) ([\w.$]+)(@@?)?([\w.]*)/gm;
const LIMITS = { timeout: 60_000, maxBuffer: 2 ** 29 };

export interface LibraryFile {
  readonly path: string;
  readonly soname: string;
  /** The functions that a newly linked program gets. */
  readonly exports: ReadonlySet<string>;
  /** "name@version" for each older version that has code of its own. */
  readonly olderVersions: readonly string[];
  /** The functions whose addresses its code works out without the loader, and so would not get hipx's for. */
  readonly takenAddresses: ReadonlySet<string>;
  readonly callsHip: boolean;
}

const isElf = (path: string): boolean =>
  statSync(path).isFile() && readAtMost(path, 4).toString('latin1') === '\x7fELF';

/** libm.so is a linker script, and without a development package there is only libz.so.1. */
function libraryAt(path: string): string | undefined {
  if (existsSync(path) && isElf(path)) return path;
  const siblings = statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()
    ? readdirSync(dirname(path))
    : [];
  const numbered = siblings.filter(
    (name) => name.replace(/\.\d+$/, '') === basename(path) && name !== basename(path),
  );
  const newest = numbered.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })).at(-1);
  return [newest && join(dirname(path), newest), path].find((each) => each && existsSync(each));
}

/** `names` are paths, or files to search for in `folders` and then where the loader would. The first counts. */
export function findLibrary(names: readonly string[], folders: readonly string[]): string {
  const searched = [
    ...new Set([...folders, ...(process.env.LD_LIBRARY_PATH?.split(':') ?? []), ...SYSTEM_FOLDERS]),
  ];
  const [name = ''] = names;
  const candidates = names.flatMap((each) =>
    each.includes('/') ? each : searched.map((dir) => join(dir, each)),
  );
  for (const found of candidates.map(libraryAt)) if (found) return found;
  const where = name.includes('/') ? '' : ` in ${searched.filter((dir) => existsSync(dir)).join(', ')}`;
  throw new HipxError(
    `the library ${name} was not found${where}; install it, or name its file with --library`,
  );
}

export function readLibrary(path: string): LibraryFile {
  if (!isElf(path)) throw new HipxError(`${path} is no shared library; hipx cannot wrap a static one`);
  const options = { ...LIMITS, encoding: 'utf8', env: { ...process.env, LC_ALL: 'C' } } as const;
  const { stdout, error } = spawnSync(
    'readelf',
    ['--wide', '--file-header', '--sections', '--dynamic', '--dyn-syms', path],
    options,
  );
  if (error) throw new HipxError(`cannot run readelf, which binutils has: ${error.message}`);
  if (!/Type: +DYN \(Shared/.test(stdout) || !/Machine:.*X86-64/.test(stdout))
    throw new HipxError(`${path} is no shared library for x86-64`);
  const symbols = [...stdout.matchAll(SYMBOL)].map(([, address, section, name = '', separator, version]) => ({
    ...{ address, name, version },
    isDefined: section !== 'UND',
    isOlder: separator === '@',
  }));
  const current = symbols.filter(({ isDefined, isOlder }) => isDefined && !isOlder);
  const addresses = new Map(current.map(({ name, address }) => [name, address]));
  const taken = addressesTakenIn(path, stdout);
  return {
    takenAddresses: new Set(
      current.flatMap(({ name, address }) => (taken.has(parseInt(address ?? '', 16)) ? name : [])),
    ),
    path: realpathSync(path),
    soname: /Library soname: \[([^\t\n]*)\]/.exec(stdout)?.[1] ?? basename(path),
    exports: new Set(addresses.keys()),
    olderVersions: symbols
      .filter(
        ({ isDefined, isOlder, name, address }) => isDefined && isOlder && addresses.get(name) !== address,
      )
      .map(({ name, version }) => `${name}@${version}`),
    callsHip: / UND (__)?hip[A-Z]/.test(stdout) || /Shared library: \[libamdhip64/.test(stdout),
  };
}
