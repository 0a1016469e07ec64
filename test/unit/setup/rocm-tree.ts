import { scratchDir } from '../../support/scratch.js';

export function versionHeader(version: string): string {
  const [major, minor, patch] = version.split('.');
  return `#define HIP_VERSION_MAJOR ${major}\n#define HIP_VERSION_MINOR ${minor}\n#define HIP_VERSION_PATCH ${patch}\n`;
}

/** A tree with just enough in it to be found. */
export function rocmTree(version: string, files: Record<string, string> = {}): string {
  return scratchDir({ 'include/hip/hip_version.h': versionHeader(version), ...files });
}
