// The environment that puts hipx, and perhaps the virtual GPU, into a program.
import { basename, join } from 'node:path';

import { currentBuild } from '../base/installation.js';
import { joinPaths, withPreload, withVirtualGpu } from '../setup/preloading.js';

/** A second libhipx_sdk, from an outer `hipx run` or from the user, would come first and displace this build's. */
function othersPreloads({ LD_PRELOAD }: NodeJS.ProcessEnv): string | undefined {
  return joinPaths(...(LD_PRELOAD ?? '').split(/[: ]/).filter((path) => basename(path) !== 'libhipx_sdk.so'));
}

export function programEnvironment(base: NodeJS.ProcessEnv, vgpu: number | undefined): NodeJS.ProcessEnv {
  const env = {
    ...base,
    LD_PRELOAD: othersPreloads(base),
    // GCC's shared AddressSanitizer refuses to start behind any preloaded library.
    ASAN_OPTIONS: joinPaths('verify_asan_link_order=0', base.ASAN_OPTIONS),
  };
  return withVirtualGpu(withPreload(env, join(currentBuild().prefix, 'lib'), 'libhipx_sdk.so'), vgpu);
}
