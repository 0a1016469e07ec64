// Attaches to a server that was started without hipx. It listens on the loopback address only.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';

import { expect, it, onTestFinished, vi } from 'vitest';

import { openTrace } from '../../sdk/ts/core.js';
import { attach } from '../integration/attach/support.js';
import {
  generateCommand,
  ggmlCommand,
  ggmlEnvironment,
  ggmlRelease,
  hipxOnGpu,
  modelIn,
  onBuild,
  type Running,
  scratchDir,
  scratchFile,
  start,
  succeeded,
} from './harness/index.js';
import { dispatchesIn, tally } from './harness/witness.js';

const HOST = '127.0.0.1';
const ROUNDS = 100;
const PROMPTS = ['The quick', 'brown fox jumps', 'over'];
const attachOptions = { env: { HIPX_BUILD_DIR: ggmlRelease.build.dir } };

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, HOST);
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

interface LlamaServer extends Running {
  readonly pid: number;
  /** The tokens, each with its probability. */
  ask(prompt: string): Promise<string>;
}

async function startServer(env: NodeJS.ProcessEnv = {}): Promise<LlamaServer> {
  const [dir, port] = [scratchDir(), await freePort()];
  const [loader, ...command] = ggmlCommand('bin/llama-server', dir, 'gpu');
  const args = [
    '-m',
    modelIn(dir),
    '--host',
    HOST,
    '--port',
    String(port),
    '--offline',
    '--gpu-layers',
    '99',
  ];
  const running = start(loader, [...command, ...args, '--threads', '1', '--parallel', '1', '--fit', 'off'], {
    cwd: dir,
    vgpu: 1,
    env: { ...ggmlEnvironment, ...env },
    timeout: 1_700_000,
  });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const url = `http://${HOST}:${port}`;
  await vi.waitFor(async () => expect((await fetch(`${url}/health`)).ok).toBe(true), {
    timeout: 300_000,
    interval: 500,
  });
  const ask = async (prompt: string): Promise<string> => {
    // Of the model's tokens only the words are text, so the grammar keeps to those.
    const settings = {
      n_predict: 6,
      temperature: 0,
      cache_prompt: false,
      n_probs: 1,
      grammar: 'root ::= (" w" [0-9]+)+',
      ignore_eos: true,
    };
    const response = await fetch(`${url}/completion`, {
      method: 'POST',
      body: JSON.stringify({ prompt, ...settings }),
    });
    const answer = (await response.json()) as { completion_probabilities?: unknown[] };
    expect(answer.completion_probabilities, JSON.stringify(answer)).toHaveLength(settings.n_predict);
    return JSON.stringify(answer.completion_probabilities);
  };
  return { ...running, pid: running.child.pid ?? 0, ask };
}

it('sees just the kernels that a running llama-server launches, with their arguments and times', async () => {
  const server = await startServer({ HIPX_VGPU_LOG: '1' });
  const expected = [await server.ask('over'), await server.ask('over')];
  const folder = join(scratchDir(), 'trace');
  const attached = await attach(server.pid, ['trace', '--stacks', '-o', folder], attachOptions);
  let log = '';
  server.child.stderr.on('data', (text: string) => (log += text));
  expect([await server.ask('over'), await server.ask('over')]).toEqual(expected);
  await attached.detach();

  const trace = openTrace(folder);
  const kernels = [...trace.activity()].filter(({ kind }) => kind === 'kernel');
  const calls = new Map([...trace.calls()].map((call) => [call.callId, call]));
  expect(trace.problems).toEqual([]);
  expect(tally(kernels)).toEqual(tally(dispatchesIn(log)));
  expect(kernels.map(({ callId }) => calls.get(callId)?.name)).toContain('hipGraphLaunch');
  for (const { name, duration, args, callId } of kernels) {
    expect([duration > 0, args?.some(({ type }) => type === 'pointer')], name).toEqual([true, true]);
    expect(calls.get(callId)?.stack?.toString(), name).toContain('ggml_backend_sched_graph_compute');
  }
});

it(`leaves a busy llama-server giving the same answers through ${ROUNDS} rounds of attaching`, async () => {
  const server = await startServer();
  const expected: string[] = [];
  for (const prompt of PROMPTS) expected.push(await server.ask(prompt));
  expect(new Set(expected).size).toBe(PROMPTS.length);
  const load = { answers: 0, isOver: false };
  const asking = (async () => {
    for (; !load.isOver; load.answers++) {
      const turn = load.answers % PROMPTS.length;
      expect(await server.ask(PROMPTS[turn] as string)).toBe(expected[turn]);
    }
  })();

  const tool = scratchFile(
    'tool.ts',
    `import { onActivity, onLaunch } from 'hipx';
    onLaunch(({ pointers }) => void pointers);
    onActivity(({ kind }) => console.log(kind), { args: true });`,
  );
  const held = (): { files: number; residentKiB: number } => ({
    files: readdirSync(`/proc/${server.pid}/fd`).length,
    residentKiB: Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))?.[1]),
  });
  const attaching = async (): Promise<void> => {
    let early = held();
    for (let round = 0; round < ROUNDS; round++) {
      const words = [['trace'], ['run', tool], ['trace', '-s', '--stacks']][round % 3] as string[];
      const attached = await attach(server.pid, words, attachOptions);
      await attached.waitFor(/^(\[.*?\] )?kernel\b/m);
      if (round % 5 === 4) attached.child.kill('SIGKILL');
      await (round % 5 === 4 ? attached.finished : attached.detach());
      if (round === 19) early = held();
    }
    const late = held();
    console.log(
      `${load.answers} answers; after 20 rounds ${JSON.stringify(early)}, at the end ${JSON.stringify(late)}`,
    );
    expect(late.files).toBeLessThan(early.files + 5);
    expect(late.residentKiB).toBeLessThan(early.residentKiB + (32 << 10));
  };
  await Promise.all([asking, attaching().finally(() => (load.isOver = true))]).catch(
    async (error: unknown) => {
      server.child.kill('SIGKILL');
      const { status, signal, stderr } = await server.finished;
      throw new Error(`the server ended with ${signal ?? status}:\n${stderr.slice(-3000)}`, { cause: error });
    },
  );
  expect(load.answers).toBeGreaterThan(PROMPTS.length);
  server.child.kill('SIGINT');
  expect(succeeded(await server.finished).stderr).not.toContain('hipx:');
});

it("folds llama.cpp's registration calls in what is printed by default", async () => {
  const dir = scratchDir();
  const options = { ...onBuild(ggmlRelease.build, ggmlEnvironment), cwd: dir };
  const { stderr } = succeeded(await hipxOnGpu(['trace'], generateCommand(dir, 2, 'over'), options));
  expect(stderr).toMatch(/\.\.\. and .*__hipRegisterFunction ×\d{4}/);
  expect(stderr.match(/^__hip(Register|Unregister)/gm)?.length).toBeLessThan(100);
});
