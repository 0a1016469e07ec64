import { expect, it } from 'vitest';

import * as core from '../../sdk/ts/core.js';

// Users' tools import these, so the list may grow and never shrink.
const PUBLIC = `
  HipxError LaunchError afterHook channel compileProbe counters currentProcess declareBuffer declareKernel declaredBuffers
  deviceMemory endProcess extractCodeObjects functionsOf gaps hip hsa
  kernelAt markAccesses memory observe onActivity onAlloc onCodeObject onCopy onDeviceReady onEnter onExit onFill onFinish onFree
  onInstrument onLaunch onShutdown openTrace reportGap runProgram streamIdOf withoutOtherHooks
  withoutTimeLimit`;

it('exports exactly its public names', () => {
  expect(Object.keys(core).sort()).toEqual(PUBLIC.trim().split(/\s+/));
});
