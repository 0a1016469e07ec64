// Runs test/programs/hooks/app.cpp, bare and under tools.
import { expect } from 'vitest';

import { compile, hipxOnGpu, run, type RunResult, scratchFile, succeeded } from '../../support/index.js';

export const compileApp = (): Promise<string> =>
  compile('hooks/app.cpp', { link: ['hip', 'hsa'], optimize: 0 });

export const compileTool = (): Promise<string> =>
  compile('hooks/tool.cpp', { kind: 'library', link: ['hipx', 'hip'] });

export const linesOf = (text: string): string[] => text.split('\n').filter(Boolean);

const NAMES =
  'afterHook, hip, hipError_t, hipMemcpyKind, hsa, hsa_system_info_t, memory, observe, onEnter, onExit, onFinish';

/** A tool whose first line is that of `body`. `log` prints, and `attempt` prints what its argument throws. */
export function scriptTool(body: string): string {
  const helpers = `
    import { ${NAMES} } from 'hipx';
    function log(...values: unknown[]) { console.log(values.join(' ')); }
    function attempt(action: () => unknown) {
      try { action(); log('no error'); } catch (error) { log(String(error)); }
    }`;
  return scratchFile('tool.ts', `${body}\n${helpers}`);
}

/** `steps` are the program's arguments, with spaces between. */
export async function runApp(
  tools: string[],
  steps: string,
  env: NodeJS.ProcessEnv = {},
): Promise<RunResult> {
  return hipxOnGpu(['run', ...tools], [await compileApp(), ...steps.split(' ')], { env });
}

export async function runBare(steps: string): Promise<string[]> {
  return linesOf(succeeded(await run(await compileApp(), steps.split(' '), { vgpu: 1 })).stdout);
}

/** The output of a run that ended well, and about which hipx had nothing to say. */
export function quietly(result: RunResult): string[] {
  expect(succeeded(result).stderr).toBe('');
  return linesOf(result.stdout);
}

export async function underScript(body: string, steps: string): Promise<string[]> {
  return quietly(await runApp([scriptTool(body)], steps));
}
