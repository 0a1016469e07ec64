import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { packageRoot } from '../../../sdk/ts/base/installation.js';
import { withLock } from '../../../sdk/ts/base/lock.js';
import { type Running, startProcess, succeeded } from '../../support/process.js';
import { scratchDir, scratchFile } from '../../support/scratch.js';

/** Another process, which runs `body` while it holds `lock`. */
function holder(lock: string, body: string): Running {
  const script = `
    import { spawn } from 'node:child_process';
    import { readFileSync, writeFileSync } from 'node:fs';
    import { setTimeout } from 'node:timers/promises';
    import { withLock } from './sdk/ts/base/lock.ts';
    await withLock(${JSON.stringify(lock)}, async (descriptor) => { ${body} });`;
  return startProcess(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], {
    cwd: packageRoot,
  });
}

describe('the build lock', () => {
  it('lets 8 processes through one at a time', async () => {
    const lock = join(scratchDir(), 'new folder/lock');
    const counter = scratchFile('count', '0');
    const increment = `
      const count = Number(readFileSync(${JSON.stringify(counter)}, 'utf8'));
      await setTimeout(100);
      writeFileSync(${JSON.stringify(counter)}, String(count + 1));`;
    const results = await Promise.all(Array.from({ length: 8 }, () => holder(lock, increment).finished));
    results.forEach(succeeded);
    expect(readFileSync(counter, 'utf8')).toBe('8');
  });

  it('is free once its holder is killed', async () => {
    const lock = join(scratchDir(), 'lock');
    const first = holder(lock, `console.log('held'); await setTimeout(60_000);`);
    await first.waitFor(/held/);
    const killHolder = (): void => void first.child.kill('SIGKILL');
    await withLock(lock, () => Promise.resolve(), killHolder);
    expect((await first.finished).signal).toBe('SIGKILL');
  });

  it("stays held while a killed holder's compiler still runs", async () => {
    const lock = join(scratchDir(), 'lock');
    const first = holder(
      lock,
      `console.log('' + spawn('sleep', ['60'], { stdio: [0, 1, 2, descriptor] }).pid); await setTimeout(60_000);`,
    );
    const orphan = Number((await first.waitFor(/(\d+)\n/))[1]);
    first.child.kill('SIGKILL');
    await once(first.child, 'exit');

    let waited = false;
    await withLock(
      lock,
      () => Promise.resolve(),
      () => {
        waited = true;
        process.kill(orphan, 'SIGKILL');
      },
    );
    expect(waited).toBe(true);
  });

  it('is released when the work fails', async () => {
    const lock = join(scratchDir(), 'lock');
    await expect(withLock(lock, () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
    expect(
      await withLock(
        lock,
        () => Promise.resolve('ran'),
        () => expect.unreachable(),
      ),
    ).toBe('ran');
  });
});
