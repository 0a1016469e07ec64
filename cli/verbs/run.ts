import type { Command } from 'commander';

import { addProgramOptions, prepareToRun, type ProgramOptions, runAndExit } from '../program.js';

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('[options] [TOOL...] -- PROGRAM...')
    .description("Run a program under tools, and end with the program's status.")
    .argument('[TOOL...]', '.ts, .js or .so files, whose hooks run in this order')
    .action(async (tools: string[], { vgpu }: ProgramOptions) => {
      await prepareToRun(command, program);
      const inherited = process.env.HIPX_TOOLS?.split(':').filter(Boolean) ?? [];
      await runAndExit({ command: program, tools: [...new Set([...tools, ...inherited])], vgpu });
    });
}
