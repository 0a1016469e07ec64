// What `hipx doctor` has found out about one thing, and how that is printed.
import { printable } from '../../sdk/ts/base/messages.js';
import { counted } from '../../sdk/ts/base/counted.js';

const LABEL_COLUMNS = 9;
const LINE_COLUMNS = 100;

export interface Problem {
  readonly what: string;
  readonly remedy: string;
}

export interface Finding {
  readonly label: string;
  readonly facts: readonly string[];
  readonly problems?: readonly Problem[];
}

/** Lines that hold all the names, after a heading with their number. None if there are no names. */
export function listed(heading: string, names: readonly string[]): string[] {
  if (names.length === 0) return [];
  const rows: string[] = [];
  for (const name of names.toSorted()) {
    const last = rows.at(-1);
    if (last !== undefined && LABEL_COLUMNS + last.length + name.length < LINE_COLUMNS) {
      rows[rows.length - 1] = `${last} ${name}`;
    } else {
      rows.push(`  ${name}`);
    }
  }
  return [`${heading} (${names.length}):`, ...rows];
}

export function problemCount(findings: readonly Finding[]): number {
  return findings.flatMap(({ problems = [] }) => problems).length;
}

export function formatFindings(findings: readonly Finding[]): string {
  const lines = findings.flatMap(({ label, facts, problems = [] }) =>
    [...facts, ...problems.flatMap(({ what, remedy }) => [`problem: ${what}`, `remedy: ${remedy}`])].map(
      (text, index) => (index === 0 ? label : '').padEnd(LABEL_COLUMNS) + printable(text),
    ),
  );
  const count = problemCount(findings);
  const verdict = count === 0 ? 'No problems found.' : `${counted(count, 'problem')} found.`;
  return [...lines, '', verdict].join('\n');
}
