import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { compileCached, parseDependencies } from '../../support/compile-cache.js';
import { runProcess, startProcess } from '../../support/process.js';
import { scratchDir } from '../../support/scratch.js';

describe('the cache of compiled programs', () => {
  let dir: string;
  beforeEach(() => {
    vi.stubEnv('XDG_CACHE_HOME', scratchDir());
    dir = scratchDir({
      'main.c': '#include "a b.h"\nint main(void) { return STATUS; }',
      'a b.h': '#define STATUS 3',
    });
  });
  afterEach(() => {
    vi.unstubAllEnvs();
  });

  function compileMain(): Promise<string> {
    const source = join(dir, 'main.c');
    return compileCached({
      compiler: 'gcc',
      args: [source],
      name: 'main',
      inputs: [source],
      readsHeaders: true,
    });
  }

  it('compiles once, however many ask at a time', async () => {
    const files = await Promise.all([1, 2, 3, 4].map(async () => statSync(await compileMain()).ino));
    files.push(statSync(await compileMain()).ino);
    expect(new Set(files).size).toBe(1);
  });

  it('compiles again when an included header changes', async () => {
    expect((await runProcess(await compileMain(), [])).status).toBe(3);
    writeFileSync(join(dir, 'a b.h'), '#define STATUS 4');
    expect((await runProcess(await compileMain(), [])).status).toBe(4);
  });

  it("throws the compiler's message, and keeps nothing of the failure", async () => {
    writeFileSync(join(dir, 'a b.h'), '#error not yet');
    await expect(compileMain()).rejects.toThrow('not yet');
    writeFileSync(join(dir, 'a b.h'), '#define STATUS 5');
    expect((await runProcess(await compileMain(), [])).status).toBe(5);
  });

  it('reads back any list of paths from a make rule', () => {
    const path = fc.string({ unit: fc.constantFrom(...'ab/.é #$'), minLength: 1 });
    fc.assert(
      fc.property(fc.array(path), (paths) => {
        const escaped = paths.map((text) => text.replace(/[ #]/g, '\\$&').replaceAll('$', '$$$$'));
        expect(parseDependencies(`out.o: ${escaped.join(' \\\n ')}\n`)).toEqual(paths);
      }),
      { seed: 1 },
    );
  });
});

describe('running a process', () => {
  it('passes input and environment, and gives the output and status', async () => {
    const result = await runProcess('sh', ['-c', 'cat; echo $WORD >&2; exit 3'], {
      input: 'in',
      env: { WORD: 'w' },
    });
    expect(result).toEqual({ status: 3, signal: null, stdout: 'in', stderr: 'w\n' });
  });

  it('fails at its time limit, and ends its children too', async () => {
    const running = startProcess('sh', ['-c', 'sleep 1000 & wait'], { timeout: 200 });
    const closed = new Promise((resolve) => running.child.on('close', (_, signal) => resolve(signal)));
    await expect(running.finished).rejects.toThrow('did not end within 200 ms');
    expect(await closed).toBe('SIGKILL'); // 'close' waits for the child of the shell, which shares its output
  });

  it('fails when awaited output never comes', async () => {
    await expect(startProcess('true', []).waitFor(/ready/)).rejects.toThrow('ended without printing /ready/');
  });
});
