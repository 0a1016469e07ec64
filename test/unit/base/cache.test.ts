import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';

import { readCached, writeCached } from '../../../sdk/ts/base/cache.js';
import { filesUnder } from '../../../sdk/ts/base/files.js';
import { cachedBuildDir, packageRoot, userCacheDir } from '../../../sdk/ts/base/installation.js';
import { removeOldBuilds } from '../../../sdk/ts/setup/old-builds.js';
import { runProcess } from '../../support/process.js';
import { scratchDir, scratchFile } from '../../support/scratch.js';

beforeEach(() => vi.stubEnv('XDG_CACHE_HOME', scratchDir()));
afterEach(() => vi.unstubAllEnvs());

function makeOld(path: string, days: number): void {
  const then = new Date(Date.now() - days * 24 * 3600 * 1000);
  utimesSync(path, then, then);
}

it('gives back what was written, or nothing, whatever stretch of the file is lost', () => {
  const content = Buffer.from(Array.from({ length: 999 }, (_, index) => 1 + (index % 251)));
  const path = join(userCacheDir(), 'tools/file');
  writeCached('tools', 'file', content);
  expect(readCached('tools', 'file')).toEqual(content);
  const whole = readFileSync(path);
  const position = fc.integer({ min: 1, max: whole.length - 1 });
  fc.assert(
    fc.property(position, position, fc.boolean(), (start, length, isCut) => {
      const zeroed = Buffer.from(whole).fill(0, start, Math.min(whole.length, start + length));
      writeFileSync(path, isCut ? whole.subarray(0, start) : zeroed);
      expect(readCached('tools', 'file')).toBeUndefined();
    }),
    { seed: 1 },
  );
});

it('keeps the files that were used last, and none that is old', () => {
  const dir = join(userCacheDir(), 'code');
  for (const name of ['gone/for/good', 'used']) writeCached('code', name, Buffer.from(name));
  for (const name of filesUnder(dir)) makeOld(join(dir, name), 31);
  readCached('code', 'used');
  writeCached('code', 'new', Buffer.from('new'));
  expect(filesUnder(dir)).toEqual(['new', 'new.copy', 'used', 'used.copy']);

  for (let index = 0; index < 110; index++) writeCached('code', `${index}`, Buffer.alloc(1));
  expect(filesUnder(dir)).toHaveLength(200);
  expect(existsSync(join(dir, 'gone'))).toBe(false);
  expect(readCached('code', '109')).toHaveLength(1);
});

it('removes an old build only if its package is gone or replaced', () => {
  const current = cachedBuildDir(packageRoot);
  const builds = {
    current,
    replaced: `${current}0`,
    gone: `${cachedBuildDir('/gone')}1`,
    recent: `${current}1`,
  };
  for (const [name, dir] of Object.entries(builds)) {
    mkdirSync(dir, { recursive: true });
    writeFileSync(join(dir, 'stamp.json'), '{}');
    if (name !== 'recent') makeOld(join(dir, 'stamp.json'), 31);
  }
  removeOldBuilds();
  expect(Object.values(builds).filter((dir) => existsSync(dir))).toEqual([current, builds.recent]);
});

describe('the command', () => {
  const script = scratchFile('script.ts', `const answer: string = 'right';\nconsole.log(answer);`);

  async function expectWorking(env: NodeJS.ProcessEnv = {}, limit = ':'): Promise<void> {
    const args = ['-c', `${limit}; exec "$@"`, '-', join(packageRoot, 'bin/hipx'), 'run', script];
    expect(await runProcess('sh', args, { env })).toMatchObject({ status: 0, stdout: 'right\n', stderr: '' });
  }

  it.each<[string, (path: string, bytes: Buffer) => unknown]>([
    [
      'has a zeroed block',
      (path, bytes) => writeFileSync(path, bytes.fill(0, bytes.length >> 3, bytes.length >> 2)),
    ],
    [
      'has another word',
      (path, bytes) => writeFileSync(path, bytes.toString('latin1').replace('right', 'wrong'), 'latin1'),
    ],
    [
      'has the same zeroed block as its copy',
      (path, bytes) => {
        for (const [each, content] of [
          [path, bytes],
          [`${path}.copy`, readFileSync(`${path}.copy`)],
        ] as const)
          writeFileSync(each, content.fill(0, bytes.length >> 3, bytes.length >> 2));
      },
    ],
    ['is empty', (path) => writeFileSync(path, '')],
    ['is a folder', (path) => mkdirSync(path)],
    ['is a pipe', (path) => execFileSync('mkfifo', [path])],
    ['never ends', (path) => symlinkSync('/dev/zero', path)],
  ])('works when each cached file %s, and makes it anew', async (_, damage) => {
    await expectWorking();
    const names = filesUnder(userCacheDir()).filter((name) => !name.endsWith('.copy'));
    expect(names).toHaveLength(2);
    for (const path of names.map((name) => join(userCacheDir(), name))) {
      const bytes = readFileSync(path);
      rmSync(path);
      damage(path, bytes);
    }
    await expectWorking();
    expect(readCached('tools', (names[1] ?? '').slice('tools/'.length))?.toString()).toContain('right');
  });

  it('works with no place for a cache', () =>
    expectWorking({ XDG_CACHE_HOME: '/dev/null', TMPDIR: '/nonexistent' }));

  it("names a mistake's line with no place for a cache", async () => {
    const faulty = scratchFile('faulty.ts', `type Unused = 1;\n\nthrow new Error('mistake');`);
    const env = { XDG_CACHE_HOME: '/dev/null' };
    const { stderr } = await runProcess(join(packageRoot, 'bin/hipx'), ['run', faulty], { env });
    expect(stderr).toContain('faulty.ts:3:7');
  });

  it('works when no file can grow, and leaves no part of one', async () => {
    await expectWorking({}, 'ulimit -f 0');
    expect(filesUnder(userCacheDir())).toEqual([]);
  });
});
