import { beforeEach, describe, expect, it } from 'vitest';
import { needsVirtualGpu, type RunResult } from '../../../support/index.js';
import { expectPass, expectStop, hsaCase } from './cases.js';

beforeEach((context) => needsVirtualGpu(context));

function queueCase(name: string): Promise<RunResult> {
  return hsaCase('hsa_queues.cpp', name, { vgpu: 2 });
}

describe('the virtual GPU under plain HSA', () => {
  it.for([
    ['holds a packet with the barrier bit until earlier kernels end', 'barrier-bit-waits'],
    ['overlaps kernels without the barrier bit', 'kernels-overlap'],
    ['lets a barrier without the bit complete before an earlier kernel', 'barrier-overtakes'],
    ['waits for all or any of the signals of a barrier', 'barrier-dependencies'],
    ['cancels the kernel of a destroyed queue', 'destroy-under-kernel'],
    ['gives each GPU a clock with its own rate and origin', 'clocks-differ'],
    ['writes timestamps only with profiling on', 'timestamps'],
    ['makes an SDMA copy wait for its signal, and times it', 'copy-engine'],
    ['copies a box between pitched buffers', 'copy-box'],
    ['runs SDMA fills and fences', 'fill-and-fence'],
    ['starts again after hsa_shut_down', 'restart'],
    ["serves a child of fork, but not through its parent's descriptor", 'fork-without-exec'],
    ["leaves the process's signals to the program's threads", 'signals-stay-with-program'],
  ] as const)('%s', async ([, name]) => {
    expectPass(await queueCase(name));
  });

  it.for([
    ['write-read-only', 'write to read-only'],
    ['write-across-end', 'write to unmapped'],
    ['copy-across-end', 'write to unmapped'],
    ['execute-data', 'execution of non-executable'],
  ] as const)('faults on %s, at the first forbidden byte', async ([name, access]) => {
    const result = await queueCase(name);
    const address = result.stdout.split('\n')[0];
    expectStop(result, new RegExp(`${access} memory at ${address}($| by thread)`));
    expect(result.stderr).toMatch(new RegExp(`Memory access fault by GPU node-1 .* on address ${address}`));
  });

  it('stops a queue at a packet that it does not know', async () => {
    const result = await queueCase('unknown-packet');
    expectStop(result, 'unknown packet type 9');
    expect(result.stdout).toContain('queue error 0x1009');
  });

  it('stops at an SDMA command that it does not know', async () => {
    expectStop(await queueCase('unknown-sdma-command'), 'unknown SDMA command 0x7f');
  });

  it.for([
    ['keeps a trap handler for one GPU, set through a second open of /dev/kfd', 'trap-handler-per-gpu'],
    ["knows ROCr's trap handler when it is set again, after a restart too", 'trap-handler-restored'],
  ] as const)('%s', async ([, name]) => {
    const result = await queueCase(name);
    expectStop(result, 'trap 7');
    expect(result.stdout).toContain('the handler wrote 42\n');
    expect(result.stdout).toContain('queue error 0x1016');
  });
});
