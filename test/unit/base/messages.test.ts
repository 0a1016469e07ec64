import { join } from 'node:path';

import { expect, it } from 'vitest';

import { packageRoot } from '../../../sdk/ts/base/installation.js';
import { runProcess } from '../../support/process.js';
import { scratchFile } from '../../support/scratch.js';

it('a message arrives whole through a pipe that is full and does not block', async () => {
  const script = scratchFile(
    'warn.mts',
    `import { warn } from '${join(packageRoot, 'sdk/ts/base/messages.js')}';
    process.stderr.write(''); // Node now makes the pipe non-blocking
    warn('x'.repeat(1 << 20));`,
  );
  const reader =
    '"$0" --import tsx "$1" 2>&1 >/dev/null | { dd bs=1 count=1 status=none; sleep 0.2; cat; } | wc -c';
  const { stdout } = await runProcess('sh', ['-c', reader, process.execPath, script], { cwd: packageRoot });
  expect(Number(stdout)).toBe('hipx: \n'.length + (1 << 20));
});
