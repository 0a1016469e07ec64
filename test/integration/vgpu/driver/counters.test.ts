import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it, type TestContext } from 'vitest';
import { releaseDir } from '../../../../scripts/lib/releases.js';
import {
  AQLPROFILE,
  gpu,
  needsVirtualGpu,
  ownAqlprofileDir,
  release,
  type RunResult,
  scratchDir,
  skipBefore,
  WITH_OWN_AQLPROFILE,
} from '../../../support/index.js';
import { expectPass, expectStop, hsaCase } from './cases.js';

/** The shader engines of all XCCs, and the SQ's events for VALU, SALU, SMEM, FLAT, LDS, and but for RDNA, VMEM_RD and VMEM_WR. */
const { xccs, engines, events } =
  gpu.gfx === 'gfx942'
    ? { xccs: 4, engines: 8, events: [26, 60, 61, 62, 65, 58, 57] }
    : {
        xccs: 1,
        engines: 4,
        events: gpu.gfx === 'gfx1100' ? [62, 58, 59, 56, 57] : [26, 56, 57, 58, 60, 54, 53],
      };

beforeEach((context) => needsVirtualGpu(context));

/** Debian packages AMD's library only for 7.2, but it also loads on 6.4. */
function amdLibraryAs(name: string, context: TestContext): string {
  skipBefore(context, '6.4', "Debian has no build of AMD's aqlprofile for it");
  const folders = [release.libDir, join(releaseDir('7.2'), 'usr/lib/x86_64-linux-gnu')];
  const library = folders.map((folder) => join(folder, AQLPROFILE)).find(existsSync);
  if (!library) return context.skip("AMD's aqlprofile comes with the 7.2 release, which is not downloaded");
  const folder = scratchDir();
  symlinkSync(library, join(folder, name));
  return folder;
}

function amdLibrary(context: TestContext): NodeJS.ProcessEnv {
  return { LD_LIBRARY_PATH: amdLibraryAs(AQLPROFILE, context) };
}

function counterCase(name: string, env: NodeJS.ProcessEnv): Promise<RunResult> {
  return hsaCase('hsa_counters.cpp', name, { vgpu: 2, env: { ...env, SQ_EVENTS: events.join(' ') } });
}

/** Each event's samples, under a name such as "SQ 4". */
async function samples(name: string, env: NodeJS.ProcessEnv): Promise<Record<string, number[]>> {
  const result = await counterCase(name, env);
  expect(result.status, result.stderr).toBe(0);
  const byEvent: Record<string, number[]> = {};
  for (const [, event = '', value] of result.stdout.matchAll(/^(\w+ \d+) (\d+)$/gm)) {
    (byEvent[event] ??= []).push(Number(value));
  }
  return byEvent;
}

function sum(values: number[] = [NaN]): number {
  return values.reduce((total, value) => total + value, 0);
}

const libraries: [string, (context: TestContext) => NodeJS.ProcessEnv][] = [
  ['our', () => WITH_OWN_AQLPROFILE],
];
if (release.atLeast('6.4')) libraries.push(["AMD's", amdLibrary]);

