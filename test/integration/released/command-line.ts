// The verbs' flags and arguments, and the variables that hipx reads or sets, as lines of text.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { Command } from 'commander';

import type { Verb } from '../../../cli/verb.js';
import { filesUnder } from '../../../sdk/ts/base/files.js';
import { packageRoot } from '../../support/index.js';

async function describeVerb(path: string): Promise<string[]> {
  const command = new Command(basename(path, '.ts'));
  ((await import(path)) as Verb).define(command, []);
  const flags = command.options.flatMap(({ short, long, required, optional, mandatory, argChoices = [] }) =>
    [short, long].flatMap((flag) =>
      flag === undefined
        ? []
        : [
            `${flag} ${required || optional ? 'takes a value' : 'is a switch'}`,
            ...(mandatory ? [] : [`${flag} may be left out`]),
            ...argChoices.map((choice) => `${flag} ${choice}`),
          ],
    ),
  );
  const positions = command.registeredArguments.flatMap(({ required, variadic }, index) => [
    `takes argument ${index}`,
    ...(required ? [] : [`argument ${index} may be left out`]),
    ...(variadic ? [`argument ${index} may be repeated`] : []),
  ]);
  return ['is a verb', ...flags, ...positions].map((line) => `${command.name()} ${line}`);
}

export async function describeVerbs(): Promise<string[]> {
  const dir = join(packageRoot, 'cli/verbs');
  return (await Promise.all(readdirSync(dir).map((file) => describeVerb(join(dir, file))))).flat();
}

export function variablesInSource(): string[] {
  return ['cli', 'codegen', 'runtime', 'sdk', 'vgpu']
    .map((folder) => join(packageRoot, folder))
    .flatMap((dir) => filesUnder(dir).map((file) => readFileSync(join(dir, file), 'utf8')))
    .flatMap((text) => text.match(/\b(HIPX|INTERCEPT|HIP_TRACE)_[A-Z_]+\b/g) ?? []);
}
