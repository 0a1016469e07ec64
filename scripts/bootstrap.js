// node scripts/bootstrap.js FILE [ARG...] runs a TypeScript file, after installing the npm packages if need be.
// It is plain JavaScript, since it must run on a machine that has only Node.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const modules = join(root, 'node_modules');

function readJson(path) {
  return JSON.parse(readFileSync(path, 'utf8'));
}

function packagesAreCurrent() {
  // A link leads to packages that another checkout looks after, and `npm ci` would empty them.
  if (lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink()) return true;
  // npm writes this list last, so an interrupted install has none.
  const installedList = join(modules, '.package-lock.json');
  if (!existsSync(installedList)) return false;
  const installed = readJson(installedList).packages;
  return Object.entries(readJson(join(root, 'package-lock.json')).packages).every(
    ([path, wanted]) => path === '' || wanted.optional || installed[path]?.version === wanted.version,
  );
}

if (!packagesAreCurrent()) {
  console.error('hipx: installing the npm packages');
  // The package's own install script would build before the Debian packages are there.
  const options = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  if (spawnSync('npm', ['ci', ...options], { cwd: root, stdio: ['ignore', 2, 2] }).status !== 0) {
    console.error('hipx: `npm ci` failed');
    process.exit(1);
  }
}

const [file] = process.argv.splice(2, 1);
const { register } = await import('tsx/esm/api');
register();
await import(`../${file}`);
