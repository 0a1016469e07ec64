// The environment that puts hipx, and perhaps the virtual GPU, into a program.
import { basename, join } from 'node:path';

import { currentBuild } from '../base/installation.js';

function joined(...parts: (string | false | undefined)[]): string | undefined {
  return parts.filter(Boolean).join(':') || undefined;
}

/** A second libhipx_sdk, from an outer `hipx run` or from the user, would come first and displace this build's. */
function othersPreloads({ LD_PRELOAD }: NodeJS.ProcessEnv): string | undefined {
  return joined(...(LD_PRELOAD ?? '').split(/[: ]/).filter((path) => basename(path) !== 'libhipx_sdk.so'));
}

export function programEnvironment(base: NodeJS.ProcessEnv, vgpu: number | undefined): NodeJS.ProcessEnv {
  const libDir = join(currentBuild().prefix, 'lib');
  // The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
  const bySearch = libDir.includes(' ');
  const library = (name: string): string => (bySearch ? name : join(libDir, name));
  return {
    ...base,
    LD_PRELOAD: joined(othersPreloads(base), library('libhipx_sdk.so'), !!vgpu && library('libhipx_vgpu.so')),
    LD_LIBRARY_PATH: joined(bySearch && libDir, base.LD_LIBRARY_PATH, !!vgpu && join(libDir, 'hipx-vgpu')),
    // GCC's shared AddressSanitizer refuses to start behind any preloaded library.
    ASAN_OPTIONS: joined('verify_asan_link_order=0', base.ASAN_OPTIONS),
    ...(vgpu && { HIPX_VGPU_COUNT: String(vgpu) }),
  };
}
