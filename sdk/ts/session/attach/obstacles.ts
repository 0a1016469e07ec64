// What keeps hipx from attaching to a process, each with its remedy.
import { closeSync, openSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';

import { HipxError } from '../../base/error.js';
import type { Build } from '../../base/installation.js';
import { allBuilds, runtimeOf } from '../../setup/kept-builds.js';
import { type Mapping, procText, statOf, statusOf, threadsOf } from './processes.js';

const CAP_SYS_PTRACE = 1n << 19n;
const HIP_FILE = /^(libamdhip64|libCHIP)\b.*?\.so(?:\.(\d+))?(?:\.(\d+))?/;
const RUNTIME_FILE = /\/(libamdhip64|libCHIP|libhsa-runtime64)\b[^/]*\.so[.\d]*$/;

export function cannotAttach(pid: number, reason: string): HipxError {
  return new HipxError(`cannot attach to process ${pid}: ${reason}`);
}

/** `yamaScope` is empty if the kernel has no Yama. */
export function whyNotPermitted(yamaScope: string, mayTraceAny: boolean): string {
  const setting = `Yama's kernel.yama.ptrace_scope is ${yamaScope}`;
  if (yamaScope === '3') return `${setting}, which forbids all debugging until the machine restarts`;
  if (mayTraceAny) return 'a security policy forbids debugging it, such as seccomp, AppArmor or SELinux';
  const capability = 'CAP_SYS_PTRACE, which a container gets by --cap-add=SYS_PTRACE';
  return ['1', '2'].includes(yamaScope)
    ? `${setting}. Run \`sudo sysctl kernel.yama.ptrace_scope=0\`, or give hipx ${capability}`
    : `hipx may not debug it without ${capability}`;
}

export function notPermitted(pid: number): HipxError {
  const mayTraceAny = (BigInt(`0x${statusOf(process.pid, 'CapEff')[0] ?? 0}`) & CAP_SYS_PTRACE) !== 0n;
  return cannotAttach(pid, whyNotPermitted(procText('sys/kernel/yama/ptrace_scope').trim(), mayTraceAny));
}

/** Gives the process, for which one of its threads may stand. */
export function existingProcess(id: number): number {
  if (!statOf(id).isAlive) throw new HipxError(`there is no process ${id}`);
  return Number(statusOf(id, 'Tgid')[0]);
}

/** The process has to open hipx's shared memory and write its trace, and both are their user's alone. */
function checkUser(pid: number): void {
  const [, user = process.geteuid?.()] = statusOf(pid, 'Uid').map(Number);
  if (user !== process.geteuid?.())
    throw cannotAttach(pid, `it belongs to user ${user}. Run hipx as that user: sudo -u '#${user}' hipx ...`);
}

/** Opening it needs the same permission as a debugger does. */
export function openMemory(pid: number): number {
  try {
    return openSync(`/proc/${pid}/mem`, 'r');
  } catch {
    throw statOf(pid).isAlive ? notPermitted(pid) : cannotAttach(pid, 'it has ended');
  }
}

export function checkDebuggable(pid: number): void {
  checkUser(pid);
  const tracers = threadsOf(pid).map((thread) => Number(statusOf(thread, 'TracerPid')[0] ?? 0));
  const tracer = tracers.find((each) => each !== 0 && each !== process.pid);
  if (tracer) {
    const name = procText(`${tracer}/comm`).trim();
    throw cannotAttach(pid, `it is being debugged by process ${tracer} (${name}). Detach that first`);
  }
  closeSync(openMemory(pid));
  if (statOf(pid).state === 'T') throw cannotAttach(pid, `it is stopped. Continue it: kill -CONT ${pid}`);
  if (statusOf(pid, 'x86_Thread_features').includes('shstk'))
    throw cannotAttach(pid, 'it runs with a shadow stack, which forbids borrowing a thread');
}

export function checkSees(pid: number, path: string): void {
  const identity = (file: string): string => {
    const status = statSync(file, { bigint: true, throwIfNoEntry: false });
    return `${status?.dev} ${status?.ino}`;
  };
  if (identity(`/proc/${pid}/root${path}`) === identity(path)) return;
  throw cannotAttach(
    pid,
    `it is in a container that cannot see hipx's ${path}. Run hipx inside that container`,
  );
}

export function hasRuntime(mappings: readonly Mapping[]): boolean {
  return mappings.some(({ path }) => RUNTIME_FILE.test(path));
}

/** A library that is opened late stays with its build, so the choice is made here, by the name of HIP's file. */
export function libraryFor(pid: number, mappings: readonly Mapping[]): string {
  const names = mappings.map(({ path }) => HIP_FILE.exec(basename(path)));
  const [, soname, major, minor] = names.find(Boolean) ?? [];
  const fits = (build: Build, isExactly: boolean): boolean => {
    const built = runtimeOf(build);
    if (!built || !soname) return true;
    const isSameMajor = built.soname === soname && (!major || built.major === Number(major));
    return isSameMajor && (!isExactly || built.minor === Number(minor));
  };
  const builds = allBuilds();
  const build = builds.find((each) => fits(each, true)) ?? builds.find((each) => fits(each, false));
  if (build) return join(build.prefix, 'lib/libhipx_sdk.so');
  const file = mappings[names.findIndex(Boolean)]?.path;
  throw cannotAttach(
    pid,
    `hipx has no build for its ${file}. Run \`hipx build --rocm DIR\` with that HIP's headers`,
  );
}
