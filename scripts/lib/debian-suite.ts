// Unpacks packages of another Debian suite into a folder, without touching the machine's own apt state.
import { execFile } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { HipxError } from '../../sdk/ts/base/error.js';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const TIME_LIMIT_MS = 600_000;

export interface SuiteRequest {
  /** Packages come from the first; the others only satisfy dependencies. */
  suites: readonly string[];
  packages: readonly string[];
  /** Left out where the first suite does not have them. */
  optionalPackages?: readonly string[];
  /** Shell patterns for the files that are not unpacked. */
  leaveOut?: readonly string[];
  /** The free space that downloading and unpacking take, where that is much. */
  gigabytes?: number;
}

export async function output(program: string, args: readonly string[]): Promise<string> {
  try {
    const options = { timeout: TIME_LIMIT_MS, maxBuffer: 1 << 26, env: { ...process.env, LC_ALL: 'C' } };
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new HipxError(`${program} failed: ${stderr?.trim() || message}`);
  }
}

/** Picks Debian's main archive from lines of "URI suite", passing over security and vendors' archives. */
export function chooseMirror(indexTargets: string): string | undefined {
  const debianSuite = /^(bullseye|bookworm|trixie|forky|sid|oldstable|stable|testing|unstable)$/;
  return indexTargets
    .split('\n')
    .map((line) => line.split(' '))
    .find(([, suite]) => debianSuite.test(suite ?? ''))?.[0];
}

async function findMirror(): Promise<string> {
  const query = ['indextargets', '--no-release-info', '--format', '$(REPO_URI) $(RELEASE)'];
  const mirror = process.env.HIPX_DEBIAN_MIRROR ?? chooseMirror(await output('apt-get', query));
  if (!mirror) throw new HipxError("apt's sources name no Debian mirror; set HIPX_DEBIAN_MIRROR to one");
  if (!existsSync(KEYRING)) throw new HipxError(`${KEYRING} is missing; install debian-archive-keyring`);
  return mirror;
}

/** Lays out an empty apt state in `dir`, and returns the options that make apt use it. */
function privateAptState(dir: string, mirror: string, suites: readonly string[]): string[] {
  for (const folder of ['lists/partial', 'cache/archives/partial', 'empty']) {
    mkdirSync(join(dir, folder), { recursive: true });
  }
  writeFileSync(join(dir, 'status'), '');
  const sources = suites.map((suite) => `deb [arch=amd64 signed-by=${KEYRING}] ${mirror} ${suite} main\n`);
  writeFileSync(join(dir, 'sources.list'), sources.join(''));
  return Object.entries({
    'Dir::State::Lists': join(dir, 'lists'),
    'Dir::State::status': join(dir, 'status'),
    'Dir::State::extended_states': join(dir, 'extended_states'),
    'Dir::Cache': join(dir, 'cache'),
    'Dir::Cache::pkgcache': join(dir, 'cache/pkgcache.bin'),
    'Dir::Etc::SourceList': join(dir, 'sources.list'),
    'Dir::Etc::SourceParts': join(dir, 'empty'),
    'Dir::Etc::PreferencesParts': join(dir, 'empty'),
    'Acquire::Languages': 'none',
    'Acquire::Retries': '2',
    'Acquire::GzipIndexes': 'false',
    'APT::Default-Release': suites[0] ?? '',
    'Debug::NoLocking': 'true',
  }).flatMap(([name, value]) => ['-o', `${name}=${value}`]);
}

/** Downloads the packages with all that they depend on, and unpacks them under `root`. */
export async function unpackSuite(request: SuiteRequest, root: string): Promise<void> {
  const mirror = await findMirror();
  const work = mkdtempSync(join(tmpdir(), 'hipx-apt-'));
  try {
    chmodSync(work, 0o755); // apt downloads as the user _apt
    const apt = privateAptState(work, mirror, request.suites);
    await output('apt-get', [...apt, '--error-on=any', 'update']);

    const { optionalPackages = [], leaveOut = [] } = request;
    const offered = await output('apt-cache', [...apt, 'madison', ...optionalPackages]);
    const optional = optionalPackages.filter((name) => offered.includes(`${name} |`));
    const download = ['install', '--download-only', '--yes', '--no-install-recommends'];
    await output('apt-get', [...apt, ...download, ...request.packages, ...optional]);

    const archives = join(work, 'cache/archives');
    mkdirSync(root, { recursive: true });
    for (const archive of readdirSync(archives).filter((name) => name.endsWith('.deb'))) {
      const unpack = 'set -o pipefail; dpkg-deb --fsys-tarfile "$0" | tar -x "$@"';
      const excluded = leaveOut.map((pattern) => `--exclude=${pattern}`);
      await output('bash', ['-c', unpack, join(archives, archive), '-C', root, ...excluded]);
    }
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
