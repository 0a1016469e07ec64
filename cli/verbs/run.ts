import type { Command } from 'commander';

import { addProgramOptions, prepareToRun, type ProgramOptions, runAndExit } from '../program.js';
import { repeatable } from '../verb.js';

interface Options extends ProgramOptions {
  readonly config?: string;
  readonly replaceKernel?: string[];
}

export function define(command: Command, program: readonly string[]): void {
  addProgramOptions(command)
    .usage('[options] [TOOL...] -- PROGRAM...')
    .description(
      "Run a program under tools, and end with the program's status. With no program, run the first TOOL as a script, with the other words as its arguments.",
    )
    .argument('[TOOL...]', '.ts, .js or .so files, whose hooks run in this order')
    .option('--config <FILE>', "a libplugintercept TOML file; by default, INTERCEPT_CONFIG's")
    .option(
      '--replace-kernel <NAME=FILE>',
      'run the kernel in FILE instead; can be repeated',
      repeatable(String),
    )
    .action(async (tools: string[], options: Options) => {
      if (program.length === 0 && Object.keys(options).length === 0)
        return (await import('../script.js')).runScript(command, tools);
      const { vgpu, config, replaceKernel } = options;
      await prepareToRun(command, program);
      const configPath = config ?? (process.env.INTERCEPT_CONFIG || undefined);
      if (configPath !== undefined)
        (await import('../../sdk/ts/tools/config/apply-config.js')).applyConfig(configPath);
      if (replaceKernel)
        (await import('../../sdk/ts/tools/replace-kernels.js')).replaceKernels(replaceKernel);
      await runAndExit({ command: program, tools, vgpu });
    });
}
