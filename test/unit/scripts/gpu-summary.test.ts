import { expect, it } from 'vitest';
import { summaryLines } from '../../../scripts/lib/gpu-summary.js';
import { packageRoot } from '../../../sdk/ts/base/installation.js';

it('counts the cases of each area, and names each failure, also that of a whole file', () => {
  const file = (name: string): string => `${packageRoot}/test/integration/${name}.test.ts`;
  const testResults = [
    {
      name: file('tools/check/report'),
      status: 'failed',
      assertionResults: [
        { fullName: 'finds leaks', status: 'passed' },
        { fullName: 'finds races', status: 'failed', failureMessages: ['expected 1\n    at here'] },
      ],
    },
    {
      name: file('trace/lines'),
      status: 'passed',
      assertionResults: [{ fullName: 'prints', status: 'skipped' }],
    },
    { name: file('trace/stacks'), status: 'failed', message: 'it does not compile', assertionResults: [] },
  ];
  expect(summaryLines({ GPU: 'gfx1030' }, { testResults }).join('\n')).toBe(`- GPU: gfx1030

| Tests | Passed | Failed | Skipped |
|---|---|---|---|
| tools/check | 1 | 1 | 0 |
| trace | 0 | 1 | 1 |

Failed:
- tools/check/report, finds races: expected 1
- trace/stacks, as a whole: it does not compile`);
});
