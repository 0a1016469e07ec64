import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';

import { packageRoot } from './installation.js';
import { clearProgress } from './progress.js';
import { writeAll } from './standard-streams.js';

const OWN_FOLDERS = ['sdk', 'cli', 'dist'].map((folder) => `${packageRoot}/${folder}/`);

export class ThreadEnded extends Error {
  constructor() {
    super("the program's thread ended, or gave up waiting, while its hook was running");
  }
}

/** Text with whatever could drive a terminal written as an escape. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

/** Says something on stderr, as hipx. */
export function warn(message: string): void {
  try {
    clearProgress();
    writeAll(2, `hipx: ${message.split('\n').map(printable).join('\n')}\n`);
  } catch {
    // With stderr closed there is nobody to tell.
  }
}

/** The places in a stack trace that are in the user's own files, innermost first, as `file:line:column`. */
export function userFrames(stack: string | undefined): string[] {
  return [
    ...(stack ?? '').matchAll(/^\s+at (?:.*? \(|async )?((?:file:\/\/)?\/.*?)(:\d+:\d+)\)?$/gm),
  ].flatMap(([, file = '', position = '']) => {
    const path = file.startsWith('file:') ? fileURLToPath(file) : file;
    if (OWN_FOLDERS.some((folder) => path.startsWith(folder)) || path.includes('/node_modules/commander/'))
      return [];
    const short = relative(process.cwd(), path);
    return [`${short.startsWith('..') ? path : short}${position}`];
  });
}

/** Anything can be thrown, even what has no `toString`. */
function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === 'string' ? error : inspect(error, { customInspect: false, depth: 1 });
}

/** "file:line: what: message", and the rest of the user's stack beneath it. */
export function describeFailure(what: string, error: unknown, fallbackPlace?: string): string {
  const [place = fallbackPlace, ...callers] = userFrames(error instanceof Error ? error.stack : undefined);
  const headline = [place, what, messageOf(error)].filter(Boolean);
  return [headline.join(': '), ...callers.map((caller) => `    called from ${caller}`)].join('\n');
}
