// What a runtime's or a program's file tells without being run.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { textIfPresent } from '../base/files.js';
import {
  dynamicNamesOfFile,
  dynamicSymbolsOf,
  FUNCTION_SYMBOL,
  readSections,
  type Section,
} from '../formats/code/elf.js';

export function exportedFunctions(path: string): Set<string> | undefined {
  return readSections(path, (sections) => {
    const defined = dynamicSymbolsOf(sections).filter(
      ({ type, isDefined }) => isDefined && type === FUNCTION_SYMBOL,
    );
    return new Set(defined.map(({ name }) => name));
  });
}

export function isStaticProgram(path: string): boolean {
  const isStatic = (sections: readonly Section[]): boolean =>
    sections.length > 0 && !sections.some(({ name }) => name === '.interp' || name === '.gnu.version_d');
  return readSections(path, isStatic) ?? false;
}

function newestSymbolVersion(path: string): string | undefined {
  const majors = (dynamicNamesOfFile(path) ?? [])
    .flatMap((name) => /^(?:libamdhip64\.so\.|hip_)(\d+)/.exec(name)?.[1] ?? [])
    .map(Number);
  return majors.length > 0 ? String(Math.max(...majors)) : undefined;
}

/** "6.4", or only "6". */
export function hipVersionOfFile(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const torchVersion = join(dirname(path), '../version.py');
  return (
    /\.so\.(\d+\.\d+)[^/]*$/.exec(realpathSync(path))?.[1] ??
    /^hip\b.*'(\d+\.\d+)/m.exec(textIfPresent(torchVersion))?.[1] ??
    newestSymbolVersion(path)
  );
}
