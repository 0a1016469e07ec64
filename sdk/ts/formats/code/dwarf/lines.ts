// .debug_line: the file and line of each address.
import { posix } from 'node:path';

import { Cursor, damagedDebug, type DebugSections, textOf } from './cursor.js';

/** It holds from its address up to the next row's. The line is 0 where there is none. */
export interface LineRow {
  readonly address: number;
  readonly file: string | undefined;
  readonly line: number;
}

export interface LineTables {
  readonly rows: LineRow[];
  /** By the offset of each table. */
  readonly files: Map<number, readonly string[]>;
}

const [PATH, DIRECTORY_INDEX] = [1, 2];
const [END_SEQUENCE, SET_ADDRESS] = [1, 2];
const OP = { extended: 0, copy: 1, advance: 2, advanceLine: 3, setFile: 4, addConstant: 8, addFixed: 9 };

const within = (directory: string, path: string): string =>
  posix.isAbsolute(path) ? posix.normalize(path) : posix.join(directory, path);

/** Version 5 describes the fields of its directories and files before it lists them. */
function describedEntries(table: Cursor, sections: DebugSections): { path: string; directory: number }[] {
  const fields = Array.from(
    { length: table.unsigned(1) },
    () => [table.variable(), table.variable()] as const,
  );
  const count = table.variable();
  if (count > table.end - table.at) throw damagedDebug('lists more files than it has room for');
  return Array.from({ length: count }, () => {
    const entry = { path: '', directory: 0 };
    for (const [meaning, form] of fields) {
      const value = table.value(form);
      if (meaning === PATH) entry.path = textOf(sections, form, value);
      if (meaning === DIRECTORY_INDEX) entry.directory = Number(value);
    }
    return entry;
  });
}

function filesOf(table: Cursor, version: number, sections: DebugSections, workingDir: string): string[] {
  if (version >= 5) {
    const directories = describedEntries(table, sections).map(({ path }) => path);
    const folderOf = (index: number): string =>
      within(index > 0 ? (directories[0] ?? '') : '', directories[index] ?? '');
    return describedEntries(table, sections).map(({ path, directory }) => within(folderOf(directory), path));
  }
  const directories = [workingDir];
  for (let path; (path = table.text()) !== '';) directories.push(within(workingDir, path));
  const files = [''];
  for (let path; (path = table.text()) !== '';) {
    const [directory] = [table.variable(), table.variable(), table.variable()];
    files.push(within(directories[directory] ?? '', path));
  }
  return files;
}

function readTable(table: Cursor, sections: DebugSections, workingDir: string, rows: LineRow[]): string[] {
  const version = table.unsigned(2);
  if (version < 2 || version > 5) throw damagedDebug(`is of version ${version}`);
  if (version >= 5) table.skip(2);
  const program = table.unsigned(4) + table.at;
  const step = table.unsigned(1);
  table.skip(version >= 4 ? 2 : 1);
  const lineBase = (table.unsigned(1) << 24) >> 24;
  const [lineRange, firstSpecial] = [table.unsigned(1), table.unsigned(1)];
  if (lineRange === 0) throw damagedDebug('has a range of no lines');
  const operandCounts = Array.from({ length: firstSpecial - 1 }, () => table.unsigned(1));
  const files = filesOf(table, version, sections, workingDir);

  let [address, file, line] = [0, 1, 1];
  const addRow = (): void => void rows.push({ address, file: files[file], line });
  for (table.at = program; !table.isAtEnd;) {
    const opcode = table.unsigned(1);
    if (opcode === OP.extended) {
      const end = table.variable() + table.at;
      const extended = table.unsigned(1);
      if (extended === SET_ADDRESS) address = table.unsigned(8);
      if (extended === END_SEQUENCE) {
        rows.push({ address, file: undefined, line: 0 });
        [address, file, line] = [0, 1, 1];
      }
      table.at = Math.max(end, table.at);
    } else if (opcode >= firstSpecial) {
      address += step * Math.floor((opcode - firstSpecial) / lineRange);
      line += lineBase + ((opcode - firstSpecial) % lineRange);
      addRow();
    } else if (opcode === OP.copy) addRow();
    else if (opcode === OP.advance) address += step * table.variable();
    else if (opcode === OP.advanceLine) line += table.variable(true);
    else if (opcode === OP.setFile) file = table.variable();
    else if (opcode === OP.addConstant) address += step * Math.floor((255 - firstSpecial) / lineRange);
    else if (opcode === OP.addFixed) address += table.unsigned(2);
    else for (let left = operandCounts[opcode - 1] ?? 0; left > 0; left--) table.variable();
  }
  return files;
}

/** The rows are sorted. `workingDirs` has the compiler's, by the offset of the table. */
export function readLineTables(
  sections: DebugSections,
  workingDirs: ReadonlyMap<number, string>,
): LineTables {
  const tables: LineTables = { rows: [], files: new Map() };
  for (const all = new Cursor(sections.line); !all.isAtEnd;) {
    const offset = all.at;
    tables.files.set(offset, readTable(all.unit(), sections, workingDirs.get(offset) ?? '', tables.rows));
  }
  // One sequence may start where another ends.
  tables.rows.sort(
    (a, b) => a.address - b.address || Number(a.file !== undefined) - Number(b.file !== undefined),
  );
  return tables;
}
