// The rules of a hook, which are the same in both languages.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import { programsDir, release, type RunResult, succeeded } from '../../support/index.js';
import { compileTool, linesOf, quietly, runApp, runBare, scriptTool } from './tools.js';

/** The twins of the cases in test/programs/hooks/tool.cpp. */
const SCRIPTS = {
  change: `
    onEnter('hipMalloc', (args, call) => {
      if (args.size > 1n << 20n) call.skip(hipError_t.hipErrorOutOfMemory);
      args.size += 4096n;
    });
    onExit('hipMemGetInfo', (args) => { args.total.value = 8n << 30n; });
    onExit('hipDeviceSynchronize', (_, call) => { call.result = hipError_t.hipErrorNotReady; });
    onEnter('hsa_signal_create', (args) => { if (args.initial_value === 777n) args.initial_value++; });`,
  order: `
    for (const number of [1, 2, 3]) {
      onExit('hipSetDevice', (_, call) => log('exit' + number, Number(call.skipped)));
      onEnter('hipSetDevice', (args, call) => {
        log('enter' + number);
        if (args.deviceId === number) call.skip(hipError_t.hipErrorNotSupported);
      });
    }`,
  identity: `
    onEnter('hipSetDevice', (_, call) => {
      log('fresh', Number(call.state.id === undefined));
      call.state.id = call.id;
    });
    onExit('hipSetDevice', (_, { state, id, pid, thread }) => log('call', Number(state.id === id), id, pid, thread));`,
  inject: `
    let asked = 0;
    onEnter('hipSetDevice', (args, call) => {
      asked = args.deviceId;
      if (asked === 77) call.skip(hipError_t.hipErrorInvalidDevice);
      if (asked === 78) args.deviceId = 0;
    });
    onExit('hipSetDevice', (_, call) => {
      if (asked === 78) call.result = hipError_t.hipErrorInvalidDevice;
      if (asked === 79) call.result = hipError_t.hipSuccess;
    });`,
  meddle: `
    let clears = false;
    function disturb() {
      if (hip.hipGetDeviceCount(null) !== hipError_t.hipErrorInvalidValue) throw new Error('it did not fail');
      if ((clears = !clears)) hip.hipGetLastError();
      hip.hipModuleLoad({ value: 0n }, '/no/such/file');
    }
    onEnter(['hipSetDevice', 'hip*LastError'], disturb);
    onExit(['hipSetDevice', 'hip*LastError', 'hipDeviceSynchronize'], disturb);`,
  throwing: `
    onEnter('hipMalloc', (args, call) => {
      args.size *= 2n;
      call.skip(hipError_t.hipErrorOutOfMemory);
      throw new Error('on entry'); // throws on entry
    });
    onExit('hipMalloc', (_, call) => {
      call.result = hipError_t.hipErrorOutOfMemory;
      throw new Error('on exit'); // throws on exit
    });
    onEnter('hipMalloc', (args) => { args.size += 4096n; });`,
  names: `
    onEnter('hipMemcpy', (args, call) => log(call.symbol, args.sizeBytes));
    onEnter('hipGetDeviceProperties', (_, call) => log('named', call.name));
    onEnter(['hipMemcpy*', 'hipMem?py', 'hipMemcpy'], (_, call) => log('glob', call.name));`,
  hidden: `
    onEnter('hipSetDevice', () => log('own', hip.hipMalloc({ value: 0n }, 1n << 24n)));
    onEnter(['hip*', 'hsa_amd_memory_pool_allocate'], (_, call) => log('saw', call.name));`,
  relay: `
    const first = onEnter('hipSetDevice', () => {
      log('first');
      first.remove();
      first.remove();
      onEnter('hipSetDevice', () => log('second'));
      onEnter('hipPeekAtLastError', () => log('other'));
    });
    onEnter('hipSetDevice', () => doomed.remove());
    const doomed = onEnter('hipSetDevice', () => log('removed'));`,
};
type Case = keyof typeof SCRIPTS;

