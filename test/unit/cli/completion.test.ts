// Shell completion: what is offered, and that bash, zsh and fish put it on the line when Tab is pressed.
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';

import { Command } from 'commander';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { completeLine } from '../../../cli/completion/candidates.js';
import type { Verb } from '../../../cli/verb.js';
import { packageRoot } from '../../../sdk/ts/base/installation.js';
import { runProcess, startProcess } from '../../support/process.js';
import { scratchDir } from '../../support/scratch.js';

async function answerTo(line: string): Promise<string[]> {
  return (await completeLine(line.split(' '))).map((each) => each.replace(/\t.*/s, ''));
}

it.each([
  ['re', ['words', 'record', 'replay', 'repro']],
  ['help ex', ['words', 'export']],
  ['ho', ['words']],
  ['nonsense ', ['words']],
  ['api ', ['words', 'add', 'list', 'remove', 'help']],
  ['api add x --h', ['words', '--header', '--help']],
  ['api add x --header ', ['files']],
  ['export run -f p', ['words', 'perfetto', 'parquet']],
  ['export run --format=c', ['words', '--format=chrome', '--format=csv']],
  ['export -f csv ', ['files']],
  ['export -f csv run --fo', ['words', '--format', '--force']],
  ['replay run --launch ', ['words']],
  ['run --vgpu ', ['files']],
  ['run --vgpu --vgpu-gfx gfx9', ['words', 'gfx90a', 'gfx942']],
  ['trace --jo', ['words']],
  ['trace --vgpu -- ./app --', ['program 3']],
  ['diff -- ', ['files']],
  ['completion ', ['words', 'bash', 'zsh', 'fish']],
])('answers "hipx %s"', async (line, answer) => {
  expect(await answerTo(line)).toEqual(answer);
});

it('offers each verb for users, and each flag that its help shows', async () => {
  const dir = join(packageRoot, 'cli/verbs');
  const verbs = readdirSync(dir).flatMap((file) => (file === 'host.ts' ? [] : basename(file, '.ts')));
  expect((await answerTo('')).sort()).toEqual([...verbs, 'help', 'words'].sort());
  for (const verb of verbs) {
    const command = new Command(verb);
    ((await import(join(dir, `${verb}.ts`))) as Verb).define(command, []);
    const flags = command.helpInformation().match(/(?<=^ {2}(-\w, )?)--?[\w-]+/gm) ?? [];
    expect((await answerTo(`${verb} -`)).sort(), verb).toEqual([...flags, 'words'].sort());
  }
});

it('answers any line, with candidates that continue its last word', async () => {
  const known = fc.constantFrom(
    ...'api add help export trace constructor -f --pmc --format= -- - ='.split(' '),
    '',
  );
  const line = fc.array(fc.oneof(known, known, fc.string()), { minLength: 1, maxLength: 6 });
  const property = fc.asyncProperty(line, async (words) => {
    const [kind, ...candidates] = await completeLine(words);
    expect(kind).toMatch(/^(words|files|program \d+)$/);
    expect(candidates.filter((each) => !each.startsWith(words.at(-1) ?? ''))).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

const path = `${join(packageRoot, 'bin')}:${process.env.PATH}`;

it('names the shells when it is given another', async () => {
  const result = await runProcess('hipx', ['completion', 'csh'], { env: { PATH: path } });
  expect(result.status).toBe(125);
  expect(result.stderr).toContain('bash, zsh, fish');
});

const SHELLS = {
  bash: ['bash --norc', 'eval "$(hipx completion bash)"; PS1=prompt-$((2))'],
  zsh: [
    'zsh -f',
    'bindkey -e; autoload -U compinit; compinit -u -D; eval "$(hipx completion zsh)"; PS1=prompt-$((2))',
  ],
  fish: [
    'fish --no-config --private',
    'hipx completion fish | source; function fish_prompt; echo prompt-(math 2); end',
  ],
} as const;

const TYPED_AND_COMPLETED = [
  ['hipx exp', 'export'],
  ['hipx check --rac', 'check|--races'],
  ['hipx export -f perf', 'export|-f|perfetto'],
  ['hipx export --format=parq', 'export|--format=parquet'],
  ['hipx run my', 'run|my tool.ts'],
  ['hipx run --config=deb', 'run|--config=debug.toml'],
  ['hipx trace -- sha512s', 'trace|--|sha512sum'],
  ['hipx trace -- cat deb', 'trace|--|cat|debug.toml'],
] as const;

describe.each(Object.entries(SHELLS))('%s', (_, [shell, setUp]) => {
  it('completes verbs, flags, values, files and programs on a terminal', async () => {
    const cwd = scratchDir({ 'my tool.ts': '', 'debug.toml': '' });
    const env = { PATH: path, TERM: 'xterm', HOME: scratchDir() };
    const terminal = startProcess('script', ['--quiet', '--command', shell, '/dev/null'], { cwd, env });
    // Keys that are sent before the prompt would be taken by the terminal, and not by the line editor.
    const promptAfter = (steps: number): Promise<unknown> =>
      terminal.waitFor(new RegExp(steps === 0 ? 'prompt-2' : `step\\|${steps - 1}\\|[^]*prompt-2`));
    terminal.child.stdin.write(`${setUp}\r`);
    for (const [index, [typed, completed]] of TYPED_AND_COMPLETED.entries()) {
      await promptAfter(index);
      // Ctrl-A and Ctrl-E lead to the ends of the line, to make it one that prints its words.
      terminal.child.stdin.write(`${typed}\t\x01printf '%s|' step ${index} \x05 end\r`);
      const [, words] = await terminal.waitFor(new RegExp(`step\\|${index}\\|(.*?)end\\|`));
      expect(words, typed).toBe(`hipx|${completed}|`);
    }
    await promptAfter(TYPED_AND_COMPLETED.length);
    terminal.child.stdin.write('exit\r');
    await terminal.finished;
  });
});
