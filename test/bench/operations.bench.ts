// What onLaunch costs a kernel that it does not select, and how looking up a pointer grows with the allocations.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import {
  benchProgram,
  CALLGRIND,
  compile,
  hipxOnGpu,
  instructionsPerIteration,
  type Row,
  scratchDir,
  scratchFile,
  succeeded,
} from './harness/index.js';

const LAUNCHES = 1000;

/** For each launch after the first. */
async function launchCost(
  program: string,
  hook: string,
): Promise<{ instructions: number; messages: number }> {
  const profile = join(scratchDir(), 'callgrind');
  const options = [...CALLGRIND, '--toggle-collect=launchLoop', '--compress-strings=no'];
  const command = [
    'valgrind',
    ...options,
    `--callgrind-out-file=${profile}`,
    program,
    'launch',
    `${LAUNCHES}`,
  ];
  const tool = scratchFile('tool.ts', `import { onLaunch } from 'hipx'; ${hook}`);
  succeeded(await hipxOnGpu(['run', tool], command, { timeout: 600_000 }));
  const text = readFileSync(profile, 'utf8');
  const handOvers = [...text.matchAll(/^cfn=hipx::bridge::forwardEvent.*\ncalls=(\d+)/gm)];
  return {
    instructions: Number(/^totals: (\d+)/m.exec(text)?.[1]) / LAUNCHES,
    messages: handOvers.reduce((total, [, calls]) => total + Number(calls), 0) / LAUNCHES,
  };
}

export default async function operations(): Promise<Row[]> {
  const program = await compile(benchProgram('operations.hip'), { link: ['hipx', 'hip'] });
  const unhooked = await launchCost(program, '');
  const rejected = await launchCost(program, 'onLaunch(/gemm/, () => {});');
  const selected = await launchCost(program, 'onLaunch(/idle/, () => {});');
  if (selected.messages < 1) throw new Error('the hook that matches was not called');
  const lookUp = (live: number): Promise<number> =>
    instructionsPerIteration((count) => [program, `${live}`, `${count}`], { inside: 'lookUpLoop', vgpu: 1 });
  return [
    {
      figure: 'A launch that no filter matches, sent to Node',
      unit: 'messages',
      ours: rejected.messages,
      peer: { name: 'one that matches', value: selected.messages },
      aim: { ratioAtMost: 0 },
    },
    {
      figure: 'The same launch, in all',
      unit: 'instructions',
      ours: rejected.instructions,
      peer: { name: 'with no hook', value: unhooked.instructions },
    },
    {
      figure: 'Finding a pointer among a million allocations',
      unit: 'instructions',
      ours: await lookUp(1_000_000),
      peer: { name: 'among a thousand', value: await lookUp(1000) },
      aim: { ratioAtMost: 2 },
    },
  ];
}
