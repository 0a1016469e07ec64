import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';

import { expect, it, vi } from 'vitest';

import { openTrace, type Trace, type TraceActivity } from '../../../sdk/ts/core.js';
import {
  compileText,
  gpu,
  hipx,
  ownAqlprofileDir,
  release,
  scratchFile,
  succeeded,
} from '../../support/index.js';
import { PATIENTLY } from '../session/support.js';
import { newFolder } from '../trace/programs.js';
import { attach, Server, serverProgram, traceWhile, USUAL_GAPS, waiterProgram } from './support.js';

const kernelsIn = (trace: Trace): TraceActivity[] =>
  [...trace.activity()].filter(({ kind }) => kind === 'kernel');
const reasonsIn = (trace: Trace): string[] => trace.gaps.map(({ reason }) => reason);
const awaitDetached = (server: Server): Promise<void> =>
  vi.waitFor(() => expect(server.threads).not.toContain('hipx-attached'), PATIENTLY);

it('sees calls and kernels on a stream, a graph and an allocation from before, and leaves one jump', async () => {
  const server = await Server.start();
  await server.do('steps');
  const trace = await traceWhile(server.pid, () => server.do('work'));
  const calls = new Map([...trace.calls()].map((call) => [call.callId, call]));
  const kernels = kernelsIn(trace);
  expect(
    kernels.map(({ name, args, callId }) => [calls.get(callId)?.name, name, args?.map(({ value }) => value)]),
  ).toEqual([
    ['hipLaunchKernel', 'add(int*, int)', [server.total, 4]],
    ['hipGraphLaunch', 'add(int*, int)', [server.total, 10]],
    ['hipGraphLaunch', 'scale(int*, float)', [server.total, 2.5]],
  ]);
  const wait = [...calls.values()].find(({ name }) => name === 'hipStreamSynchronize');
  for (const kernel of kernels) {
    expect(kernel).toMatchObject({ device: 0, stream: wait?.args.stream });
    expect([
      kernel.submitted <= kernel.start,
      kernel.start < kernel.end,
      kernel.end <= (wait?.end ?? 0n),
    ]).toEqual([true, true, true]);
  }
  const transfers = [...trace.activity()].filter(({ kind }) => kind !== 'kernel');
  expect(transfers.sort((a, b) => a.time - b.time)).toMatchObject([
    { kind: 'fill', bytes: 4096n },
    { kind: 'copy', bytes: 4n, direction: 'deviceToHost' },
  ]);
  expect(trace.processes).toMatchObject([
    { pid: server.pid, finished: true, missing: 0, description: { attached: true } },
  ]);
  expect(reasonsIn(trace)).toEqual(USUAL_GAPS);

  await server.do('steps');
  const [before = 0, after] = [...server.stdout.matchAll(/steps (\d+)/g)].map(([, count]) => Number(count));
  expect(after).toBe(before + 1);

  // Again, with other options, and with a stream that is newer than hipx's arrival.
  await server.do('work anew');
  const again = await attach(server.pid, ['trace', '-e', '@gpu-kernel']);
  await server.do('work anew');
  const lines = (await again.detach()).stderr.split('\n').filter((line) => /^(kernel|hip[A-Z])/.test(line));
  expect(lines.map((line) => /^kernel \w+/.exec(line)?.[0])).toEqual(
    [1, 2].flatMap(() => ['kernel add', 'kernel add', 'kernel scale']),
  );
  await server.end();
});

