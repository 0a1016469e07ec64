// The environment that puts hipx, and perhaps the virtual GPU, into a program.
import { basename, join } from 'node:path';

import { currentBuild } from '../base/installation.js';
import { buildWithHsa } from '../setup/platform.js';

function joined(...parts: (string | false | undefined)[]): string | undefined {
  return parts.filter(Boolean).join(':') || undefined;
}

/** A second libhipx_sdk, from an outer `hipx run` or from the user, would come first and displace this build's. */
function othersPreloads({ LD_PRELOAD }: NodeJS.ProcessEnv): string | undefined {
  return joined(...(LD_PRELOAD ?? '').split(/[: ]/).filter((path) => basename(path) !== 'libhipx_sdk.so'));
}

export function programEnvironment(base: NodeJS.ProcessEnv, vgpu: number | undefined): NodeJS.ProcessEnv {
  const libDir = join(currentBuild().prefix, 'lib');
  const vgpuDir = vgpu ? join(buildWithHsa('the virtual GPU').prefix, 'lib') : '';
  // The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
  const library = (dir: string, name: string): string => (dir.includes(' ') ? name : join(dir, name));
  const searched = [...new Set([libDir, vgpuDir])].filter((dir) => dir.includes(' '));
  return {
    ...base,
    LD_PRELOAD: joined(
      othersPreloads(base),
      library(libDir, 'libhipx_sdk.so'),
      vgpuDir && library(vgpuDir, 'libhipx_vgpu.so'),
    ),
    LD_LIBRARY_PATH: joined(...searched, base.LD_LIBRARY_PATH, vgpuDir && join(vgpuDir, 'hipx-vgpu')),
    // GCC's shared AddressSanitizer refuses to start behind any preloaded library.
    ASAN_OPTIONS: joined('verify_asan_link_order=0', base.ASAN_OPTIONS),
    ...(vgpu && { HIPX_VGPU_COUNT: String(vgpu) }),
  };
}
