import { join } from 'node:path';

import type { Command } from 'commander';

import { extractCodeObjects, onCodeObject, runProgram } from '../../sdk/ts/core.js';
import { printable, warn } from '../../sdk/ts/base/messages.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { counted } from '../../sdk/ts/base/counted.js';
import { DumpFolder } from '../../sdk/ts/tools/dump/dump-folder.js';
import { addProgramOptions, prepareToRun, type ProgramOptions } from '../program.js';

interface Options extends ProgramOptions {
  readonly output: string;
}

/** What comes before any damage is kept. */
async function dumpFile(file: string, output: string): Promise<void> {
  let folder: DumpFolder | undefined;
  try {
    for (const codeObject of extractCodeObjects(file)) (folder ??= new DumpFolder(output)).save(codeObject);
  } finally {
    await folder?.writeIndex();
    for (const { file: name, target, kernels } of folder?.saved.values() ?? []) {
      console.log(
        printable([join(output, name), target ?? 'unknown', counted(kernels.length, 'kernel')].join('  ')),
      );
    }
  }
  if (!folder)
    throw new HipxError(`${file} holds no GPU code. To see what a program loads, put it after "--".`);
}

async function dumpRun(program: readonly string[], { output, vgpu }: Options): Promise<never> {
  const folder = new DumpFolder(output);
  let failures = 0;
  onCodeObject(({ bytes, target, id }) => {
    try {
      for (const stored of extractCodeObjects(bytes))
        folder.save({ ...stored, target: target || stored.target });
    } catch (error) {
      failures++;
      warn(`code object ${id} was not saved: ${(error as Error).message}`);
    }
  });
  const end = await runProgram({ command: program, vgpu });
  await folder.writeIndex();
  warn(`saved ${counted(folder.saved.size, 'code object')} in ${output}`);
  if (failures > 0 && end.status === 0)
    throw new HipxError(`${counted(failures, 'code object')} could not be saved`);
  return endLike(end);
}

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('-o DIR (FILE | [--vgpu[=N]] -- PROGRAM...)')
    .description('Save code objects as <crc32>.co, with their kernels and targets in index.json.')
    .argument('[FILE]', 'an executable, a library, an offload bundle or a code object; it is not run')
    .requiredOption('-o, --output <DIR>', 'the folder to save them in')
    .action(async (file: string | undefined, options: Options) => {
      if ((file === undefined) === (program.length === 0)) {
        throw new HipxError(`name either a file, or a program after "--": hipx dump ${command.usage()}`);
      }
      if (file !== undefined) return dumpFile(file, options.output);
      await prepareToRun(command, program);
      await dumpRun(program, options);
    });
}
