// Properties of the rewriter that need no GPU.
import { spawnSync } from 'node:child_process';

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { HipxError } from '../../../../sdk/ts/base/error.js';
import { debugSectionsOf, ownLine, SourceMap } from '../../../../sdk/ts/formats/code/dwarf/source-map.js';
import { Assembler } from '../../../../sdk/ts/formats/code/isa/assembler.js';
import type { Decoded } from '../../../../sdk/ts/formats/code/isa/decode.js';
import { EXEC, isaOf } from '../../../../sdk/ts/formats/code/isa/targets.js';
import { Descriptor } from '../../../../sdk/ts/formats/code/kernel/descriptor.js';
import { Executable } from '../../../../sdk/ts/formats/code/kernel/executable.js';
import { Program } from '../../../../sdk/ts/formats/code/kernel/program.js';
import { Region } from '../../../../sdk/ts/formats/code/region.js';
import { CountPlan } from '../../../../sdk/ts/formats/code/rewrite/counts.js';
import { rewrite } from '../../../../sdk/ts/formats/code/rewrite/rewrite.js';
import { findRoom } from '../../../../sdk/ts/formats/code/rewrite/room.js';
import { writeCodeObject } from '../../../../sdk/ts/formats/code/rewrite/write-elf.js';
import { headerFor } from '../../../scan/objdump.js';
import { fullPlan } from '../../../scan/rewrite.js';
import { scratchDir } from '../../../support/scratch.js';

const isa = isaOf('gfx90a');

function programIn(bytes: Uint8Array): Program {
  const code = new Executable(Region.ofBytes(bytes, 'test'), isa);
  return new Program(code, code.descriptorAt(code.kernels()[0]?.address ?? 0));
}

