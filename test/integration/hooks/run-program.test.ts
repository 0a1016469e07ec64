// runProgram, from a script that Node runs by itself.
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { gpu, packageRoot, run, type RunResult, scratchDir, scratchFile } from '../../support/index.js';
import { compileApp, linesOf, quietly, scriptTool } from './tools.js';

async function runScript(body: string, env: NodeJS.ProcessEnv = {}): Promise<RunResult> {
  const script = `
    import { HipxError, LaunchError, onEnter, onLaunch, runProgram } from '${join(packageRoot, 'dist/core.js')}';
    const [app, vgpu] = [${JSON.stringify(await compileApp())}, ${gpu.physical ? 'undefined' : 1}];
    const tell = (error) => console.log(String(error));
    ${body}`;
  return run(process.execPath, [scratchFile('script.mjs', script)], { env });
}

it("runs one program, under its tools and then the script's hooks, and tells how it ended", async () => {
  const tool = scriptTool(`onEnter('hipSetDevice', () => log('tool'));`);
  const result = await runScript(`
    onEnter('hipSetDevice', () => console.log('script'));
    const command = [app, 'device', '0', 'exit', '3'];
    console.log(JSON.stringify(await runProgram({ command, tools: ['${tool}'], vgpu })));
    await runProgram({ command }).catch(tell);`);
  expect(quietly(result)).toEqual([
    'tool',
    'script',
    'device 0',
    '{"status":3,"signal":null}',
    expect.stringMatching(/^HipxError: a process can run only one program/),
  ]);
});

it('refuses bad options, and fails the script if the program cannot be started', async () => {
  const { status, stdout, stderr } = await runScript(`
    for (const bad of [{ command: app }, { command: [] }, { tools: 'a.ts' }, { vgpu: 9 }, { vgpu: true }, { env: { A: 1 } }])
      await runProgram({ command: [app], ...bad }).catch(tell);
    await runProgram({ command: ['./absent'] }).catch((error) => {
      console.log(error instanceof LaunchError, error instanceof HipxError, error.status);
      throw error;
    });`);
  expect(linesOf(stdout).map((line) => line.replace(/ must be .*/, ''))).toEqual([
    'TypeError: command',
    'TypeError: command',
    'TypeError: tools',
    'RangeError: vgpu',
    'RangeError: vgpu',
    'TypeError: env',
    'true true 127',
  ]);
  expect(status).toBe(1);
  expect(stderr).toContain('LaunchError: cannot run ./absent');
});

it('sets out to build if there is no build, which a hook that comes before asks for', async () => {
  const { stdout } = await runScript(
    `try { onLaunch(() => {}); } catch (error) { tell(error); }
    await runProgram({ command: [app] }).catch(tell);`,
    { HIPX_BUILD_DIR: scratchDir(), ROCM_PATH: scratchDir() },
  );
  expect(linesOf(stdout)).toEqual([
    expect.stringMatching(/^HipxError: .*run `hipx build`$/),
    expect.stringMatching(/^HipxError: ROCM_PATH names .* holds no ROCm/),
  ]);
});
