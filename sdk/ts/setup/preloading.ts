// The environment that puts libraries of a build into a program.
import { join } from 'node:path';

import { buildWithHsa } from './platform.js';

export function joinPaths(...parts: (string | false | undefined)[]): string | undefined {
  return parts.filter(Boolean).join(':') || undefined;
}

/** It comes after those that are preloaded already. */
export function withPreload(base: NodeJS.ProcessEnv, dir: string, name: string): NodeJS.ProcessEnv {
  // The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
  const isSearched = dir.includes(' ');
  const isKnown = base.LD_LIBRARY_PATH?.split(':').includes(dir);
  return {
    ...base,
    LD_PRELOAD: joinPaths(base.LD_PRELOAD, isSearched ? name : join(dir, name)),
    LD_LIBRARY_PATH: joinPaths(isSearched && !isKnown && dir, base.LD_LIBRARY_PATH),
  };
}

export function withVirtualGpu(base: NodeJS.ProcessEnv, count: number | undefined): NodeJS.ProcessEnv {
  if (!count) return base;
  const dir = join(buildWithHsa('the virtual GPU').prefix, 'lib');
  const env = withPreload(base, dir, 'libhipx_vgpu.so');
  return {
    ...env,
    LD_LIBRARY_PATH: joinPaths(env.LD_LIBRARY_PATH, join(dir, 'hipx-vgpu')),
    HIPX_VGPU_COUNT: String(count),
  };
}
