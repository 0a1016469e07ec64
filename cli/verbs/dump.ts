import { join } from 'node:path';

import type { Command } from 'commander';

import { extractCodeObjects, onCodeObject, runProgram } from '../../sdk/ts/core.js';
import { printable, warn } from '../../sdk/ts/base/messages.js';
import { reportProgress, withProgress } from '../../sdk/ts/base/progress.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { counted } from '../../sdk/ts/base/counted.js';
import { DumpFolder } from '../../sdk/ts/tools/dump/dump-folder.js';
import { TargetFilter } from '../../sdk/ts/tools/dump/target-filter.js';
import { addProgramOptions, prepareToRun, type ProgramOptions } from '../program.js';

interface Options extends ProgramOptions {
  readonly output: string;
  readonly target?: readonly string[];
}

/** What comes before any damage is kept. */
async function dumpFile(file: string, output: string, filter: TargetFilter): Promise<void> {
  let folder: DumpFolder | undefined;
  try {
    await withProgress('reading code object', () => {
      let count = 0;
      for (const codeObject of extractCodeObjects(file)) {
        reportProgress(++count);
        if (filter.takes(codeObject.target)) (folder ??= new DumpFolder(output)).save(codeObject);
      }
    });
  } finally {
    await folder?.writeIndex();
    for (const { file: name, target, kernels } of folder?.saved.values() ?? []) {
      console.log(
        printable([join(output, name), target ?? 'unknown', counted(kernels.length, 'kernel')].join('  ')),
      );
    }
  }
  const mismatch = filter.mismatch();
  const advice = '. To see what a program loads, put it after "--".';
  if (!folder) throw new HipxError(`${file} holds no GPU code${mismatch ?? advice}`);
  if (mismatch) warn(`${file} holds no GPU code${mismatch}`);
}

async function dumpRun(
  program: readonly string[],
  { output, vgpu }: Options,
  filter: TargetFilter,
): Promise<never> {
  const folder = new DumpFolder(output);
  let failures = 0;
  onCodeObject(({ bytes, target, id }) => {
    try {
      for (const stored of extractCodeObjects(bytes)) {
        const loaded = { ...stored, target: target || stored.target };
        if (filter.takes(loaded.target)) folder.save(loaded);
      }
    } catch (error) {
      failures++;
      warn(`code object ${id} was not saved: ${(error as Error).message}`);
    }
  });
  const end = await runProgram({ command: program, vgpu });
  await folder.writeIndex();
  warn(`saved ${counted(folder.saved.size, 'code object')} in ${output}`);
  if (filter.mismatch()) warn(`the program loaded no code${filter.mismatch()}`);
  if (failures > 0 && end.status === 0)
    throw new HipxError(`${counted(failures, 'code object')} could not be saved`);
  return endLike(end);
}

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('-o DIR [--target GFX] (FILE | [--vgpu[=N]] -- PROGRAM...)')
    .description('Save code objects as <crc32>.co or .spv, with their kernels and targets in index.json.')
    .argument(
      '[FILE]',
      'an executable, a library, an offload bundle, a kpack archive or a code object; it is not run',
    )
    .requiredOption('-o, --output <DIR>', 'the folder to save them in')
    .option(
      '--target <GFX>',
      'save only the code for this target, such as gfx942 or gfx90a:xnack-; repeat it, or use commas, for several',
      (list, earlier: string[] = []) => [...earlier, ...list.split(',')],
    )
    .action(async (file: string | undefined, options: Options) => {
      if ((file === undefined) === (program.length === 0)) {
        throw new HipxError(`name either a file, or a program after "--": hipx dump ${command.usage()}`);
      }
      const filter = new TargetFilter(options.target);
      if (file !== undefined) return dumpFile(file, options.output, filter);
      await prepareToRun(command, program);
      await dumpRun(program, options, filter);
    });
}
