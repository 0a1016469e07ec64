import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import type { Command } from 'commander';

import { setOfFunction } from '../../sdk/ts/api/build-schema.js';
import { librariesOn } from '../../sdk/ts/api/chipstar.js';
import type { Schema } from '../../sdk/ts/api/schema.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { ensureBuilt } from '../../sdk/ts/setup/build.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { platformOfBuild } from '../../sdk/ts/setup/platform.js';
import type { Rocm } from '../../sdk/ts/setup/rocm.js';
import { type Finding, formatFindings, problemCount } from '../doctor/finding.js';
import { describeHipx, examineBuild, examineGpu, examineRocm } from '../doctor/machine.js';
import { describeTrial, runBare, runUnderHipx } from '../doctor/program.js';
import { examineRuntime, type Expectation, type Runtime } from '../doctor/runtime.js';
import { addProgramOptions, type ProgramOptions } from '../program.js';

function runtimesOf({ libDir, platform }: Rocm): Runtime[] {
  const files = existsSync(libDir) ? readdirSync(libDir).sort() : [];
  return librariesOn(platform)
    .filter(({ domain }) => domain !== 'roctx')
    .flatMap(({ name: library, soname }) => {
      const file = files.find((each) => each.startsWith(`${soname}.so`));
      return file ? { library, path: join(libDir, file) } : [];
    });
}

/** Each process gets the build that fits its HIP. */
function buildThatServed({ build }: Runtime): Expectation | undefined {
  if (build === undefined) return undefined;
  const set = setOfFunction(build);
  const schema = set.schema() as Schema;
  return { schema, hipVersion: schema.hipVersion, platform: platformOfBuild(set.build) };
}

/** A build that fails is one more thing to report. */
async function tryToBuild(): Promise<Finding[]> {
  try {
    await ensureBuilt();
    return [];
  } catch (error) {
    if (!(error instanceof HipxError)) throw error;
    warn(error.message);
    const problems = [
      { what: 'building failed, as shown above', remedy: 'mend that, then run `hipx build`' },
    ];
    return [{ label: '', facts: [], problems }];
  }
}

async function diagnose(program: readonly string[], { vgpu }: ProgramOptions): Promise<void> {
  const { finding: rocmFinding, rocm } = examineRocm();
  const buildFailure = program.length > 0 && rocm ? await tryToBuild() : [];
  const { finding: buildFinding, schema } = examineBuild(rocm);
  const findings = [
    describeHipx(),
    rocmFinding,
    examineGpu(schema && vgpu, rocm),
    buildFinding,
    ...buildFailure,
  ];

  const trial =
    program.length === 0 ? undefined : schema ? await runUnderHipx(program, vgpu) : runBare(program);
  if (trial) findings.push(describeTrial(program, trial));
  const runtimes = trial?.runtimes ?? (rocm ? runtimesOf(rocm) : []);
  const current = { schema, hipVersion: schema?.hipVersion ?? rocm?.version, platform: rocm?.platform };
  findings.push(
    ...runtimes.map((runtime) => examineRuntime(runtime, (schema && buildThatServed(runtime)) ?? current)),
  );
  console.log(formatFindings(findings));

  if (!trial) process.exit(problemCount(findings) === 0 ? 0 : 1);
  if (schema) endLike(trial.end);
  if (trial.end.signal) process.removeAllListeners(trial.end.signal).kill(process.pid, trial.end.signal);
  process.exit(trial.end.status ?? 1);
}

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('[options] [-- PROGRAM...]')
    .description(
      'Name the ROCm, the GPU and the build, and what cannot be hooked. With a PROGRAM, run it, and examine ' +
        'the runtimes that it loads.',
    )
    .action((options: ProgramOptions) => diagnose(program, options));
}
