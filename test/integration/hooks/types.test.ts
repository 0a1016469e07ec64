// The types that are generated for the release under test.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, expect, it } from 'vitest';

import { release } from '../../support/index.js';
import { typeErrors } from '../../support/type-check.js';

const IMPORTS = `import { hip, hipError_t, type hipEvent_t, hipMemcpyKind, hsa, memory, observe, onEnter, onExit, openTrace } from 'hipx';`;

const ACCEPTED = [
  `onEnter('hipMalloc', (args, call) => { args.size += 4096n; call.skip(hipError_t.hipErrorOutOfMemory); });`,
  `onExit('hipMemGetInfo', (args, call) => { args.total.value = 1n; call.result = hipError_t.hipSuccess; });`,
  `onEnter('hipLaunchKernel', (args) => { args.numBlocks = { ...args.numBlocks, x: 1 }; args.stream = 0n; });`,
  `onEnter(['hipMalloc', 'hipHostMalloc'], (args) => console.log(args.size));`,
  `onEnter('hipMemcpy*', (_, call) => console.log(call.name, call.state.anything));`,
  `onExit('hipGetDeviceProperties', () => {}).remove();`,
  `onEnter('hipModuleLoad', (args) => { args.fname = 'other'; args.module = null; });`,
  `onEnter('__hipUnregisterFatBinary', (_, call) => call.skip());`,
  `observe('hsa_*', (_, call) => console.log(call.result), { lossy: true }).dropped;`,
  `hip.hipMalloc({ value: 0n }, 1n); hip.hipMemcpy(0n, new Uint8Array(1), 1n, hipMemcpyKind.hipMemcpyDefault);`,
  `hsa.hsa_init(); memory.pointer('float32', 8n).value *= 2;`,
  `import type { ElementType } from 'hipx'; (type: ElementType) => memory.pointer(type, 8n).value;`,
  `import type { Domain, Meaning, ScalarValue, TypedArrayKind } from 'hipx/core';`,
];

const REFUSED: [string, RegExp][] = [
  [`onEnter('hipMalloc', (args) => { args.sise = 1n; });`, /'sise' does not exist/],
  [`onEnter('hipMalloc', (args) => { args.size = 1; });`, /'number' is not assignable to type 'bigint'/],
  [`onEnter('hipMalloc', async () => {});`, /Promise<void>/],
  [`onExit('hipMalloc', () => Promise.resolve(1));`, /Promise<number>/],
  [`observe('hipMalloc', async () => {});`, /Promise<void>/],
  [`onEnter('hipMaloc', () => {});`, /"hipMaloc"' is not assignable/],
  [`onEnter('hipMalloc', (_, call) => call.skip(hipMemcpyKind.hipMemcpyDefault));`, /type 'hipError_t'/],
  [`onEnter('hipMalloc', (_, call) => call.result);`, /'result' does not exist/],
  [`onExit('hipMalloc', (_, call) => call.skip(0));`, /'skip' does not exist/],
  [`onEnter('hipStreamQuery', (args) => { args.stream = 1n as hipEvent_t; });`, /type 'hipStream_t'/],
  [`onEnter('hipMemcpy3D', (args) => { args.p.value.extent.width = 1n; });`, /read-only/],
  [`onEnter(['hipMalloc', 'hipFree'], (args) => args.size);`, /'size' does not exist/],
  [`observe('hipLaunchKernel', (args) => { args.numBlocks.x = 1; });`, /read-only/],
  [`observe('hipMalloc', (args) => { args.ptr.value = 1n; });`, /read-only/],
  [`hip.hipSetDevice('0');`, /'string' is not assignable/],
  [`import type { hipx_activity } from 'hipx';`, /no exported member/],
  [`import type { NativeFunctions } from 'hipx';`, /no exported member/],
  [`for (const call of openTrace('').calls()) call.eachArgumentText;`, /'eachArgumentText' does not exist/],
  [`openTrace('').processes[0]?.rnak;`, /'rnak' does not exist/],
];

const errors = new Map<string, string[]>();

beforeAll(() => {
  const sources = [...ACCEPTED, ...REFUSED.map(([source]) => source)];
  typeErrors(sources.map((source) => IMPORTS + source)).forEach((found, index) =>
    errors.set(sources[index] ?? '', found),
  );
});

it.each(ACCEPTED)('accepts %s', (source) => {
  expect(errors.get(source)).toEqual([]);
});

it.each(REFUSED)('refuses %s', (source, message) => {
  expect(errors.get(source)).toEqual([expect.stringMatching(message)]);
});

it("carries the headers' descriptions, as hover text", () => {
  const generated = (name: string): string => readFileSync(join(release.build.generatedDir, name), 'utf8');
  expect(generated('ts/internal.d.ts')).toMatch(
    /Allocate memory on the default accelerator[^/]*\*\/\s+hipExtMallocWithFlags: /,
  );
  expect(generated('ts/api.d.ts')).toMatch(/\/\*\* Data size in bytes \*\/\s+sizeBytes: bigint/);
});