it('knows the GPU of calls through an earlier pointer, and sums up no size that it does not know', async () => {
  const program = await compileText(
    'pointer.hip',
    `#include <dlfcn.h>
     #include <hip/hip_runtime.h>
     #include <unistd.h>
     int main() {
       auto fill = reinterpret_cast<hipError_t (*)(void*, int, size_t)>(dlsym(RTLD_DEFAULT, "hipMemset"));
       auto wait = reinterpret_cast<hipError_t (*)()>(dlsym(RTLD_DEFAULT, "hipDeviceSynchronize"));
       void* data = nullptr;
       if (hipMalloc(&data, 8192) != hipSuccess) return 1;
       do {
         if (fill(data, 0, 8192) != hipSuccess || wait() != hipSuccess) return 1;
         dprintf(1, "done %d\\n", getpid());
       } while (getchar() != EOF);
     }`,
    { libraries: ['dl'] },
  );
  const server = await Server.start([program]);
  const { processes } = await traceWhile(server.pid, () => server.do(''));
  const { stdout } = succeeded(await hipx(['stats', '--json', processes[0]?.path ?? '']));
  const size = release.atLeast('6.1') ? { bytes: 8192 } : { unsized: 1 };
  expect(JSON.parse(stdout)).toMatchObject({ gpus: [{ device: 0 }], fills: [size] });
  expect(stdout).not.toContain('"bytes": 0');
  await server.end();
});

it('runs TypeScript and C++ tools, says what they cannot have, and takes their hooks away', async () => {
  const env = { LD_LIBRARY_PATH: gpu.physical ? undefined : ownAqlprofileDir }; // for counters
  const server = await Server.start(undefined, { env });
  const script = scratchFile(
    'tool.ts',
    `import { gaps, onActivity, onFinish, onLaunch } from 'hipx';
     onLaunch(({ kernel, args, pointers }) => console.log('launch', kernel.name, args[1], pointers[0]?.size));
     onActivity((work) => {
       if (work.kind === 'kernel') console.log('ended', work.name, work.args?.[1]?.value);
     }, { args: true });
     onFinish((end) => console.log(JSON.stringify(end), gaps().map(({ reason }) => reason).join('; ')));`,
  );
  const compiled = await compileText(
    'tool.cpp',
    `#include <cstdio>
     #include <hipx/hipx.hpp>
     static void init() { hipx::onEnter<hipx::api::hipStreamSynchronize>([](auto&) { puts("waits"); }); }
     HIPX_TOOL(init);`,
    { kind: 'library', link: ['hipx'] },
  );
  for (const round of [1, 2]) {
    const attached = await attach(server.pid, ['run', script, compiled]);
    await server.do('work');
    const { stdout } = await attached.detach();
    expect(stdout.trim().split('\n')).toEqual([
      'launch add(int*, int) 4 4096n',
      'ended add(int*, int) 4',
      'ended add(int*, int) 10',
      'ended scale(int*, float) 2.5',
      expect.stringMatching(/^{"status":null,"signal":null}.*onLaunch misses the kernels of graphs/),
    ]);
    await server.do('work');
    expect(server.stdout.match(/waits/g)).toHaveLength(round);
  }
  const replacement = await compileText(
    'other.hip',
    '#include <hip/hip_runtime.h>\n__global__ void other(int* total, int amount) { *total += amount; }',
    { kind: 'code-object' },
  );
  const replacing = scratchFile(
    'replacing.ts',
    `import { onActivity, onCodeObject, onLaunch } from 'hipx';
     onCodeObject(() => {});
     onLaunch((launch) => {
       launch.replace(${JSON.stringify(replacement)});
       launch.snapshot(({ error }) => console.log('snapshot', error));
     });
     onActivity(({ name }) => console.log(name));`,
  );
  const replaced = await attach(server.pid, ['run', replacing]);
  await server.do('work');
  const said = await replaced.detach();
  expect(said.stdout).toContain('other(int*, int)');
  expect(said.stdout).not.toContain('snapshot undefined');
  expect(said.stderr).toContain('no snapshot can be taken in a queue from before hipx arrived');
  expect(said.stderr).toContain('onCodeObject misses the code objects that were loaded before');

  const counted = await attach(server.pid, ['trace', '--pmc', 'SQ_WAVES']);
  await server.do('work');
  expect((await counted.detach()).stderr).toContain(
    'hipx: kernels get no counters in a queue from before hipx arrived',
  );
  await server.end();
});

