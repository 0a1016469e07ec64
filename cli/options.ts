// The options, and the parsers of their values, that several verbs share.
import { type Command, InvalidArgumentError, Option } from 'commander';

import { HipxError } from '../sdk/ts/base/error.js';
import { repeatable } from './verb.js';

export function parseWholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

export function parseAmount(text: string): number {
  if (text.trim() !== '' && Number(text) >= 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a number, 0 or more.');
}

export function parseBytes(text: string): number {
  const [, digits, unit = ''] = /^(\d+(?:\.\d+)?)(?:([KMGT])(?:i?B)?)?$/i.exec(text) ?? [];
  if (!digits) throw new InvalidArgumentError('It must be a number of bytes, such as 4096, 64M or 2G.');
  return Math.floor(Number(digits) * 1024 ** (unit ? 'KMGT'.indexOf(unit.toUpperCase()) + 1 : 0));
}

export function parseExpression(text: string): RegExp {
  try {
    return new RegExp(text);
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message}.`);
  }
}

export function parseReplacement(text: string): [name: string, file: string] {
  const [, name, file] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !file) throw new HipxError(`--replace-kernel takes NAME=FILE, not ${JSON.stringify(text)}`);
  return [name, file];
}

export interface ToleranceOptions {
  readonly atol?: number;
  readonly rtol?: number;
  readonly bitwise?: boolean;
  readonly type?: string[];
}

export function addToleranceOptions(command: Command): Command {
  return command
    .option('--atol <X>', 'absolute tolerance for floating-point values', parseAmount)
    .option('--rtol <X>', 'relative tolerance', parseAmount)
    .addOption(
      new Option('--bitwise', 'tell 0 from -0, and one NaN from another').conflicts(['atol', 'rtol']),
    )
    .option(
      '--type <[[KERNEL:]ARG=]TYPE>',
      'the element type of an argument, or of all untyped memory',
      repeatable(String),
    );
}
