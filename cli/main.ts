// First, since it puts the environment back as it was before bin/hipx.
import '../sdk/ts/session/inheritance.js';

import { type Command, CommanderError } from 'commander';

import { withLimit } from '../sdk/ts/base/limits.js';
import { warn } from '../sdk/ts/base/messages.js';
import { LaunchError } from '../sdk/ts/session/launch-error.js';
import { useBlockingStreams } from '../sdk/ts/base/standard-streams.js';
import { askedStatus, exitNow } from '../sdk/ts/base/tool-status.js';
import { HIPX_FAILED, HipxError } from '../sdk/ts/base/error.js';
import { missingProgram } from './verb.js';
import { hipxCommand, VERBS } from './verb-table.js';

function rootCommand(): Command {
  return hipxCommand()
    .exitOverride()
    .configureOutput({
      outputError(message) {
        warn(message.replace(/^error: /, '').trimEnd());
      },
    });
}

/** With no program after "--", a word too many is most likely the program. */
function hintAtSeparator(command: Command): void {
  if (command.registeredArguments.some(({ variadic }) => variadic)) return;
  command.allowExcessArguments().hook('preAction', () => {
    if (command.args.length > command.registeredArguments.length) throw missingProgram(command);
  });
}

let failureStatus = HIPX_FAILED;

function statusFor(error: unknown): number {
  if (error instanceof CommanderError) return failureStatus;
  const { message = String(error), stack = message } = error as Partial<Error>;
  const explained = withLimit(message);
  warn(error instanceof HipxError || explained !== message ? explained : `internal error: ${stack}`);
  return error instanceof LaunchError ? error.status : askedStatus() || failureStatus;
}

async function main(words: readonly string[]): Promise<void> {
  const separator = words.includes('--') ? words.indexOf('--') : words.length;
  // --vgpu takes a number only after "=", or it would swallow the name of a tool.
  const own = words.slice(0, separator).map((word) => (word === '--vgpu' ? '--vgpu=1' : word));
  const program = words.slice(separator + 1);
  const chosen = own[0] === 'help' ? own[1] : own[0];
  try {
    const root = rootCommand();
    for (const [name, [summary, load, takesProgram]] of VERBS) {
      const command = root.command(name, { hidden: !summary }).summary(summary);
      if (name !== chosen) continue;
      const verb = await load();
      failureStatus = verb.failureStatus ?? HIPX_FAILED;
      verb.define(command, program);
      if (!takesProgram) own.push(...words.slice(separator));
      else if (program.length === 0) hintAtSeparator(command);
    }
    await root.parseAsync(own, { from: 'user' });
  } catch (error) {
    // Help has been printed, and whether that failed is not known yet.
    if (error instanceof CommanderError && error.exitCode === 0) return;
    const status = statusFor(error);
    // A tool's listener must not have the last word.
    process.on('exit', () => (process.exitCode = status));
    exitNow(status);
  }
}

useBlockingStreams((stream, error) => {
  if (stream !== process.stdout) return;
  // A reader that leaves early, as in `hipx list | head`, does not change the status.
  if (error.code === 'EPIPE') process.exit();
  warn(`cannot write the output: ${error.message}`);
  exitNow(failureStatus);
});

void main(process.argv.slice(2));
