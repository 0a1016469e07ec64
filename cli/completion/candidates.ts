// What may come next on a command line, going by the verbs' own definitions.
import type { Argument, Command, Option } from 'commander';

import { hipxCommand, VERBS } from '../verb-table.js';

/** A value whose placeholder in the help holds one of these words is a path. */
const PATH = /\b(DIR|FILE|FOLDER|PATH|TOOL|LIBRARIES|OTHER|A|B)\b/;

const offer = (typed: string, candidates: readonly string[]): string[] => [
  'words',
  ...candidates.filter((candidate) => candidate.startsWith(typed)),
];

function values(typed: string, taker: Argument | Option | undefined): string[] {
  if (!taker || taker.argChoices) return offer(typed, taker?.argChoices ?? []);
  const placeholder = 'flags' in taker ? taker.flags.replace(/^[^<[]*/, '') : taker.name();
  return PATH.test(placeholder) ? ['files'] : offer(typed, []);
}

function flags(command: Command): string[] {
  return command
    .createHelp()
    .visibleOptions(command)
    .flatMap(({ short, long, description }) =>
      [short, long].flatMap((flag) => (flag ? `${flag}\t${description}` : [])),
    );
}

function subcommands(command: Command): string[] {
  const help = command.createHelp();
  return help.visibleCommands(command).map((each) => `${each.name()}\t${help.subcommandDescription(each)}`);
}

/** `--vgpu[=N]` has its value only after "=". */
const takesNextWord = (option: Option): boolean => option.required && !option.flags.includes('[=');

/**
 * `words` are those after "hipx", and the last is the one that is being typed. The first line of the answer is
 * "words", which candidates follow, each perhaps with a tab and a description; or "files"; or "program N", where
 * word N of `words`, from 0, starts the command line of a program.
 */
export async function completeLine(words: readonly string[]): Promise<string[]> {
  const before = words.slice(0, -1);
  const typed = words.at(-1) ?? '';
  let command = hipxCommand();
  for (const [name, [summary, load]] of VERBS) {
    const verb = command.command(name, { hidden: !summary }).summary(summary);
    if (name === before[0]) (await load()).define(verb, []);
  }
  const optionFor = (flag: string): Option | undefined =>
    command.options.find(({ short, long }) => flag === short || flag === long);

  let awaitingValue: Option | undefined;
  let position = 0;
  for (const [index, word] of before.entries()) {
    if (word === '--') return [VERBS.get(before[0] ?? '')?.[2] ? `program ${index + 1}` : 'files'];
    const subcommand = command.commands.find((each) => each.name() === word);
    if (word.startsWith('-'))
      awaitingValue = [optionFor(word)].find((option) => option && takesNextWord(option));
    else if (awaitingValue) awaitingValue = awaitingValue.variadic ? awaitingValue : undefined;
    else if (subcommand) command = subcommand;
    else if (word !== 'help' || command.commands.length === 0) position++;
  }

  const [, flag, value = ''] = /^(--[^=]+)=(.*)$/s.exec(typed) ?? [];
  if (flag) {
    const [kind = '', ...choices] = values(value, optionFor(flag));
    return [kind, ...choices.map((choice) => `${flag}=${choice}`)];
  }
  if (typed.startsWith('-')) return offer(typed, flags(command));
  if (awaitingValue) return values(typed, awaitingValue);
  if (command.commands.length > 0) return offer(typed, position === 0 ? subcommands(command) : []);
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  return argument ? values(typed, argument) : offer(typed, flags(command));
}