it("opens no port, and keeps its shared memory and its files the user's alone", async () => {
  const server = await Server.start();
  const folder = newFolder();
  const attached = await attach(server.pid, ['trace', '-o', folder]);
  await server.do('work');
  const descriptors = [server.pid, attached.child.pid].flatMap((pid) =>
    readdirSync(`/proc/${pid}/fd`).flatMap((name) => {
      const path = `/proc/${pid}/fd/${name}`;
      try {
        return { number: Number(name), link: readlinkSync(path), mode: statSync(path).mode };
      } catch {
        return []; // it was open only for a moment
      }
    }),
  );
  // The standard streams of both are the test's own sockets.
  expect(descriptors.filter(({ number, link }) => number > 2 && link.startsWith('socket:'))).toEqual([]);
  const memory = descriptors.filter(({ link }) => link.startsWith('/memfd:hipx '));
  const files = readdirSync(folder).flatMap((name) =>
    name.endsWith('.hipx') ? statSync(`${folder}/${name}`) : [],
  );
  for (const all of [memory, [statSync(folder)], files])
    expect(new Set(all.map(({ mode }) => mode & 0o077))).toEqual(new Set([0]));
  await attached.detach();
  await server.end();
});

it('detaches when it is killed, and finishes the trace', async () => {
  const server = await Server.start();
  const folder = newFolder();
  const tool = scratchFile(
    'tool.ts',
    `import { onEnter } from 'hipx'; onEnter('hipStreamSynchronize', () => {});
     onEnter('hipLaunchKernel', () => process.exit(3));`,
  );
  const attached = await attach(server.pid, ['trace', '-o', folder], { env: { HIPX_TOOLS: tool } });
  await server.do('work');
  await attached.waitFor(/exit\(3\) was called.*hipx itself goes on/);
  attached.child.kill('SIGKILL');
  await server.do('work');
  await awaitDetached(server);
  expect(openTrace(folder).processes).toMatchObject([{ finished: true }]);
  expect(kernelsIn(await traceWhile(server.pid, () => server.do('work')))).toHaveLength(3);
  await server.end();
});

it('detaches when nobody reads its lines, or what a tool prints', async () => {
  const server = await Server.start();
  const tool = scratchFile(
    'tool.ts',
    `import { onLaunch } from 'hipx'; onLaunch(() => console.log('launch'));`,
  );
  for (const [stream, ...words] of [
    ['stderr', 'trace'],
    ['stdout', 'run', tool],
  ] as const) {
    const attached = await attach(server.pid, words);
    attached.child[stream].destroy();
    await server.do('work');
    expect((await attached.finished).status).toBe(0);
    await awaitDetached(server);
  }
  await server.end();
});

it('goes on and detaches if hipx is stopped, or a hook hangs', async () => {
  const env = { HIPX_HOOK_TIMEOUT: '1' };
  const [stopped, hung] = [await Server.start(), await Server.start()];
  const tool = scratchFile('tool.ts', `import { onLaunch } from 'hipx'; onLaunch(() => { for (;;); });`);
  const [first, second] = [
    await attach(stopped.pid, ['trace'], { env }),
    await attach(hung.pid, ['run', tool], { env }),
  ];
  first.child.kill('SIGSTOP');
  await Promise.all([stopped.do('work'), hung.do('work')]);
  await Promise.all([stopped, hung].map(awaitDetached));
  first.child.kill('SIGCONT');
  await first.waitFor(/has detached by itself, as hipx did not answer/);
  await first.detach();
  expect(await second.finished).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('tool.ts:1') as string,
  });
  await Promise.all([stopped.end(), hung.end()]);
});

it('leaves threads that are in HIP, malloc and the loader unharmed, and keeps nothing from round to round', async () => {
  const server = await Server.start();
  await server.do('busy');
  const tool = scratchFile(
    'tool.ts',
    `import { onLaunch } from 'hipx'; let said = false;
    onLaunch(() => { if (!said) console.log('launched'); said = true; });`,
  );
  const held = (): number[] => [
    readdirSync(`/proc/${server.pid}/fd`).length,
    readFileSync(`/proc/${server.pid}/maps`, 'utf8').match(/\.hipx$/gm)?.length ?? 0,
  ];
  let afterFirst: number[] | undefined;
  for (let round = 0; round < 3; round++) {
    const folder = newFolder();
    succeeded(await hipx(['trace', '-p', String(server.pid), '-o', folder, '--duration', '0.3']));
    expect(kernelsIn(openTrace(folder)).filter(({ end, start }) => end > start).length).toBeGreaterThan(0);
    // On a loaded machine, the kernels that are under way may take long enough to be named.
    expect(reasonsIn(openTrace(folder)).filter((reason) => !reason.startsWith('work from before'))).toEqual(
      USUAL_GAPS,
    );
    const attached = await attach(server.pid, ['run', tool]);
    await attached.waitFor(/launched/);
    await attached.detach();
    afterFirst ??= held();
  }
  // The thread in the loader has a file open now and then.
  await expect
    .poll(() => held().map((count, index) => count <= (afterFirst?.[index] ?? 0)), PATIENTLY)
    .toEqual([true, true]);
  await server.end();
});

