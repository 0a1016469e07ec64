import { expect, it } from 'vitest';

import { Capture } from '../../../../sdk/ts/tools/record/capture.js';
import { Session } from '../../../../sdk/ts/tools/record/session.js';
import { RecordingWriter } from '../../../../sdk/ts/formats/recording/recording-writer.js';
import { ThreadEnded } from '../../../../sdk/ts/base/messages.js';
import { scratchDir } from '../../../support/scratch.js';
import { load } from '../diff/simulated-run.js';

const ending = { status: null, signal: 'SIGKILL' };

it.each([
  ['the end of the program', new ThreadEnded(), { isBroken: false, ending }],
  ['any other error', new Error('no room'), { isBroken: true, ending: undefined }],
])('tells what %s in a hook means for the recording', (_, error, expected) => {
  const directory = scratchDir();
  const writer = new RecordingWriter(directory, { command: ['app'], virtualGpu: false });
  new Session(writer, new Capture(writer.contents, Infinity)).attempt(() => {
    throw error;
  });
  writer.close(ending);
  expect(load(directory)).toMatchObject(expected);
});