describe.each(['C++', 'TypeScript'])('hooks in %s', (language) => {
  async function runCase(name: Case, steps: string): Promise<RunResult> {
    const tool = language === 'C++' ? await compileTool() : scriptTool(SCRIPTS[name]);
    return runApp([tool], steps, { TOOL_CASE: name });
  }
  const outputOf = async (name: Case, steps: string): Promise<string[]> =>
    quietly(await runCase(name, steps));

  it('change arguments, outputs and results of HIP and HSA, and skip calls', async () => {
    expect(await outputOf('change', 'malloc 4096 malloc 2000000 info sync signal')).toEqual([
      'malloc 0 8192',
      'malloc 2 0',
      `total ${8 * 2 ** 30}`,
      'sync 600',
      'signal 0 778',
    ]);
  });

  it('enter in order and exit in reverse, and a skip turns round where it is', async () => {
    expect((await outputOf('order', 'device 0 device 2')).join(', ')).toBe(
      'enter1, enter2, enter3, exit3 0, exit2 0, exit1 0, device 0, enter1, enter2, exit2 1, exit1 1, device 801',
    );
  });

  it('know their call, process and thread, and have fresh state for each call, after exec too', async () => {
    const lines = await outputOf('identity', 'device 0 exec device 0 device 0 ids');
    const calls = lines.filter((line) => line.startsWith('call')).map((line) => line.split(' ').slice(1));
    const place = lines.at(-1)?.split(' ').slice(1) ?? [];
    expect(lines.filter((line) => line.startsWith('fresh'))).toEqual(Array(3).fill('fresh 1'));
    expect(calls.map(([kept, , ...where]) => [kept, ...where])).toEqual(Array(3).fill(['1', ...place]));
    expect(calls[1]?.[1]).not.toBe(calls[2]?.[1]);
  });

  it('inject errors that last as long as real ones do, and hide errors without a trace', async () => {
    const steps = (skipped: number, changed: number, hidden: number): string =>
      [skipped, changed]
        .map((bad) => `device ${bad} peek peek get get device ${bad} sync peek get get`)
        .concat(`device ${hidden} peek get`, `malloc -1 device ${hidden} peek get get`)
        .join(' ');
    const bare = await runBare(steps(99, 99, 0));
    expect(bare.slice(0, 5)).toEqual(['device 101', 'peek 101', 'peek 101', 'get 101', 'get 0']);
    expect(bare[7]).toBe(release.atLeast('7.0') ? 'peek 101' : 'peek 0');
    expect(await outputOf('inject', steps(77, 78, 79))).toEqual(bare);
  });

  it('leave the last error and errno as they were, whatever they call', async () => {
    const steps = 'peek device 0 peek device 99 peek peek sync peek get get device 99 get errno';
    expect(await outputOf('meddle', steps)).toEqual(await runBare(steps));
  });

  it('that throw are reported once with their line, and change nothing', async () => {
    const { stdout, stderr } = succeeded(await runCase('throwing', 'malloc 4096 malloc 8192'));
    expect(linesOf(stdout)).toEqual(['malloc 0 8192', 'malloc 0 12288']);
    const source =
      language === 'C++' ? readFileSync(join(programsDir, 'hooks/tool.cpp'), 'utf8') : SCRIPTS.throwing;
    const reports = ['on entry', 'on exit'].map((when): unknown => {
      const line = source.split('\n').findIndex((text) => text.endsWith(`// throws ${when}`)) + 1;
      return expect.stringMatching(`^hipx: \\S*tool\\.(cpp|ts):${line}:.* threw: ${when}$`);
    });
    expect(linesOf(stderr)).toEqual(reports);
  });

  it('go by the name in the source, see twins of the same layout, and fire once for a glob', async () => {
    const lines = await outputOf('names', 'copy properties old-properties');
    expect(lines.filter((line) => !line.startsWith('properties'))).toEqual([
      'hipMemcpy 16',
      'glob hipMemcpy',
      'hipMemcpy_spt 16',
      'glob hipMemcpy',
      'copied 1 2 3 4',
      // From HIP 6 the plain symbol fills an older struct.
      ...Array<string>(release.atLeast('6.0') ? 1 : 2).fill('named hipGetDeviceProperties'),
    ]);
  });

  it("see the HSA calls that HIP makes, but neither HIP's calls to itself nor a hook's calls", async () => {
    const lines = await outputOf('hidden', 'sync get device 0 malloc 16777216 copy');
    const started = lines.slice(lines.indexOf('get 0') + 1);
    expect(started.slice(0, 5)).toEqual([
      'own 0',
      'saw hipSetDevice',
      'device 0',
      'saw hipMalloc',
      'saw hsa_amd_memory_pool_allocate',
    ]);
    expect(started.filter((line) => line.startsWith('saw hip')).map((line) => line.slice(4))).toEqual(
      'hipSetDevice hipMalloc hipMemPtrGetInfo hipMalloc hipMemcpy hipMemcpy'.split(' '),
    );
  });

  it('add and remove hooks, themselves too', async () => {
    expect((await outputOf('relay', 'peek device 0 device 0 peek')).join(', ')).toBe(
      'peek 0, first, device 0, second, device 0, other, peek 0',
    );
  });
});

describe('tools in both languages', () => {
  const digit = (number: number): string =>
    scriptTool(`
      onEnter('hipSetDevice', (args, call) => {
        log('enter', (args.deviceId = args.deviceId * 10 + ${number}));
        if (args.deviceId === 7123) call.skip(hipError_t.hipSuccess);
      });
      onExit('hipSetDevice', (_, call) => log('exit ${number}', Number(call.skipped)));`);

  it("run in the order of the command line, each with the others' changes", async () => {
    const tools = [digit(1), await compileTool(), digit(3), digit(4)];
    expect(quietly(await runApp(tools, 'device 0 device 7', { TOOL_CASE: 'digit' })).join(', ')).toBe(
      'enter 1, enter 12, enter 123, enter 1234, exit 4 0, exit 3 0, exit 2 0, exit 1 0, device 101, ' +
        'enter 71, enter 712, enter 7123, exit 2 1, exit 1 1, device 0',
    );
  });
});