it.for(['read', 'nanosleep', 'poll', 'epoll_wait', 'sigtimedwait', 'sem_timedwait', 'compute'])(
  'borrows the only thread of a process in %s, which notices nothing',
  async (way) => {
    const waiter = await Server.start([await waiterProgram(), way]);
    for (let round = 0; round < 2; round++)
      succeeded(await hipx(['run', '-p', String(waiter.pid), '--duration', '0.001']));
    await waiter.end();
  },
);

it('reaches descendants: those there were, forks, and those that start later', async () => {
  const server = await Server.start(['sh', '-c', '"$0"; true', await serverProgram()]);
  const shell = server.running.child.pid ?? 0;
  const pids = { server: server.pid, earlierFork: await server.do('fork'), fork: 0, spawned: 0 };
  const trace = await traceWhile(shell, async (attached) => {
    await server.do('call');
    await server.do('end');
    pids.fork = await server.do('fork');
    await server.do('call');
    await server.do('end');
    pids.spawned = await server.do('spawn');
    await attached.waitFor(new RegExp(`attached to process ${pids.spawned}`));
    await server.do('work');
  });
  const callersOf = (name: string): number[] =>
    [...trace.calls()].filter((call) => call.name === name).map(({ pid }) => pid);
  expect(callersOf('hipPeekAtLastError')).toEqual([pids.earlierFork, pids.fork]);
  expect(callersOf('hipStreamSynchronize').at(-1)).toBe(pids.spawned);
  expect(trace.processes.map(({ pid, finished }) => [pid, finished]).sort()).toEqual(
    Object.values(pids)
      .map((pid) => [pid, true])
      .sort(),
  );
  expect(reasonsIn(trace)).toContainEqual(
    expect.stringContaining('what it did before hipx found it is not seen'),
  );
  await server.end();
});

it('follows an exec, and ends when the process does', async () => {
  const server = await Server.start();
  const attached = await attach(server.pid, ['trace', '-e', 'hipGraphLaunch']);
  await server.do('exec');
  await attached.waitFor(/attached to[^]*attached to/);
  await server.do('work');
  await server.end();
  expect(succeeded(await attached.finished).stderr).toMatch(/^hipGraphLaunch\(/m);
});

it('names a kernel that hangs as it detaches, and an older allocation after a fault', async () => {
  const hung = await Server.start();
  const attached = await attach(hung.pid, ['trace']);
  await hung.do('hang');
  expect((await attached.detach()).stderr).toMatch(
    /1 kernel had not ended:\n +kernel spin.*\n +launched by hipLaunchKernel\(kernel=spin/,
  );
  // Now it hangs from before, and makes no call that would show its queue.
  expect(reasonsIn(await traceWhile(hung.pid, () => Promise.resolve()))).toContainEqual(
    expect.stringMatching(/^work from before hipx attached had not ended.*: spin\(/),
  );
  hung.running.child.kill('SIGKILL');

  const faulty = await Server.start();
  const folder = newFolder();
  const second = await attach(faulty.pid, ['trace', '-o', folder]);
  faulty.running.child.stdin.end('fault\n');
  expect(succeeded(await second.finished).stderr).toContain('kernel store(int*, long)');
  const [{ address = 0n, nearest = undefined } = {}] = openTrace(folder).faults;
  expect(nearest).toEqual({
    address: address - (4n << 20n) - 12n,
    size: 4n << 20n,
    memoryKind: 'device',
    freed: false,
  });
});
