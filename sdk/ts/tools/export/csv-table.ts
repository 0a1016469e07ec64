import { printable } from '../../base/messages.js';
import { ByteOutput } from './byte-output.js';
import type { OutputFile } from './output-files.js';

export type Cell = string | number | bigint;

const PLAIN = /^\w[ \w]*$/;

/** Text is quoted. It keeps its line breaks, but can neither drive a terminal nor start a spreadsheet's formula. */
export function cellText(cell: Cell): string {
  if (typeof cell !== 'string') return String(cell);
  if (PLAIN.test(cell)) return `"${cell}"`;
  const safe = cell.split('\n').map(printable).join('\n');
  return `"${/^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]/.test(safe) ? "'" : ''}${safe.replaceAll('"', '""')}"`;
}

export const rowText = (row: readonly Cell[]): string => row.map(cellText).join(',');

export class CsvTable {
  readonly output: ByteOutput;

  constructor(
    private readonly file: OutputFile,
    columns: readonly string[],
  ) {
    this.output = new ByteOutput(file.write);
    this.add(columns);
  }

  add(row: readonly Cell[]): void {
    this.output.text(`${rowText(row)}\n`);
  }

  close(): void {
    this.output.flush();
    this.file.close();
  }
}
