import { expect, it } from 'vitest';

import { type Contents, openRecording } from '../../../../sdk/ts/tools.js';
import { recordBoth } from '../../tools/diff/simulated-run.js';

function memoryAfterLaunch([path]: readonly [string, string]): Contents | undefined {
  const launch = openRecording(path).operations.find((each) => each.kind === 'launch');
  return launch?.args[0]?.pointees[0]?.after;
}

it('says why memory was left out, and does not read it as empty', () => {
  const memory = memoryAfterLaunch(
    recordBoth((run) => run.launch('scale', [run.alloc(4)], undefined, { leftOut: 'not chosen' })),
  );
  expect(memory?.leftOut).toBe('not chosen');
  expect(() => memory?.read()).toThrow('this memory was not recorded: not chosen');
});

it('does not read hashes as zeros', () => {
  const memory = memoryAfterLaunch(recordBoth((run) => run.launch('scale', [run.alloc(4)]), { budget: 0 }));
  expect(() => memory?.read()).toThrow('only hashes');
});
