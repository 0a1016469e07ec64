import { existsSync } from 'node:fs';

import { expect, it, type TestContext, vi } from 'vitest';

import { whyNotPermitted } from '../../../sdk/ts/session/attach/obstacles.js';
import { statOf } from '../../../sdk/ts/session/attach/processes.js';
import { hipx, hipxCommand, onGpu, release, run, scratchDir, start } from '../../support/index.js';
import { newFolder } from '../trace/programs.js';
import { attach, Server, waiterProgram } from './support.js';

const waiter = async (before: readonly string[] = [], way = 'read'): Promise<Server> =>
  Server.start([...before, await waiterProgram(), way]);

async function refusalOf(pid: number | string, flags: readonly string[] = []): Promise<string> {
  const { status, stderr } = await hipx(['trace', '-p', String(pid), ...flags]);
  expect(status).toBe(125);
  return stderr;
}

async function needs(context: TestContext, [program = '', ...args]: readonly string[]): Promise<void> {
  const { status } = await run(program, [...args, 'true']).catch(() => ({ status: 1 }));
  context.skip(status !== 0, `this user cannot run ${program} ${args.join(' ')}`);
}

it('refuses a process that is not there, and options that do not go with -p', async () => {
  const ended = start('true');
  await ended.finished;
  const folder = newFolder();
  expect(await refusalOf(ended.child.pid ?? 0, ['-o', folder])).toBe(
    `hipx: there is no process ${ended.child.pid}\n`,
  );
  expect(existsSync(folder)).toBe(false);
  expect(await refusalOf('server')).toContain('It must be the id of one process');
  expect(await refusalOf(ended.child.pid ?? 0, ['--vgpu'])).toContain('cannot be used with');
  expect(await refusalOf(ended.child.pid ?? 0, ['--', 'true'])).toContain('name no program');
  expect(await refusalOf(ended.child.pid ?? 0, ['--duration', '0'])).toContain('It must be from 0.001');
});

it('refuses a process without HIP', async () => {
  const shell = await Server.start(['sh', '-c', 'echo done $$; cat']);
  expect(await refusalOf(shell.pid)).toContain('neither it nor any of its descendants has loaded HIP or HSA');
  await shell.end();
});

it('refuses one that is stopped, debugged, attached to, or run by another hipx', async () => {
  const plain = await waiter();
  process.kill(plain.pid, 'SIGSTOP');
  await vi.waitFor(() => expect(statOf(plain.pid).state).toBe('T'), 10_000);
  expect(await refusalOf(plain.pid)).toContain(`it is stopped. Continue it: kill -CONT ${plain.pid}`);
  process.kill(plain.pid, 'SIGCONT');
  const first = await attach(plain.pid, ['trace']);
  expect(await refusalOf(plain.pid)).toContain('another hipx is attached to it');
  await first.detach();
  await plain.end();

  const debugged = await waiter(['strace', '-o', '/dev/null']);
  expect(await refusalOf(debugged.pid)).toMatch(/it is being debugged by process \d+ \(strace\)/);
  await debugged.end();

  const launched = await Server.start([hipxCommand, ...onGpu(['run'], [await waiterProgram(), 'read'])], {
    vgpu: 0,
  });
  expect(await refusalOf(launched.pid)).toContain('it runs under another hipx');
  await launched.end();
});

it("refuses another user's process", async (context) => {
  const asNobody = ['setpriv', '--reuid=65534'];
  await needs(context, asNobody);
  const shell = await Server.start([...asNobody, 'sh', '-c', 'echo done $$; cat'], { vgpu: 0 });
  expect(await refusalOf(shell.pid)).toContain(
    "it belongs to user 65534. Run hipx as that user: sudo -u '#65534'",
  );
  await shell.end();
});

it('names the missing permission', async () => {
  const target = await waiter([], 'undumpable');
  const withoutCapability = process.geteuid?.() === 0 ? ['setpriv', '--bounding-set=-sys_ptrace'] : [];
  const [program = '', ...args] = [...withoutCapability, hipxCommand, 'trace', '-p', String(target.pid)];
  expect((await run(program, args)).stderr).toContain(
    'CAP_SYS_PTRACE, which a container gets by --cap-add=SYS_PTRACE',
  );
  await target.end();
  expect(whyNotPermitted('1', false)).toContain('sudo sysctl kernel.yama.ptrace_scope=0');
  expect(whyNotPermitted('3', true)).toContain('ptrace_scope is 3, which forbids all debugging');
  expect(whyNotPermitted('1', true)).toContain('a security policy');
});

it("refuses a process in a container that cannot see hipx's files", async (context) => {
  await needs(context, ['unshare', '--mount', '--pid', '--fork', '--mount-proc']);
  const [libraries, output] = [`${release.build.prefix}/lib`, scratchDir()];
  const hiding = async (folder: string): Promise<Server> =>
    Server.start(
      [
        'unshare',
        '--mount',
        'sh',
        '-c',
        'mount -t tmpfs none "$0" && exec "$@"',
        folder,
        await waiterProgram(),
        'read',
      ],
      { vgpu: 0 },
    );
  const cases = [
    [await hiding(libraries), `${libraries}/libhipx_sdk.so`],
    [await hiding(output), `${output}/trace`],
    [await waiter(['unshare', '--pid', '--fork', '--mount-proc']), '/proc/'],
  ] as const;
  for (const [target, path] of cases) {
    expect(await refusalOf(target.running.child.pid ?? 0, ['-o', `${output}/trace`])).toContain(
      `it is in a container that cannot see hipx's ${path}`,
    );
    await target.end();
  }
});
