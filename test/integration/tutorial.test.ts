// Follows docs/tutorial.md in one shell, as its reader would, and compares each command's output with the page.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import {
  needsInstalledRelease,
  needsVirtualGpu,
  packageRoot,
  run,
  runsOnInstalledRelease,
  scratchDir,
} from '../support/index.js';

interface Step {
  command: string;
  output: string;
}

/** A `console` block has commands with their output, and a `ts` block is the file that its first line names. */
function stepsIn(page: string): Step[] {
  return [...page.matchAll(/^```(console|ts)\n([^]*?)^```$/gm)].flatMap(([, language, text = '']) =>
    language === 'ts'
      ? { command: `cat >${/^\/\/ (\S+)/.exec(text)?.[1]} <<'END'\n${text}END`, output: '' }
      : [...text.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command = '', output = '']) => ({
          command,
          output,
        })),
  );
}

/** Addresses, processes and times differ from run to run. */
function withoutChance({ command, output }: Step): Step {
  return {
    command,
    output: output
      .replace(/0x[\da-f]{8,}/g, 'ADDRESS')
      .replace(/process \d+/g, 'process PID')
      .replace(/[\d.]+ ([num]?s|times)\b/g, 'TIME'),
  };
}

it('prints what the tutorial says', async (context) => {
  needsVirtualGpu(context, 'the tutorial is for a machine without one');
  needsInstalledRelease(context, "the tutorial calls the machine's hipcc");
  runsOnInstalledRelease(context);
  const page = readFileSync(join(packageRoot, 'docs/tutorial.md'), 'utf8');
  const steps = stepsIn(page.replaceAll('/tmp/hipx-tutorial', join(scratchDir(), 'tutorial')));
  expect(steps.length).toBeGreaterThan(15);

  // The reader starts in a checkout that is set up. This also tries a bin/ that is a symbolic link.
  const checkout = scratchDir();
  for (const name of ['bin', 'examples']) symlinkSync(join(packageRoot, name), join(checkout, name));
  const script = steps.map(({ command }) => `${command}\nstatus=$?; printf '\\0'; (exit $status)`);
  const { stdout } = await run('bash', ['-c', ['exec 2>&1', ...script].join('\n')], {
    cwd: checkout,
    env: { HIP_PLATFORM: undefined },
    timeout: 170_000,
  });

  const outputs = stdout.split('\0');
  const seen = steps.map(({ command }, index) => ({ command, output: outputs[index] ?? 'it was not run' }));
  expect(seen.map(withoutChance)).toEqual(steps.map(withoutChance));
});
