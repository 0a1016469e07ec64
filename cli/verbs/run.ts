import type { Command } from 'commander';

import { HipxError } from '../../sdk/ts/base/error.js';
import { endLike } from '../../sdk/ts/session/program-end.js';
import { parseReplacement } from '../options.js';
import { addProgramOptions, prepareToRun, type ProgramOptions, runOrAttach } from '../program.js';
import { repeatable } from '../verb.js';
import { addWindowOptions, type WindowOptions } from '../window.js';

interface Options extends ProgramOptions, WindowOptions {
  readonly config?: string;
  readonly replaceKernel?: [name: string, file: string][];
}

export function define(command: Command, program: readonly string[]): void {
  addWindowOptions(addProgramOptions(command))
    .usage('[options] [TOOL...] -- PROGRAM...')
    .description(
      "Run a program under tools, and end with the program's status. With no program, run the first TOOL as a script, with the other words as its arguments.",
    )
    .argument('[TOOL...]', '.ts, .js or .so files, whose hooks run in this order')
    .option('--config <FILE>', "a libplugintercept TOML file; by default, INTERCEPT_CONFIG's")
    .option(
      '--replace-kernel <NAME=FILE>',
      'run the kernel in FILE instead; can be repeated',
      repeatable(parseReplacement),
    )
    .action(async (tools: string[], options: Options) => {
      if (program.length === 0 && Object.keys(options).length === 0)
        return (await import('../script.js')).runScript(command, tools);
      const { vgpu, config, replaceKernel, pid, delay, duration } = options;
      if (replaceKernel && pid !== undefined)
        throw new HipxError(
          '--replace-kernel acts as code is loaded, so it does not go with -p; use onLaunch',
        );
      await prepareToRun(command, program);
      const configPath = config ?? (process.env.INTERCEPT_CONFIG || undefined);
      if (configPath !== undefined)
        (await import('../../sdk/ts/tools/config/apply-config.js')).applyConfig(configPath);
      if (replaceKernel)
        (await import('../../sdk/ts/tools/replace-kernels.js')).replaceKernels(replaceKernel);
      endLike(await runOrAttach({ command: program, tools, vgpu, pid, delay, duration }));
    });
}