describe.for(libraries)('counters through %s aqlprofile', ([, library]) => {
  it('count the instructions of a kernel written in assembly, in every engine', async (context) => {
    const counts = await samples('all-events', library(context));
    const waves = counts['SQ 4'] ?? [];
    expect(waves).toHaveLength(engines);
    expect(sum(waves)).toBe(100);
    expect(new Set(waves).size).toBeGreaterThan(1);

    const perWave = [11, 7, 2, 8, 6, 3, 5];
    for (const [n, count] of perWave.slice(0, events.length).entries()) {
      const event = events[n];
      expect(counts[`SQ ${event}`], `SQ event ${event}`).toEqual(waves.map((share) => share * count));
    }
    expect(sum(counts['GRBM 2'])).toBeGreaterThan(0);
    expect(sum(counts['GRBM 0'])).toBeGreaterThan(sum(counts['GRBM 2']));
  });

  it('count cycles, but no active ones, while no kernel runs', async (context) => {
    const counts = await samples('idle-cycles', library(context));
    expect(sum(counts['GRBM 0'])).toBeGreaterThan(0);
    expect(counts['GRBM 2']).toEqual(Array(xccs).fill(0));
  });

  it.for([
    ['count only from their start to their read', 'second-round', 7],
    ['stay 0 without a read packet', 'without-read', 0],
    ['are shared by the queues of a GPU, and not between GPUs', 'shared-by-queues', 120],
    ['see another queue once it has enabled counting', 'enable-command', 3],
  ] as const)('%s', async ([, name, waves], context) => {
    expect(sum((await samples(name, library(context)))['SQ 4'])).toBe(waves);
  });

  it.for(['nine-sq-events', 'three-grbm-events'])('refuse %s', async (name, context) => {
    const result = await counterCase(name, library(context));
    expect(result.stdout).toMatch(/^refused: \S/);
  });

  it.for([
    ['unknown-sq-event', 'event 5 of the SQ counter block is not modelled'],
    ['unknown-grbm-event', 'event 3 of the GRBM counter block is not modelled'],
    ['commands-not-executable', 'execution of non-executable memory'],
    ['commands-changed', 'was changed while in flight'],
    ['commands-freed', 'execution of unmapped memory'],
    ['output-not-mapped', 'write to unmapped memory'],
    ['output-cached', 'is cached'],
    ['output-freed', 'write to unmapped memory'],
    ['output-reused', 'was reused while in flight'],
    ['dispatch-without-barrier', 'a counted dispatch has no barrier bit'],
    ['read-without-barrier', 'reads or stops counters has no barrier bit'],
    ['stop-without-barrier', 'reads or stops counters has no barrier bit'],
    ['read-before-start', 'read while they were not started'],
    ['second-start', 'started a second time'],
  ] as const)('stop the queue on %s', async ([name, reason], context) => {
    expectStop(await counterCase(name, library(context)), reason);
  });
});

describe('the two aqlprofile libraries', () => {
  it('give the same samples', async (context) => {
    const [amds, ours] = [
      await samples('all-events', amdLibrary(context)),
      await samples('all-events', WITH_OWN_AQLPROFILE),
    ];
    const anyCycles = Array(xccs).fill(expect.any(Number));
    const cycles = { 'GRBM 0': anyCycles, 'GRBM 2': anyCycles };
    expect(ours).toEqual({ ...amds, ...cycles });
  });

  it('never answer zeros for a block that is not modelled', async (context) => {
    expect((await counterCase('unknown-block', WITH_OWN_AQLPROFILE)).stdout).toContain(
      'only the SQ and GRBM',
    );
    if (!release.atLeast('6.4')) return;
    expectStop(await counterCase('unknown-block', amdLibrary(context)), 'only the SQ and GRBM');
  });

  it('serve from the library path, whichever is there', async () => {
    const result = await counterCase('without-read', { LD_LIBRARY_PATH: ownAqlprofileDir });
    expectPass(result, 'SQ 4 0\n'.repeat(engines));
  });

  it('leave the work to an installed one, though ROCr found ours first', async (context) => {
    const env = {
      LD_PRELOAD: join(ownAqlprofileDir, AQLPROFILE),
      LD_LIBRARY_PATH: amdLibraryAs(`${AQLPROFILE}.1`, context),
    };
    const installed = await counterCase('nine-sq-events', env);
    const forced = await counterCase('nine-sq-events', { ...env, HIPX_VGPU_OWN_AQLPROFILE: '1' });
    expect(forced.stdout).toBe('refused: the virtual GPU has only 8 counters in SQ\n');
    expect(installed.stdout).toMatch(/^refused: (?!the virtual GPU)/);
    expect(sum((await samples('all-events', env))['SQ 4'])).toBe(100);
  });
});
