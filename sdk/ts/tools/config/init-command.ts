// [init-command]
import { spawnSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

import { type Device, withoutTimeLimit } from '../../core.js';
import { findClang } from '../../setup/build-tools.js';
import { currentBuild } from '../../base/installation.js';
import { rocmFor } from '../../setup/stamp.js';
import type { ProcessContext } from './process-context.js';
import type { InitCommand } from './read-config.js';

const STREAMS = ['Stdout', 'Stderr'];
const COULD_NOT_RUN = 126;

/** It is seldom on PATH as plain `clang`. A machine that only runs programs may have none. */
function clangOfBuild(): string | undefined {
  try {
    return findClang(rocmFor(currentBuild()).includeDir);
  } catch {
    return undefined;
  }
}

function environment(device: Device, variables: Record<string, string>): NodeJS.ProcessEnv {
  return {
    ...process.env,
    // A GPU program that it runs, such as rocminfo, must not start the same command again.
    INTERCEPT_CONFIG: undefined,
    HIPX_CLANG: clangOfBuild(),
    HIPX_PID: String(device.pid),
    HIPX_GPU: String(device.index),
    HIPX_GPU_ARCH: device.architecture,
    HIPX_RUNTIME_TRAP_HANDLER: device.runtimeTrapHandler?.entry.toString(),
    HIPX_RUNTIME_TRAP_MEMORY: device.runtimeTrapHandler?.memory.toString(),
    ...variables,
  };
}

/** Its output goes to files: a pipe would stay open for as long as anything that it leaves running. */
function execute(exec: string, cwd: string, env: NodeJS.ProcessEnv): { code: number; output: string } {
  const folder = mkdtempSync(join(tmpdir(), 'hipx-'));
  const files = STREAMS.map((name) => openSync(join(folder, name), 'w'));
  try {
    const { status, signal, error } = spawnSync('/bin/sh', ['-c', exec], {
      cwd,
      env,
      stdio: ['ignore', ...files],
    });
    const output = STREAMS.map((name) => {
      const text = readFileSync(join(folder, name), 'utf8');
      return text && `\n=== ${name}:\n${text}`;
    });
    const code = status ?? (signal ? 128 + constants.signals[signal] : COULD_NOT_RUN);
    return { code, output: error ? `: ${error.message}` : output.join('') };
  } finally {
    files.forEach((file) => closeSync(file));
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Throws if it does not end with the required code. */
export function runInitCommand(
  context: ProcessContext,
  { exec, requiredCode }: InitCommand,
  device: Device,
  variables: Record<string, string>,
): void {
  context.agentLog.info(`Executing init command \`${exec}\``);
  const { code, output } = withoutTimeLimit(() =>
    execute(exec, context.directory, environment(device, variables)),
  );
  if (requiredCode !== undefined && code !== requiredCode) {
    throw new Error(
      `The command \`${exec}\` has exited with code ${code} (expected ${requiredCode})${output}`,
    );
  }
}
