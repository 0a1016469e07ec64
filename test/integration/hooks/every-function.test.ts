// Generates a program that calls every wrapped function, through hooks in both languages, into a stand-in.
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { definitionOf, type FunctionSchema, sizeOf, type Type } from '../../../sdk/ts/api/schema.js';
import { compileText, hipxOnGpu, programsDir, release, scratchFile } from '../../support/index.js';
import { exportedFunctions, schemaOf } from './release-at-hand.js';
import { quietly } from './tools.js';

const ZEROES = { start: 0x2000_0000_0000, size: 2 ** 27 };

interface Leaf {
  path: string[];
  kind: 'Integer' | 'Flag' | 'Real' | 'Text' | 'Address';
  value: bigint;
}

interface Plan {
  function: FunctionSchema;
  args: Leaf[];
  result: Leaf[];
  /** An exit hook costs much to compile, so each type of result gets one. */
  hasExitHook: boolean;
}

const schema = schemaOf(release);
let serial = 0n;

/** Values differ, and reach into the top byte of their type. */
function integerLeaf(path: string[], size: number): Leaf {
  const top = 1n << BigInt(8 * size - 2);
  return { path, kind: 'Integer', value: top + ((serial * 5n) % (top - 4n)) };
}

function leavesOf(type: Type, path: string[]): Leaf[] {
  serial++;
  switch (type.kind) {
    case 'void':
      return [];
    case 'bool':
      return [{ path, kind: 'Flag', value: serial % 2n }];
    case 'float':
      return [{ path, kind: 'Real', value: serial }];
    case 'string':
      return [{ path, kind: 'Text', value: serial % 200n }];
    case 'address':
    case 'handle':
    case 'pointer':
      return [{ path, kind: 'Address', value: BigInt(ZEROES.start) + serial * 4096n }];
    case 'array':
      return [0, type.length - 1].flatMap((index) => leavesOf(type.element, [...path, String(index)]));
    case 'record': {
      // Of a union's members, named or not, the first stands for all.
      const { fields } = definitionOf(schema.records, type.name);
      const apart = fields.filter((each) => each === fields.find(({ offset }) => offset === each.offset));
      return apart.flatMap((each) => leavesOf(each.type, [...path, each.name]));
    }
    default:
      return [integerLeaf(path, sizeOf(type, schema))];
  }
}

async function makePlans(): Promise<Plan[]> {
  const exported = new Set([
    ...(await exportedFunctions(release, 'hip')),
    ...(await exportedFunctions(release, 'hsa')),
  ]);
  const callable = schema.functions.filter(({ symbol }) => exported.has(symbol));
  // HSA goes first: once HIP has started, it might call a stand-in.
  const ordered = callable.toSorted((a, b) => b.library.localeCompare(a.library));
  return ordered.map((each) => ({
    function: each,
    args: each.args.fields.flatMap(({ type, name }) => leavesOf(type, [name])),
    result: leavesOf(each.result, ['result']),
    hasExitHook:
      each === ordered.find(({ result }) => JSON.stringify(result) === JSON.stringify(each.result)),
  }));
}

function sourceOf({ function: { name, symbol, args: parameters }, args, result, hasExitHook }: Plan): string {
  const list = (owner: string, leaves: Leaf[]): string =>
    leaves
      .map(
        ({ path, kind, value }) =>
          `LEAF(${owner}, ${path.join('.').replace(/\.(\d+)/g, '[$1]')}, ${kind}, ${value})`,
      )
      .join(', ');
  const keep = result.length > 0 ? '*static_cast<Api::Result*>(result) =' : '';
  return `#undef ${name}
    void check_${symbol}() {
      using Api = hipx::api::${name};
      const hipx::Handle exitHook${hasExitHook ? ' = hipx::onExit<Api>(ChangeResult())' : ''};
      check<Api>("${symbol}", {${list('Api::Args', args)}}, {${list('Box<Api::Result>', result)}},
        [](Api::Function* function, Api::Args& args, void* result) {
          ${keep} function(${parameters.fields.map((field) => `args.${field.name}`).join(', ')});
        });
      exitHook.remove();
    }`;
}

function programOf(plans: Plan[]): string {
  return `#include "test/programs/hooks/every_function.h"
    ${plans.map(sourceOf).join('\n')}
    int main() {
      setvbuf(stdout, nullptr, _IOLBF, 0);
      if (!mapZeroes(${ZEROES.start}, ${ZEROES.size})) return 1;
      hsa_shut_down();  // The first call loads the tools, so that their hooks come first.
      puts("start");
      ${plans.map((plan) => `check_${plan.function.symbol}();`).join('\n')}
      _Exit(0);
    }`;
}

function expectedLines({ function: { symbol }, args, result, hasExitHook }: Plan): string[] {
  const line = (stage: string, leaves: Leaf[], changes: bigint): string => {
    const values = leaves.map(({ kind, value }) =>
      kind === 'Flag' ? (value + changes) % 2n : value + changes * (kind === 'Address' ? 8n : 1n),
    );
    return [stage, ...values].join(' ');
  };
  const resultChanges = hasExitHook ? 1n : 0n;
  return [
    line('ts', args, 0n),
    line(`${symbol} cpp`, args, 1n),
    line(`${symbol} received`, args, 2n),
    ...(hasExitHook ? [line(`${symbol} cpp-result`, result, 0n)] : []),
    line('ts-result', result, resultChanges),
    line(`${symbol} returned`, result, resultChanges + 1n),
  ];
}

it("hooks in both languages see every function's arguments and result, and each change arrives", async () => {
  const plans = await makePlans();
  expect(plans.length).toBeGreaterThanOrEqual(380 + 224);
  const program = await compileText('every_function.cpp', programOf(plans), {
    link: ['hipx', 'hip', 'hsa'],
    compiler: 'clang++-19',
    optimize: 0,
    flags: ['-I.', '-w', '-fno-exceptions'],
    linkFlags: ['-Wl,--no-as-needed'],
  });
  const byName = Object.fromEntries(
    plans.map(({ function: { name }, args, result }) => [name, { args, result }]),
  );
  const PLANS = scratchFile(
    'plans.json',
    JSON.stringify(byName, (key, value: unknown) => (key === 'value' ? undefined : value)),
  );

  const tool = join(programsDir, 'hooks/every-function-tool.ts');
  const lines = quietly(await hipxOnGpu(['run', tool], [program], { env: { PLANS } }));
  expect(lines.slice(lines.indexOf('start') + 1)).toEqual(plans.flatMap(expectedLines));
}, 600_000);
