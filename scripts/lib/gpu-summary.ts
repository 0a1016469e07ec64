// What `npm run test:gpu` ends with, for its user to paste into a report.
import { relative } from 'node:path';
import { groupBy } from '../../sdk/ts/base/group.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

const MOST_FAILURES = 30;

/** As much of vitest's JSON report as is needed. */
export interface TestResults {
  readonly testResults: readonly {
    readonly name: string;
    readonly status: string;
    readonly message?: string;
    readonly assertionResults: readonly {
      readonly fullName: string;
      readonly status: string;
      readonly failureMessages?: readonly string[];
    }[];
  }[];
}

const firstLine = (text = ''): string => text.split('\n', 1)[0]?.slice(0, 200) ?? '';

export function summaryLines(facts: Record<string, string>, { testResults }: TestResults): string[] {
  const cases = testResults.flatMap(({ name, status, message, assertionResults }) => {
    const file = relative(`${packageRoot}/test/integration`, name).replace(/\.test\.ts$/, '');
    const area = file.replace(/^((?:gpu|tools)\/[^/]+|[^/]+).*/, '$1');
    // A file can also fail before its first case.
    const isBroken = status === 'failed' && assertionResults.every((each) => each.status !== 'failed');
    const own = isBroken ? [{ fullName: 'as a whole', status, failureMessages: [message ?? ''] }] : [];
    return [...assertionResults, ...own].map((each) => ({ ...each, file, area }));
  });
  const rows = [...groupBy(cases, ({ area }) => area)].map(([area, own]) => {
    const [passed = 0, failed = 0] = ['passed', 'failed'].map(
      (status) => own.filter((each) => each.status === status).length,
    );
    return `| ${area} | ${passed} | ${failed} | ${own.length - passed - failed} |`;
  });
  const failures = cases.filter(({ status }) => status === 'failed');
  return [
    ...Object.entries(facts).map(([name, value]) => `- ${name}: ${value}`),
    '',
    '| Tests | Passed | Failed | Skipped |',
    '|---|---|---|---|',
    ...rows.sort(),
    ...(failures.length > 0 ? ['', 'Failed:'] : []),
    ...failures
      .slice(0, MOST_FAILURES)
      .map(
        ({ file, fullName, failureMessages }) => `- ${file}, ${fullName}: ${firstLine(failureMessages?.[0])}`,
      ),
    ...(failures.length > MOST_FAILURES ? [`- and ${failures.length - MOST_FAILURES} more`] : []),
  ];
}
