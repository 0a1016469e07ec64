import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { packageBuild, packageRoot } from '../../../sdk/ts/base/installation.js';

it('sdk/ts/api/abi-enums.ts agrees with the C headers (`npm run codegen` renews it)', () => {
  const textIn = (folder: string): string => readFileSync(join(folder, 'abi-enums.ts'), 'utf8');
  expect(textIn(join(packageRoot, 'sdk/ts/api'))).toBe(textIn(packageBuild.generatedDir));
});
