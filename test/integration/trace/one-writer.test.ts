// Two commands that name one folder.
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import {
  compileText,
  hipx,
  hipxCommand,
  onGpu,
  type Running,
  scratchDir,
  start,
} from '../../support/index.js';

const REFUSED = {
  status: 125,
  stdout: '',
  stderr: expect.stringContaining('another run is writing') as unknown,
};
const rank = (number: number, size = 2): NodeJS.ProcessEnv => ({
  PMI_RANK: `${number}`,
  PMI_SIZE: `${size}`,
});

/** Its program loads no HIP, and lasts until its input ends. */
async function startWriter(verb: string, dir: string, env?: NodeJS.ProcessEnv): Promise<Running> {
  const writer = start(hipxCommand, [verb, '-o', dir, '--', 'sh', '-c', 'echo started; cat'], { env });
  await writer.waitFor(/started/);
  return writer;
}

const intrude = (verb: string, dir: string, env?: NodeJS.ProcessEnv): ReturnType<typeof hipx> =>
  hipx([verb, '--force', '-o', dir, '--', 'echo', 'ran'], { env });

async function finish({ child, finished }: Running): Promise<void> {
  child.stdin.end();
  await finished;
}

it.each(['trace', 'record'])(
  'refuses the folder of a running %s, and leaves no lock behind',
  async (verb) => {
    const dir = scratchDir();
    const writer = await startWriter(verb, dir);
    expect(await intrude('trace', dir)).toMatchObject(REFUSED);
    expect(await intrude('record', dir)).toMatchObject(REFUSED);
    expect(await intrude('trace', dir, rank(0))).toMatchObject(REFUSED);
    await finish(writer);
    expect(await intrude('trace', dir)).toMatchObject({ status: 0, stdout: 'ran\n' });
    expect(readdirSync(dir)).toEqual([]);
  },
);

it('lets in the other ranks of a job, and nobody else', async () => {
  const dir = scratchDir();
  const writer = await startWriter('trace', dir, rank(0));
  expect(await intrude('trace', dir, rank(1))).toMatchObject({ status: 0, stdout: 'ran\n' });
  for (const env of [rank(0), rank(1, 4), {}])
    expect(await intrude('trace', dir, env)).toMatchObject(REFUSED);
  await finish(writer);
});

it('keeps the trace of a program that outlives its command', async () => {
  const program = await compileText(
    'waits.c',
    `#include <hip/hip_runtime_api.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(void) {
      int device;
      hipGetDevice(&device);
      dprintf(1, "started\\n");
      while (access("go", F_OK) != 0) usleep(10000);
      return hipGetDevice(&device);
    }`,
    { link: ['hip'] },
  );
  const cwd = scratchDir();
  const dir = join(cwd, 'trace');
  const writer = start(hipxCommand, onGpu(['trace', '-o', dir], [program]), { cwd });
  await writer.waitFor(/started/);
  writer.child.kill('SIGKILL');
  await once(writer.child, 'exit');
  expect(await intrude('trace', dir)).toMatchObject(REFUSED);

  writeFileSync(join(cwd, 'go'), '');
  await writer.finished;
  expect([...openTrace(dir).calls()].map(({ name }) => name)).toEqual(['hipGetDevice', 'hipGetDevice']);
  expect(await intrude('trace', dir)).toMatchObject({ status: 0, stdout: 'ran\n' });
});
