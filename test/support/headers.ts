import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { release } from './release.js';

/** Makes `root` a ROCm that has only headers, those of the release under test, for a test to edit. */
export function copyHeaders(root: string): void {
  rmSync(root, { recursive: true, force: true });
  for (const folder of ['hip', 'hsa', 'roctracer']) {
    const source = join(release.includeDir, folder);
    if (existsSync(source))
      cpSync(source, join(root, 'include', folder), { recursive: true, dereference: true });
  }
}
