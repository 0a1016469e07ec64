import { pruneCompileCache } from './compile-cache.js';
import { scratchRoot } from './scratch.js';

export function setup(): void {
  scratchRoot();
  pruneCompileCache();
}
