import { join } from 'node:path';

import { filesUnder } from '../../sdk/ts/base/files.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

/** The pages of the manual, from the checkout's root. */
export const PAGES: readonly string[] = [
  'README.md',
  ...filesUnder(join(packageRoot, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];
