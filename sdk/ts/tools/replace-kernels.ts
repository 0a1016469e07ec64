// --replace-kernel NAME=FILE
import { readFileSync } from 'node:fs';

import { type CodeObject, endProcess, extractCodeObjects, onCodeObject, onFinish } from '../core.js';
import { warn } from '../base/messages.js';
import { HIPX_FAILED, HipxError } from '../base/error.js';
import { buildWithHsa } from '../setup/platform.js';

interface Request {
  readonly text: string;
  readonly name: string;
  readonly code: Buffer;
  hasMatched: boolean;
}

function requestOf(name: string, file: string): Request {
  const text = `${name}=${file}`;
  if (![...extractCodeObjects(file)].some(({ kernels }) => kernels.length > 0)) {
    throw new HipxError(`--replace-kernel ${text}: ${file} holds no GPU kernel`);
  }
  return { text, name, code: readFileSync(file), hasMatched: false };
}

function apply(request: Request, codeObject: CodeObject): void {
  const kernels = codeObject.kernelsNamed(request.name);
  for (const kernel of kernels) {
    request.hasMatched = true;
    try {
      // Overloads and instances of a template must each have their own counterpart.
      kernel.replace(request.code, kernels.length > 1 ? { name: kernel.mangledName } : {});
    } catch (error) {
      const names = kernels.map(({ name }) => `\n    ${name}`).join('');
      const hint =
        kernels.length > 1 ? `\nThe name fits ${kernels.length} kernels; give one in full:${names}` : '';
      throw new Error(`${(error as Error).message}${hint}`);
    }
  }
}

/** A refusal ends the program, whose results would otherwise be taken for the new kernel's. */
export function replaceKernels(replacements: readonly [name: string, file: string][]): void {
  buildWithHsa('--replace-kernel');
  const requests = replacements.map(([name, file]) => requestOf(name, file));
  onCodeObject((codeObject) => {
    for (const request of requests) {
      try {
        apply(request, codeObject);
      } catch (error) {
        warn(`--replace-kernel ${request.text}: ${(error as Error).message}`);
        return endProcess(HIPX_FAILED);
      }
    }
  });
  onFinish(() => {
    for (const { text, name } of requests.filter(({ hasMatched }) => !hasMatched)) {
      warn(
        `--replace-kernel ${text} matched nothing: no kernel named ${name} was loaded. \`hipx dump\` lists them.`,
      );
    }
  });
}
