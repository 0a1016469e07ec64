// What `hipx api add` takes, and what an added library costs. rocBLAS is that of `npm run test:real`.
import { dirname, join } from 'node:path';

import { LLAMA } from '../../scripts/lib/software.js';
import { compileAbacus, header } from '../integration/added/abacus.js';
import { releaseWithin } from '../real/harness/programs.js';
import {
  benchProgram,
  compile,
  compileText,
  copyOfBuild,
  countInstructions,
  hipx,
  hipxCommand,
  instructionsPerIteration,
  measureUsage,
  type Row,
  sdkLibrary,
  succeeded,
} from './harness/index.js';

export default async function addedLibraries(): Promise<Row[]> {
  await LLAMA.fetch();
  const { includeDir, libDir } = releaseWithin(LLAMA);
  const build = copyOfBuild();
  const env = { HIPX_BUILD_DIR: build.dir };
  const rocblas = ['rocblas', '-I', includeDir, '--library', join(libDir, 'librocblas.so')];
  const { seconds } = await measureUsage([hipxCommand, 'api', 'add', ...rocblas], { env, timeout: 300_000 });
  const library = await compileAbacus();
  succeeded(await hipx(['api', 'add', 'abacus', '--header', header, '--library', library], { env }));

  const LD_PRELOAD = join(build.prefix, 'lib/libhipx_sdk.so');
  const linkFlags = [`-Wl,-rpath,${dirname(library)}`];
  const caller = await compile(benchProgram('added_calls.c'), { libraries: [library], linkFlags });
  const source = `#include <hipx/api/abacus.hpp>
    static int calls;
    auto enter = hipx::onEnter<hipx::api::abacus_divide>([](auto&) { calls++; });
    auto leave = hipx::onExit<hipx::api::abacus_divide>([](auto&) { calls--; });`;
  const flags = [`-I${join(build.prefix, 'include')}`];
  const HIPX_TOOLS = await compileText('tool.cpp', source, { kind: 'library', link: ['hipx'], flags });
  const perCall = (variables: NodeJS.ProcessEnv): Promise<number> =>
    instructionsPerIteration((calls) => [caller, String(calls)], { inside: 'callLoop', env: variables });
  const bare = await perCall({});

  const other = await compileText(
    'other.cpp',
    '#include <hip/hip_runtime_api.h>\nint main() { hipApiName(0); }',
    {
      link: ['hip'],
    },
  );
  const wholeRun = (preload: string): Promise<number> =>
    countInstructions([other], { env: { LD_PRELOAD: preload } });

  const unit = 'instructions added';
  return [
    { figure: 'Adding rocBLAS', unit: 's', ours: seconds, aim: { atMost: 30 } },
    { figure: 'An unhooked call', unit, ours: (await perCall({ LD_PRELOAD })) - bare, aim: { atMost: 2 } },
    { figure: 'C++ enter and exit hook', unit, ours: (await perCall({ LD_PRELOAD, HIPX_TOOLS })) - bare },
    {
      figure: 'A HIP program of one call that loads neither library',
      unit: 'instructions',
      ours: await wholeRun(LD_PRELOAD),
      peer: { name: 'with none added', value: await wholeRun(sdkLibrary) },
      aim: { ratioAtMost: 1.01 },
    },
  ];
}
