// The environment that puts hipx, and perhaps the virtual GPU, into a program.
import { join } from 'node:path';

import { currentBuild } from '../../../setup/installation.js';

function joined(...parts: (string | false | undefined)[]): string | undefined {
  return parts.filter(Boolean).join(':') || undefined;
}

export function programEnvironment(base: NodeJS.ProcessEnv, vgpu: number | undefined): NodeJS.ProcessEnv {
  const libDir = join(currentBuild().prefix, 'lib');
  // The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
  const bySearch = libDir.includes(' ');
  const library = (name: string): string => (bySearch ? name : join(libDir, name));
  return {
    ...base,
    LD_PRELOAD: joined(base.LD_PRELOAD, library('libhipx_sdk.so'), !!vgpu && library('libhipx_vgpu.so')),
    LD_LIBRARY_PATH: joined(bySearch && libDir, base.LD_LIBRARY_PATH, !!vgpu && join(libDir, 'hipx-vgpu')),
    // GCC's shared AddressSanitizer refuses to start behind any preloaded library.
    ASAN_OPTIONS: joined('verify_asan_link_order=0', base.ASAN_OPTIONS),
    ...(vgpu && { HIPX_VGPU_COUNT: String(vgpu) }),
  };
}
