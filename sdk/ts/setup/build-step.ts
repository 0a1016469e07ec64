// Runs the commands of a build. They never touch stdin or stdout, which belong to the user's program.
import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { HipxError } from '../base/error.js';
import { replaceFile, textIfPresent } from '../base/files.js';
import { packageRoot } from '../base/installation.js';
import { ownEnvironment } from './programs.js';

export interface Step {
  /** Completes "hipx: ...", as in "compiling the Node addon". */
  doing: string;
  command: readonly [string, ...string[]];
  /** The build's lock, which the command holds too in case it outlives this process. */
  lock: number;
  /** For a command that often has nothing to do: the step is announced once it prints a line like this. */
  announceOn?: RegExp;
}

export function report(message: string): void {
  process.stderr.write(`hipx: ${message}\n`);
}

/** With these, checkouts share ccache's entries, and precompiled headers are cached too. */
const FOR_CCACHE = {
  CCACHE_BASEDIR: packageRoot,
  CCACHE_NOHASHDIR: '1',
  CCACHE_SLOPPINESS: 'pch_defines,time_macros',
};

/** Shows the count that Ninja ("[3/40]") or make ("[ 7%]") last printed. */
function showCount(output: string): void {
  const count = output.match(/^\[[ \d/%]+\]/gm)?.at(-1);
  if (count && process.stderr.isTTY) process.stderr.write(`${count}\x1b[K\r`);
}

export function runStep({ doing, command: [program, ...args], lock, announceOn }: Step): Promise<void> {
  let announced = announceOn === undefined;
  if (announced) report(doing);

  return new Promise((resolve, reject) => {
    const env = { ...FOR_CCACHE, ...ownEnvironment() };
    const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe', lock] });
    let output = '';
    const collect = (text: string): void => {
      output += text;
      if (!announced && announceOn?.test(output)) {
        announced = true;
        report(doing);
      }
      if (announced) showCount(text);
    };
    child.stdout?.setEncoding('utf8').on('data', collect);
    child.stderr?.setEncoding('utf8').on('data', collect);
    child.on('error', (error) => reject(new HipxError(`cannot run ${program}: ${error.message}`)));
    child.on('close', (status, signal) => {
      if (announced && process.stderr.isTTY) process.stderr.write('\x1b[K');
      if (status !== 0) {
        reject(new HipxError(`${doing} failed${signal ? ` (${signal})` : ''}:\n${output.trimEnd()}`));
        return;
      }
      if (output.includes('warning:')) process.stderr.write(output);
      resolve();
    });
  });
}

/** Runs `work` unless it has ended well before with the same `state`, which is kept in the file `record`. */
export async function whenChanged(
  record: string,
  state: () => string,
  work: () => Promise<void>,
): Promise<void> {
  if (textIfPresent(record) === state()) return;
  rmSync(record, { force: true });
  await work();
  replaceFile(record, state());
}
