import { expect, it } from 'vitest';

import { compile } from '../../../support/index.js';
import { cppTool, type Options, type Outcome, runTools, script } from './harness.js';

async function graphCase(name: string, tool: string, options?: Options): Promise<Outcome> {
  return runTools(tool, [await compile('tools/record/graphs.hip'), name], options);
}

const twice = <T>(items: T[]): T[] => [...items, ...items];

it("shows a graph's copies and fills at each launch, to the hooks that ask", async () => {
  const tool = script(`
    onCopy((copy) => { if (!copy.captured) note('a hook that did not ask'); });
    onFill({ graphs: true }, (fill) => { if (fill.inGraph) note([fill.graphPosition, fill.size, attempt(() => fill.skip())]); });
    onLaunch((launch) => { if (launch.inGraph) note([launch.graphPosition, launch.kernel.plainName]); });
    onCopy({ graphs: true }, (copy) => {
      if (copy.inGraph) copy.after(() => note([copy.graphPosition, copy.function, copy.direction, copy.dst.read(Int32Array)]));
    });`);
  const { notes, messages } = await graphCase('captured', tool);
  expect(notes).toEqual(
    twice([
      [0, 32, expect.stringContaining('cannot be changed')],
      [2, 'add'],
      [1, 'hipGraphLaunch', 'hostToDevice', [11, 12]],
      [3, 'hipGraphLaunch', 'deviceToHost', [12, 10]],
    ]),
  );
  expect(messages).toBe('');
});

it('does so in C++', async () => {
  const { output } = await graphCase('captured', await cppTool(), { env: { TOOL: 'graph' } });
  expect(output.filter((line) => /^(fill|copy)/.test(line))).toEqual(
    twice(['fill 0 of 32', 'copy 1 has 11', 'copy 3 has 12']),
  );
});

it('says which copies a host function comes after', async () => {
  const tool = script(`onCopy({ graphs: true }, (copy) => note(copy.precedesHostFunction));`);
  expect((await graphCase('host-function', tool)).notes).toEqual([true, false]);
});
