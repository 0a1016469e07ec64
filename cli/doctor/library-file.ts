// What a runtime's or a program's file tells without being run.
import { existsSync, fstatSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { withFile } from '../../sdk/ts/base/files.js';
import { dynamicSymbolsOf, ELF_MAGIC, type Section, sectionsOf } from '../../sdk/ts/formats/code/elf.js';
import { Region } from '../../sdk/ts/formats/code/region.js';

const FUNCTION = 2;

/** Undefined if the file is gone, damaged or no ELF file. */
function readSections<T>(path: string, read: (sections: readonly Section[]) => T): T | undefined {
  try {
    return withFile(path, 'r', (descriptor) => {
      const file = Region.ofFile(descriptor, fstatSync(descriptor).size, path);
      return file.startsWith(ELF_MAGIC) ? read(sectionsOf(file)) : undefined;
    });
  } catch {
    return undefined;
  }
}

export function exportedFunctions(path: string): Set<string> | undefined {
  return readSections(path, (sections) => {
    const defined = dynamicSymbolsOf(sections).filter(
      ({ type, isDefined }) => isDefined && type === FUNCTION,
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
  const names = readSections(path, (sections) => {
    const table = sections.find(({ name }) => name === '.dynstr')?.content();
    return table?.peek(0, table.size).toString('latin1');
  });
  const majors = [...(names ?? '').matchAll(/\0(?:libamdhip64\.so\.|hip_)(\d+)/g)].map(([, major]) =>
    Number(major),
  );
  return majors.length > 0 ? String(Math.max(...majors)) : undefined;
}

/** "6.4", or only "6". */
export function hipVersionOfFile(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const torchVersion = join(dirname(path), '../version.py');
  return (
    /\.so\.(\d+\.\d+)[^/]*$/.exec(realpathSync(path))?.[1] ??
    /^hip\b.*'(\d+\.\d+)/m.exec(existsSync(torchVersion) ? readFileSync(torchVersion, 'utf8') : '')?.[1] ??
    newestSymbolVersion(path)
  );
}
