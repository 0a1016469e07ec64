// The options that say which process is watched, and when.
import { type Command, InvalidArgumentError, Option } from 'commander';

import { MAX_SECONDS } from '../sdk/ts/session/run-program.js';

export interface WindowOptions {
  readonly pid?: number;
  readonly delay?: number;
  readonly duration?: number;
}

function parsePid(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be the id of one process.');
}

function secondsFrom(least: number): (text: string) => number {
  return (text) => {
    if (/^[\d.]+$/.test(text) && Number(text) >= least && Number(text) <= MAX_SECONDS) return Number(text);
    throw new InvalidArgumentError(`It must be from ${least} to ${MAX_SECONDS} seconds.`);
  };
}

export function addWindowOptions(command: Command): Command {
  const pid = new Option(
    '-p, --pid <PID>',
    'attach to this running process and its descendants, until Ctrl-C',
  );
  return command
    .addOption(pid.argParser(parsePid).conflicts(['vgpu', 'vgpuGfx']))
    .option('--delay <SECONDS>', 'begin only after this time', secondsFrom(0))
    .option('--duration <SECONDS>', 'stop after this time, and let the program go on', secondsFrom(0.001));
}
