// The one table in which every benchmark reports.

/** A bound on ours / peer, or on our figure itself. */
export type Aim =
  { ratioAtMost: number } | { ratioAtLeast: number } | { atMost: number } | { atLeast: number };

export interface Row {
  figure: string;
  /** Of both `ours` and the peer's value. */
  unit: string;
  ours: number;
  /** Measured in the same run. */
  peer?: { name: string; value: number };
  aim?: Aim;
}

/** The default export of a test/bench/NAME.bench.ts. */
export type Benchmark = () => Promise<Row[]>;

const HEADINGS = ['Figure', 'Ours', 'Peer', 'Ratio', 'Aim'];

function formatNumber(value: number): string {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en-US', digits);
}

function judge({ ours, peer, unit, figure }: Row, aim: Aim): [bound: string, met: boolean] {
  if ('atMost' in aim) return [`at most ${formatNumber(aim.atMost)} ${unit}`, ours <= aim.atMost];
  if ('atLeast' in aim) return [`at least ${formatNumber(aim.atLeast)} ${unit}`, ours >= aim.atLeast];
  if (!peer) throw new Error(`"${figure}" aims at a ratio, but has no peer`);
  // A difference of two noisy times can come out as nothing or less, and no ratio to that means anything.
  const ratio = peer.value > 0 ? ours / peer.value : NaN;
  if ('ratioAtMost' in aim)
    return [`ratio at most ${formatNumber(aim.ratioAtMost)}`, ratio <= aim.ratioAtMost];
  return [`ratio at least ${formatNumber(aim.ratioAtLeast)}`, ratio >= aim.ratioAtLeast];
}

function cells(row: Row): string[] {
  const { figure, unit, ours, peer, aim } = row;
  const verdict = aim && judge(row, aim);
  return [
    figure,
    `${formatNumber(ours)} ${unit}`,
    peer ? `${formatNumber(peer.value)} ${unit} (${peer.name})` : '',
    peer && peer.value > 0 ? formatNumber(ours / peer.value) : '',
    verdict ? `${verdict[0]}: ${verdict[1] ? 'met' : 'MISSED'}` : '',
  ].map((cell) => cell.replaceAll('|', '\\|'));
}

/** Markdown, with its columns lined up so that it also reads in a terminal. */
export function formatTable(rows: readonly Row[]): string {
  const body = rows.map(cells);
  const widths = HEADINGS.map((heading, column) =>
    Math.max(heading.length, ...body.map((line) => line[column]?.length ?? 0)),
  );
  const rule = widths.map((width) => '-'.repeat(width));
  return [HEADINGS, rule, ...body]
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}
