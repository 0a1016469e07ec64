import { printable } from '../../base/messages.js';
import { TextOutput } from '../../base/text-output.js';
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

export class CsvTable {
  private readonly output: TextOutput;

  constructor(
    private readonly file: OutputFile,
    columns: readonly string[],
  ) {
    this.output = new TextOutput(file.write);
    this.add(columns);
  }

  add(row: readonly Cell[]): void {
    this.output.add(`${row.map(cellText).join(',')}\n`);
  }

  close(): void {
    this.output.flush();
    this.file.close();
  }
}
