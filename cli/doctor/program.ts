// Runs a program to learn which runtimes it really loads.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { basename, join } from 'node:path';

import { LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { interceptExit } from '../../sdk/ts/base/tool-status.js';
import { type ProgramEnd, runProgram } from '../../sdk/ts/core.js';
import { readAttachments } from '../../sdk/ts/session/attachments.js';
import { launchError } from '../../sdk/ts/session/launch.js';
import { findProgram } from '../../sdk/ts/setup/programs.js';
import { PLATFORMS } from '../../sdk/ts/setup/rocm.js';
import type { Finding, Problem } from './finding.js';
import { isStaticProgram } from '../../sdk/ts/session/program-file.js';
import type { Runtime } from './runtime.js';

const SET_ID_BITS = 0o6000;

export interface Trial {
  readonly end: ProgramEnd;
  /** Each only once, however many processes loaded it. */
  readonly runtimes: readonly Runtime[];
}

export async function runUnderHipx(command: readonly string[], vgpu: number | undefined): Promise<Trial> {
  interceptExit();
  const end = await runProgram({ command, vgpu });
  const runtimes = new Map<string, Runtime>();
  for (const each of readAttachments()) {
    const key = `${each.library} ${each.route} ${each.path}`;
    runtimes.set(key, { ...runtimes.get(key), ...each });
  }
  return { end, runtimes: [...runtimes.values()] };
}

/** For when there is no build: the dynamic loader's own log names the runtimes. */
export function runBare([program = '', ...args]: readonly string[]): Trial {
  const logs = mkdtempSync(join(tmpdir(), 'hipx-'));
  // The program gets Ctrl-C too, and the report is still wanted.
  process.on('SIGINT', () => undefined);
  try {
    const env = { ...process.env, LD_DEBUG: 'files', LD_DEBUG_OUTPUT: join(logs, 'loader') };
    const { status, signal, error } = spawnSync(program, args, { env, stdio: 'inherit' });
    if (error) throw launchError(program, (error as NodeJS.ErrnoException).errno ?? -constants.errno.EINVAL);
    const log = readdirSync(logs).map((file) => readFileSync(join(logs, file), 'utf8'));
    const paths = [...new Set(log.join('').match(/(?<=calling init: ).*/g))];
    const rows = [...LIBRARIES, { name: 'hip', soname: PLATFORMS.chipstar.soname } as const];
    const runtimes = rows.flatMap(({ name, soname }) =>
      paths.filter((path) => basename(path).startsWith(soname)).map((path) => ({ library: name, path })),
    );
    return { end: { status, signal }, runtimes };
  } finally {
    rmSync(logs, { recursive: true, force: true });
  }
}

function whyNothingLoaded(program: string): Problem {
  const path = findProgram(program);
  if (path && isStaticProgram(path)) {
    return { what: 'it is linked statically, so it loads no library', remedy: 'link it dynamically' };
  }
  if (path && ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & SET_ID_BITS) !== 0) {
    return {
      what: 'it changes its user or group, so the loader ignores LD_PRELOAD',
      remedy: 'run hipx as that user, or link the program with its tool',
    };
  }
  return {
    what: 'it loaded neither HIP nor HSA, and nor did a child that kept its environment',
    remedy:
      'check that it gets as far as using the GPU. If it starts that work by ssh, sudo, env -i or a container, ' +
      'put hipx inside that command',
  };
}

export function describeTrial([program = '']: readonly string[], { end, runtimes }: Trial): Finding {
  return {
    label: 'Program',
    facts: [`${program} ended ${end.signal ? `by ${end.signal}` : `with status ${end.status}`}`],
    problems: runtimes.length === 0 ? [whyNothingLoaded(program)] : [],
  };
}
