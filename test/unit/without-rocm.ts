// Runs the command where it finds no ROCm and no build.
import { join } from 'node:path';

import { packageRoot } from '../../sdk/ts/base/installation.js';
import { runProcess, type RunResult } from '../support/process.js';
import { scratchDir } from '../support/scratch.js';

export const hipxCommand: string = join(packageRoot, 'bin/hipx');

const absent = join(scratchDir(), 'absent');
export const WITHOUT_ROCM = { ROCM_PATH: absent, HIPX_BUILD_DIR: absent };

export function hipx(...args: string[]): Promise<RunResult> {
  return runProcess(hipxCommand, args, { env: WITHOUT_ROCM });
}
