// Builds hipx for an edited copy of the headers. It is the only test here that compiles libhipx_sdk.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { expect, it } from 'vitest';

import { apiFiles } from '../../../sdk/ts/setup/added-apis.js';
import { updateBuild } from '../../../sdk/ts/setup/builder.js';
import { keptBuilds, settleKeptBuilds } from '../../../sdk/ts/setup/kept-builds.js';
import { buildIn } from '../../../sdk/ts/base/installation.js';
import {
  compileText,
  copyHeaders,
  copyOfBuild,
  hipx,
  hipxOnGpu,
  needsInstalledRelease,
  packageRoot,
  release,
  run,
  succeeded,
  textsIn,
} from '../../support/index.js';
import { callsIn, compileAbacus, compileUser, header as abacusHeader } from '../added/abacus.js';
import { linesOf, quietly, scriptTool } from './tools.js';

const TAKEN_OUT = 'hipDeviceGetByPCIBusId';
const INVENTED = `
  #ifndef INVENTED
  #define INVENTED
  typedef enum hipMood { hipMoodCalm = 3, hipMoodWild } hipMood;
  typedef struct hipGadget {
    hipMood mood;
    unsigned lit : 1, level : 5;
    union { float weight; short halves[2]; };
    struct hipGadget* next;
  } hipGadget;
  /** @brief Tunes a gadget. */
  extern "C" hipError_t hipTuneGadget(hipGadget* gadget, const char* label, hipStream_t stream);
  #endif`;

// The same place each time, for ccache.
const root = join(packageRoot, 'build/header-copy');
const rocm = join(root, 'rocm');
const build = buildIn(join(root, 'build'));

/** Makes the build a finished one for a HIP that no program has, with an added library whose wrappers are gone. */
async function startAsEarlierRelease(env: NodeJS.ProcessEnv): Promise<void> {
  rmSync(build.dir, { recursive: true, force: true });
  copyOfBuild(release, build);
  rmSync(join(build.generatedDir, 'README.md'), { force: true }); // It is the checkout's, and is not generated.
  const add = ['api', 'add', 'abacus', '--header', abacusHeader, '--library', await compileAbacus()];
  succeeded(await hipx(add, { env }));
  rmSync(apiFiles(build, 'abacus').code);
  const outline = join(build.generatedDir, 'outline.json');
  writeFileSync(outline, readFileSync(outline, 'utf8').replace(/"minor":\d+/, '"minor":99'));
}

it('follows a copy of the headers as functions are added, taken out and restored', async (context) => {
  needsInstalledRelease(context, 'one rebuild is enough');
  copyHeaders(rocm);
  const header = join(rocm, 'include/hip/hip_runtime_api.h');
  const original = readFileSync(header, 'utf8');
  writeFileSync(header, original.replace(new RegExp(`^hipError_t ${TAKEN_OUT}\\(.*;`, 'm'), '') + INVENTED);

  const env = { HIPX_BUILD_DIR: build.dir };
  await startAsEarlierRelease(env);
  process.env.CMAKE_BUILD_TYPE = 'Unoptimised';
  await updateBuild(build, { rocm, shareWith: release.build });

  // The earlier build is kept, and the library that was added to it is wrapped again.
  expect(keptBuilds(build).map(({ dir }) => basename(dir))).toEqual([
    `libamdhip64-${release.version.major}.99`,
  ]);
  const { stderr } = succeeded(await hipx(['trace', '-e', '@abacus', '--', await compileUser()], { env }));
  expect(callsIn(stderr)).toHaveLength(18);
  succeeded(await hipx(['api', 'remove', 'abacus'], { env }));
  settleKeptBuilds(build, () => true);

  const listed = linesOf(succeeded(await hipx(['list'], { env })).stdout);
  expect([listed.includes('hipTuneGadget'), listed.includes(TAKEN_OUT)]).toEqual([true, false]);
  const types = Object.values(textsIn(join(build.generatedDir, 'ts'))).join('\n');
  expect(types).toMatch(/Tunes a gadget\. \*\/\s+hipTuneGadget: /);
  expect(types).toMatch(
    /interface hipGadget \{[^}]*mood: hipMood;\s+lit: number;\s+level: number;\s+weight: number;/,
  );
  expect(types).not.toContain(TAKEN_OUT);

  const program = await compileText(
    'invented.cpp',
    `#include <hipx/hipx.hpp>
     #include <cstdio>
     extern "C" hipError_t ${TAKEN_OUT}(int*, const char*);
     int main() {
       auto hook = hipx::onEnter<hipx::api::hipTuneGadget>([](auto& args) { args.gadget->mood = hipMoodWild; });
       printf("%d %d\\n", bool(hook), hipSetDevice(0) + ${TAKEN_OUT}(nullptr, nullptr));
     }`,
    { link: ['hipx', 'hip'], optimize: 0, release: { ...release, build, includeDir: join(rocm, 'include') } },
  );
  const gadgetTool = scriptTool(
    `import { hipMood } from 'hipx'; onEnter('hipTuneGadget', log); log(hipMood.hipMoodWild);`,
  );
  expect(quietly(await hipxOnGpu(['run', gadgetTool], [program], { env }))).toEqual(['4', '1 1']);
  const tool = scriptTool(`onEnter('${TAKEN_OUT}', (_, call) => call.skip(hipError_t.hipErrorUnknown));`);
  const refused = await hipxOnGpu(['run', tool], [program], { env });
  expect(refused).toMatchObject({ status: 125, stdout: '' });
  expect(refused.stderr).toContain(`no function matches "${TAKEN_OUT}"`);

  // Restored, the copy gives the very output of the build under test, which therefore stands in for its build.
  writeFileSync(header, original);
  const generate = ['run', '-s', 'codegen', '--', '--rocm', rocm, '--out', build.generatedDir];
  succeeded(await run('npm', generate, { cwd: packageRoot, timeout: 300_000 }));
  const { 'README.md': _readme, ...expected } = textsIn(release.build.generatedDir);
  expect(textsIn(build.generatedDir)).toEqual(expected);
  const caller = await compileText(
    'caller.cpp',
    `#include <hip/hip_runtime_api.h>\nint main() { return ${TAKEN_OUT}(nullptr, nullptr) != hipErrorUnknown; }`,
    { link: ['hip'] },
  );
  expect(quietly(await hipxOnGpu(['run', tool], [caller]))).toEqual([]);
}, 900_000);
