import { expect } from 'vitest';

import type { Meaning } from '../../../../sdk/ts/api/schema.js';
import { compile, hipxOnGpu, release, scratchFile } from '../../../support/index.js';
import { exportedFunctions, schemaOf } from '../../hooks/release-at-hand.js';

const PRELUDE = `
import { deviceMemory, hip, hipError_t, onAlloc, onCopy, onEnter, onFill, onFree, onLaunch } from 'hipx';
const plain = (_, value) => typeof value === 'bigint' ? Number(value) : ArrayBuffer.isView(value) ? [...value] : value;
const note = (value) => console.error('@' + JSON.stringify(value, plain));
const attempt = (action) => { try { action(); return 'done'; } catch (error) { return error.message; } };
`;

export interface Outcome {
  /** The lines of the program's output. */
  readonly output: string[];
  /** What the tool passed to `note`. */
  readonly notes: unknown[];
  /** All else on stderr. */
  readonly messages: string;
}

export interface Options {
  readonly gpus?: number;
  readonly env?: Record<string, string>;
}

export const script = (body: string): string => scratchFile('tool.js', PRELUDE + body);

export const cppTool = (): Promise<string> =>
  compile('gpu/events/tool.cpp', { kind: 'library', link: ['hipx'], optimize: 1 });

const moduleFile = (flags: string[]): Promise<string> =>
  compile('gpu/events/module.hip', { kind: 'code-object', flags });

export async function runTools(
  tools: string | string[],
  command: string[],
  { gpus = 1, env }: Options = {},
): Promise<Outcome> {
  const { status, stdout, stderr } = await hipxOnGpu(['run', ...[tools].flat()], command, {
    env,
    vgpu: gpus,
  });
  expect(status, stderr).toBe(0);
  const lines = stderr.split('\n').filter(Boolean);
  return {
    output: stdout.split('\n').filter(Boolean),
    notes: lines.filter((line) => line.startsWith('@')).map((line): unknown => JSON.parse(line.slice(1))),
    messages: lines.filter((line) => !line.startsWith('@')).join('\n'),
  };
}

/** Runs a case of launches.hip. */
export async function launches(
  name: string,
  tools: string | string[],
  options: Options = {},
): Promise<Outcome> {
  const program = await compile('gpu/events/launches.hip', { libraries: ['pthread'] });
  const modules = [await moduleFile([]), await moduleFile(['-DOTHER_LAYOUT'])];
  return runTools(tools, [program, name, ...modules], options);
}

/** Runs a case of memory.hip. */
export async function memoryCase(
  name: string,
  tools: string | string[],
  options: Options = {},
): Promise<Outcome> {
  const program = await compile('gpu/events/memory.hip', { flags: ['-gline-tables-only'] });
  return runTools(tools, [program, name], options);
}

/** The names of the functions that have one of these meanings, and that this release's HIP exports. */
export async function functionsThat(...meanings: Meaning[]): Promise<Set<string>> {
  const exported = await exportedFunctions(release, 'hip');
  return new Set(
    schemaOf(release).functions.flatMap(({ name, symbol, meaning }) =>
      meaning && meanings.includes(meaning) && exported.has(symbol) ? name : [],
    ),
  );
}