it('derives the counts of all blocks from those of a few, in any flow of control', () => {
  const endings = fc.constantFrom(...(['branch', 'scc0', 'execz', 'exec', 'end'] as const));
  const shapes = fc.array(fc.tuple(endings, fc.nat()), { minLength: 2, maxLength: 25 });
  let [blocks, counted] = [0, 0];
  const property = fc.property(shapes, fc.infiniteStream(fc.nat(3)), (shape, choices) => {
    const out = new Assembler(isa, 64);
    const labels = shape.map(() => out.label());
    const last = out.label();
    shape.forEach(([ending, target], index) => {
      out.place(labels[index] ?? last);
      out.moveScalar(0, 1);
      if (ending === 'end') out.control('end');
      else if (ending === 'exec') out.moveMask(EXEC, 0);
      else out.branch(ending, labels[target % (shape.length + 1)] ?? last);
    });
    out.place(last);
    out.control('end');
    const program = programIn(writeCodeObject(headerFor(isa), 'k', Buffer.alloc(64), out.finish()));
    const plan = new CountPlan(program, new Set(program.blocks.keys()));

    const truth = { waves: program.blocks.map(() => 0), lanes: program.blocks.map(() => 0) };
    const choose = (): number => choices.next().value as number;
    for (let wave = 0; wave < 8; wave++) {
      const path: [block: number, lanes: number][] = [];
      let block = program.blockAt.get(program.descriptor.start);
      for (let lanes = 1 + choose(); block && path.length < 200;) {
        path.push([block.index, lanes]);
        const { flow, writesExec, destination, target, end } = block.instructions.at(-1) as Decoded;
        if (writesExec) lanes = choose();
        const isTaken =
          flow === 'branch' ||
          (flow === 'conditional' && (destination === isa.op.execz ? lanes === 0 : choose() > 1));
        block = flow === 'end' ? undefined : program.blockAt.get(isTaken ? target : end);
      }
      // A wave that does not end is left out.
      for (const [index, lanes] of block ? [] : path) {
        truth.waves[index] = (truth.waves[index] ?? 0) + 1;
        truth.lanes[index] = (truth.lanes[index] ?? 0) + lanes;
      }
    }
    const measured = (quantity: 'waves' | 'lanes', index: number): bigint =>
      BigInt(plan.measured[quantity].has(index) ? (truth[quantity][index] ?? 0) : 999);
    const counters = BigUint64Array.from(
      [...plan.slots.keys()].flatMap((index) => [measured('waves', index), measured('lanes', index)]),
    );
    expect({ waves: plan.derive(counters, 'waves'), lanes: plan.derive(counters, 'lanes') }).toEqual(truth);
    blocks += program.blocks.length;
    counted += plan.measured.waves.size;
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
  expect(counted / blocks).toBeLessThan(0.6);
});

it('lets every branch reach its target, however far', () => {
  const WORDS = 150_000;
  const jumps = fc.array(fc.tuple(fc.noBias(fc.nat(WORDS - 1)), fc.noBias(fc.nat(WORDS - 1))), {
    minLength: 30,
    maxLength: 60,
  });
  const property = fc.property(jumps, (pairs) => {
    const out = new Assembler(isa, 64);
    const targets = new Map(pairs);
    const labels = new Map(pairs.map(([, to]) => [to, out.label()]));
    for (let at = 0; at < WORDS; at++) {
      out.allowIsland();
      const [own, target] = [labels.get(at), labels.get(targets.get(at) ?? -1)];
      if (own) out.place(own);
      out.add(at);
      if (target) out.branch('scc0', target);
    }
    const code = new Uint32Array(Uint8Array.from(out.finish()).buffer);
    const follow = (at: number): number => at + 1 + (((code[at] ?? 0) << 16) >> 16);
    for (const [from, to] of targets) {
      let at = follow(code.indexOf(from) + 1);
      for (let hops = 0; (code[at] ?? 0) >>> 16 === 0xbf82 && hops < 20; hops++) at = follow(at);
      expect(code[at]).toBe(to);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

it('adds registers only where the largest block still fits, unless scratch cannot serve', () => {
  const roomFor = (
    vgprs: number,
    maxBlockSize: number,
    hasDynamicStack = 0,
    usesM0 = false,
  ): [string, boolean] => {
    const original = new Descriptor(isa, Buffer.alloc(64), 0);
    original.setVgprs(vgprs, 0);
    original.set('hasDynamicStack', hasDynamicStack);
    const { home, descriptor } = findRoom(
      { descriptor: original, usesM0, sgprEnd: isa.sgprLimit },
      maxBlockSize,
      16,
      2,
    );
    return [home, descriptor.blocksAtOnce(maxBlockSize) > 0];
  };
  expect(roomFor(112, 1024)).toEqual(['added', true]);
  expect(roomFor(120, 1024)).toEqual(['scratch', true]);
  expect(roomFor(120, 512)).toEqual(['added', true]);
  expect(roomFor(256, 256)).toEqual(['agprs', true]);
  expect(roomFor(120, 1024, 1)).toEqual(['added', false]);
  expect(roomFor(120, 1024, 0, true)).toEqual(['added', false]);
  expect(() => roomFor(256, 512, 1)).toThrow('a stack whose size is not known');
});

const SOURCE = `#include "helper.h"
__attribute__((device, noinline)) int twice(int* x) { return 2 * *x; }
__attribute__((device)) int (*pointer)(int*) = twice;
__attribute__((global)) void kernel(int* data, int count) {
  for (int i = __builtin_amdgcn_workitem_id_x(); i < count; i += 64)
    put(data + i, pointer(data + 1));
}`;
const HELPER =
  '\n\n__attribute__((device, always_inline)) inline void put(int* to, int value) { *to = value; }';

describe.for([4, 5])('a code object with DWARF %d', (version) => {
  const cwd = scratchDir({ 'source/k.hip': SOURCE, 'include/hip/helper.h': HELPER });
  const flags = [
    '-xhip',
    '--offload-arch=gfx90a',
    '--cuda-device-only',
    '--no-gpu-bundle-output',
    '-nogpuinc',
    '-nogpulib',
    '-O2',
  ];
  const compiled = (): Buffer =>
    spawnSync('clang-19', [...flags, `-gdwarf-${version}`, '-Iinclude/hip', '-o', '-', 'source/k.hip'], {
      cwd,
    }).stdout;

  it('gives the line of an instruction, and that from which it was inlined', () => {
    const { code, instructions } = programIn(compiled());
    const sections = debugSectionsOf(code.sections);
    const store = instructions.find(
      ({ access }) => access?.space === 'global' && access.pieces[0].kind === 'store',
    );
    const lines = sections && store ? new SourceMap(sections).linesAt(store.address) : [];
    expect(lines).toEqual([
      { file: `${cwd}/include/hip/helper.h`, line: 3 },
      { file: `${cwd}/source/k.hip`, line: 6 },
    ]);
    expect(ownLine(lines)).toBe(lines[1]);
  });

  it('is either rewritten or refused with a reason, however it is damaged', () => {
    const whole = compiled();
    const { code } = programIn(whole);
    const text = whole.indexOf(
      code.sections
        .find(({ name }) => name === '.text')
        ?.content()
        .peek(0, 32) ?? '',
    );
    const place = fc.oneof(
      fc.noBias(fc.nat(whole.length - 1)),
      fc.noBias(fc.nat(700)).map((offset) => text + offset),
    );
    const outcomes = { rewritten: 0, refused: 0 };
    const property = fc.property(
      fc.array(fc.tuple(place, fc.noBias(fc.nat(255))), { minLength: 1, maxLength: 8 }),
      (changes) => {
        const bytes = Buffer.from(whole);
        for (const [at, value] of changes) bytes[at] = value;
        try {
          const program = programIn(bytes);
          const options = {
            mangledName: 'k',
            maxBlockSize: 1024,
            loadedAt: 1n << 40n,
            allocateCounters: () => 0n,
          };
          rewrite(program, fullPlan(program), options);
          const sections = debugSectionsOf(program.code.sections);
          if (sections) new SourceMap(sections).linesWithCode(0, Infinity);
          outcomes.rewritten++;
        } catch (error) {
          if (!(error instanceof HipxError)) throw error;
          outcomes.refused++;
        }
      },
    );
    fc.assert(property, { seed: version, numRuns: 300 });
    expect(Math.min(outcomes.rewritten, outcomes.refused)).toBeGreaterThan(30);
  });
});
