// What the machine has: ROCm, a GPU and a build. None of it need be there.
import { basename } from 'node:path';

import type { Schema } from '../../sdk/ts/api/schema.js';
import { buildSchema } from '../../sdk/ts/api/build-schema.js';
import { findClang, requireBuildTools } from '../../sdk/ts/setup/build-tools.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { findPhysicalGpu, virtualGfx } from '../../sdk/ts/setup/gpu.js';
import { currentBuild, packageRoot } from '../../sdk/ts/base/installation.js';
import { keptBuilds } from '../../sdk/ts/setup/kept-builds.js';
import { platformOfBuild } from '../../sdk/ts/setup/platform.js';
import { describeRocm, hipOf, type Rocm } from '../../sdk/ts/setup/rocm.js';
import { buildState, readStamp, rocmFor } from '../../sdk/ts/setup/stamp.js';
import type { Finding, Problem } from './finding.js';

const INSTALL_ROCM =
  'install ROCm with its headers (on Debian: apt install hipcc libamdhip64-dev libhsa-runtime-dev), ' +
  'or name its folder in ROCM_PATH';

const WITHOUT_HSA =
  'it has no HSA, so no packets, counters, replaced or instrumented kernels, or virtual GPU';

/** Gives a failure that the user can act on, in place of throwing it. */
function attempt<T>(work: () => T): T | HipxError {
  try {
    return work();
  } catch (error) {
    if (error instanceof HipxError) return error;
    throw error;
  }
}

export function describeHipx(): Finding {
  return { label: 'hipx', facts: [`${packageRoot}, on Node ${process.versions.node}`] };
}

export function examineRocm(): { finding: Finding; rocm?: Rocm } {
  const rocm = attempt(() => rocmFor(currentBuild()));
  if (rocm instanceof HipxError) {
    const problems = [{ what: rocm.message.split('. ')[0] ?? '', remedy: INSTALL_ROCM }];
    return { finding: { label: 'ROCm', facts: ['none'], problems } };
  }
  const facts = [describeRocm(rocm), ...(rocm.platform === 'chipstar' ? [WITHOUT_HSA] : [])];
  return { finding: { label: 'ROCm', facts }, rocm };
}

export function examineGpu(vgpu: number | undefined, rocm: Rocm | undefined): Finding {
  if (vgpu) return { label: 'GPU', facts: [`${vgpu} virtual ${virtualGfx()}`] };
  if (rocm?.platform === 'chipstar')
    return { label: 'GPU', facts: ['what chipStar finds by OpenCL or Level Zero'] };
  const gpu = findPhysicalGpu();
  if (!gpu)
    return { label: 'GPU', facts: [`no AMD GPU; --vgpu runs a program on a virtual ${virtualGfx()}`] };
  const denied = {
    what: 'this user cannot open /dev/kfd',
    remedy: 'join the group "render"; give a container --device /dev/kfd --device /dev/dri',
  };
  return { label: 'GPU', facts: [gpu.gfx], problems: gpu.accessible ? [] : [denied] };
}

function missingTools(rocm: Rocm | undefined): Problem[] {
  return [attempt(requireBuildTools), attempt(() => findClang(rocm?.includeDir ?? '/usr/include'))]
    .filter((outcome) => outcome instanceof HipxError)
    .map(({ message }) => ({ what: message, remedy: 'install that, then run `hipx build`' }));
}

/** Gives the schema of a build that is ready for use. */
export function examineBuild(rocm: Rocm | undefined): { finding: Finding; schema?: Schema } {
  const build = currentBuild();
  const stamp = readStamp(build);
  const schema = rocm && stamp?.state === buildState(build, rocm) ? attempt(buildSchema) : undefined;
  if (schema && !(schema instanceof HipxError)) {
    const { major, minor } = schema.hipVersion;
    const kept = keptBuilds(build).map(({ dir }) => `kept for programs that load it: ${basename(dir)}`);
    return {
      finding: {
        label: 'Build',
        facts: [`for ${hipOf(platformOfBuild(build))} ${major}.${minor}, in ${build.dir}`, ...kept],
      },
      schema,
    };
  }
  const state = stamp ? `the one in ${build.dir} is unfinished, or for another ROCm` : `none in ${build.dir}`;
  const next = rocm
    ? '`hipx build` makes one, as does the first run'
    : 'one can be made once there is a ROCm';
  const damage = schema
    ? [{ what: schema.message, remedy: `remove ${build.dir}, then run \`hipx build\`` }]
    : [];
  return { finding: { label: 'Build', facts: [state, next], problems: [...damage, ...missingTools(rocm)] } };
}
