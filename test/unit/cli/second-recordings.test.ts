// The commands, on a recording of test/programs/tools/record/solver.hip in version 2 of the format, from ROCm 5.2.
// Every later version must read it: never make it anew.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import type { Launch } from '../../../sdk/ts/formats/recording/model.js';
import { storedForm } from '../../../sdk/ts/formats/recording/open-recording.js';
import { writeRepro } from '../../../sdk/ts/tools/replay/repro.js';
import { keptRecording } from '../../support/files.js';
import { scratchDir } from '../../support/scratch.js';
import { hipx } from '../without-rocm.js';

const touched = keptRecording('touched');

it('lists it, and compares it with those of version 1', async () => {
  expect((await hipx('show', touched)).stdout).toContain(
    '512 read, 512 written, 128 float values changed (first: idx 0: 3 -> 4)',
  );
  expect(await hipx('diff', keptRecording('good'), touched)).toMatchObject({ status: 0 });
  const { status, stdout } = await hipx('diff', touched, keptRecording('other-input'));
  expect(stdout).toMatch(/^First divergence: Copy #1 .*idx 5: 8 vs 0.25/);
  expect(status).toBe(1);
});

it('writes a launch of it as a program, without ROCm', async () => {
  const folder = join(scratchDir(), 'repro');
  expect((await hipx('repro', touched, '--launch', '3', '-o', folder)).status).toBe(0);
  expect(readFileSync(join(folder, 'repro.cpp'), 'utf8')).toContain('int32_t arg1 = 3;');
  const none = await hipx('repro', touched, '--launch', '7', '-o', join(folder, 'other'));
  expect(none).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('has only 7 launches') as unknown,
  });
});

it("keeps a recording's text from becoming code in that program", () => {
  const recording = storedForm(touched);
  const launch = recording.operations.find((each) => each.kind === 'launch') as Launch;
  const text = 'x"); */ ??/\\\nsystem("reboot");\r#error \\';
  Object.assign(launch, { name: text });
  for (const argument of launch.args) Object.assign(argument, { type: text, element: text });
  const folder = join(scratchDir(), 'repro');
  writeRepro(recording, 0, folder, false);
  const lines = readFileSync(join(folder, 'repro.cpp'), 'utf8').split(/[\n\r]/);
  const marked = lines.filter((line) => /system|#error/.test(line));
  expect(marked).toHaveLength(3);
  for (const line of marked) expect(line).toMatch(/^[^"]*\/\/ [^\\?]*$/);
});
