import { deflateSync, inflateSync } from 'node:zlib';

import fc from 'fast-check';
import { expect, it } from 'vitest';

import * as chrome from '../../../../sdk/ts/tools/export/chrome.js';
import * as csv from '../../../../sdk/ts/tools/export/csv.js';
import { DEFAULT_CONVENTIONS } from '../../../../sdk/ts/tools/export/exporter.js';
import { cellText } from '../../../../sdk/ts/tools/export/csv-table.js';
import { OutputFiles } from '../../../../sdk/ts/tools/export/output-files.js';
import * as parquet from '../../../../sdk/ts/tools/export/parquet.js';
import * as perfetto from '../../../../sdk/ts/tools/export/perfetto.js';
import { eventText } from '../../../../sdk/ts/tools/export/lines.js';
import { statsText } from '../../../../sdk/ts/tools/stats/report.js';
import { ACTIVITY_FLAG } from '../../../../sdk/ts/api/abi-enums.js';
import { openTrace, type Pointer } from '../../../../sdk/ts/core.js';
import { openFiles, RecordKind } from '../../../../sdk/ts/formats/container/index.js';
import { RECORD_HEADER } from '../../../../sdk/ts/formats/container/layout.js';
import { HEAD } from '../../../../sdk/ts/formats/trace/record-layout.js';
import { Summary } from '../../../../sdk/ts/tools/stats/summary.js';
import { SavedTrace } from '../../../../sdk/ts/formats/trace/trace.js';
import { quotedBytes } from '../../../../sdk/ts/formats/trace/value-text.js';
import { HipxError } from '../../../../sdk/ts/base/error.js';
import { scratchDir } from '../../../support/scratch.js';
import { fixtureBytes, fixtureFolder, fixtureRecords, writeRecords } from './fixture.js';

const SEED = 6;

function linesOf(folder: string): string[] {
  return [...openTrace(folder)].flatMap((event) => ('nested' in event ? [] : eventText(event, true)));
}

/** Reads it in every way that hipx has, and gives what would be printed. */
function readFully(folder: string): string {
  const trace = new SavedTrace(openFiles(folder));
  const summary = new Summary();
  for (const source of trace.sources) summary.add(source);
  for (const exporter of [chrome, perfetto, csv, parquet])
    exporter.write({
      trace,
      reading: {},
      conventions: DEFAULT_CONVENTIONS,
      files: new OutputFiles(false),
      path: `${scratchDir()}/out`,
    });
  return `${linesOf(folder).join('\n')}\n${statsText(trace, summary, 80)}`;
}

function withSchema(change: (text: string) => string): string {
  return writeRecords(
    fixtureRecords.map((record) =>
      record.kind === RecordKind.Schema
        ? { ...record, payload: deflateSync(change(inflateSync(record.payload).toString()), { level: 1 }) }
        : record,
    ),
  );
}

it('reads a trace of version 1', () => {
  const trace = openTrace(fixtureFolder());
  expect(trace).toMatchObject({ complete: true, virtualGpu: true, processes: [{ host: 'node7', rank: 2 }] });
  const malloc = [...trace.calls()].find(({ name }) => name === 'hipMalloc');
  const allocation = [...trace].find(({ kind }) => kind === 'alloc');
  expect(malloc?.args.size).toBe(4n);
  expect(allocation).toMatchObject({
    callId: malloc?.callId,
    size: 4n,
    memoryKind: 'device',
    address: (malloc?.args.ptr as Pointer<bigint>).value,
  });
  expect(linesOf(fixtureFolder())).toMatchSnapshot();
});

it("knows neither the size nor the direction of a copy that a graph's kernel made", () => {
  const records = fixtureRecords.map((record) => ({ ...record, payload: Buffer.from(record.payload) }));
  for (const { payload } of records.filter(({ kind }) => kind === RecordKind.Activity))
    payload.writeUInt16LE(ACTIVITY_FLAG.sizeUnknown, HEAD.flags - RECORD_HEADER.bytes);
  const copy = [...openTrace(writeRecords(records)).activity()].find(({ kind }) => kind === 'copy');
  expect(copy).toMatchObject({ kind: 'copy', bytes: undefined, direction: undefined });
});

it('skips kinds of record that it does not know', () => {
  const later = { kind: 99, detail: 1, payload: Buffer.alloc(100, 1) };
  const folder = writeRecords(fixtureRecords.flatMap((record) => [later, record]));
  expect(linesOf(folder).sort()).toEqual(linesOf(fixtureFolder()).sort());
  expect(openTrace(folder).complete).toBe(true);
});

it('gives only whole events of a file that is cut or changed, or a clear error', () => {
  const whole = new Set(linesOf(fixtureFolder()).map((line) => line.replace(/^kernel .*? grid/, '')));
  const used = [...fixtureBytes.keys()].filter((at) => fixtureBytes[at] !== 0);
  const place = fc.nat(used.length - 1).map((index) => used[index] ?? 0);
  fc.assert(
    fc.property(fc.oneof(place, fc.nat(2000)), fc.nat(255), fc.boolean(), (at, byte, isCut) => {
      const bytes = Buffer.from(fixtureBytes.subarray(0, isCut ? at : undefined));
      if (!isCut) bytes[at] = byte;
      try {
        const trace = openTrace(scratchDir({ 'a.hipx': bytes }));
        const lines = [...trace].flatMap((event) => ('nested' in event ? [] : eventText(event, true)));
        expect(
          lines.filter(
            (line) => !line.includes('(name lost)') && !whole.has(line.replace(/^kernel .*? grid/, '')),
          ),
        ).toEqual([]);
        if (lines.length < whole.size) expect(trace.complete).toBe(false);
      } catch (error) {
        if (!(error instanceof HipxError)) throw error;
      }
    }),
    { seed: SEED, numRuns: 150 },
  );
});

it('survives records that are nonsense under right checksums', () => {
  const change = fc.record({
    record: fc.nat(),
    at: fc.nat(),
    word: fc.oneof(
      fc.nat(300),
      fc.nat(0x7fffffff).map((n) => 0xffffffff - n),
    ),
    cut: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(change, { minLength: 8, maxLength: 40 }), (changes) => {
      const records = fixtureRecords.map((record) => ({ ...record, payload: Buffer.from(record.payload) }));
      const events = records.filter(({ kind }) => kind > RecordKind.Schema);
      for (const { record, at, word, cut } of changes) {
        const target = events[record % events.length];
        if (!target || target.payload.length < 4) continue;
        const place = 4 * (at % Math.floor(target.payload.length / 4));
        if (cut && at % 4 === 0) target.payload = target.payload.subarray(0, place);
        else if (cut && at % 4 === 1) target.detail = word % 700;
        else target.payload.writeUInt32LE(word, place);
      }
      expect(readFully(writeRecords(records))).not.toMatch(/(?!\n)\p{Cc}/u);
    }),
    { seed: SEED, numRuns: 40 },
  );
});

it.for([
  ['is no JSON', (): string => '{', /schema is damaged/],
  [
    'has a struct within itself',
    (text: string): string =>
      text.replace(/("dim3":\{[^[]*\[\{"name":"x","type":)\{[^}]*\}/, '$1{"kind":"record","name":"dim3"}'),
    /^hipLaunchKernel\(\?\)/m,
  ],
  [
    'has a huge array',
    (text: string): string =>
      text.replace(
        /("dim3":\{[^[]*\[\{"name":"x","type":)\{[^}]*\}/,
        '$1{"kind":"array","length":1000000,"element":{"kind":"void"}}',
      ),
    /^hipLaunchKernel\(\?\)/m,
  ],
  [
    'has a name that drives a terminal',
    (text: string): string => text.replace('"hipSuccess"', '"\\u001b[2J"'),
    /^hipMalloc\(\?\)/m,
  ],
] as const)('makes what it can of a schema that %s', ([, change, expected]) => {
  const folder = withSchema(change);
  expect([readFully(folder), ...openTrace(folder).problems].join('\n')).toMatch(expected);
  expect([...openTrace(folder).activity()]).toHaveLength(4);
});

it('puts hosts with different clocks on one timeline', () => {
  const folder = writeRecords(fixtureRecords);
  const booted = BigInt(String(openTrace(folder).processes[0]?.description.booted)) + 5_000_000_000n;
  const payload = Buffer.from(JSON.stringify({ host: 'other', rank: 3, booted: String(booted) }));
  writeRecords([...fixtureRecords, { kind: RecordKind.Description, detail: 0, payload }], folder, 2);
  const [first, second] = [...openTrace(folder).calls()].filter(({ name }) => name === 'hipMalloc');
  expect((second?.time ?? 0) - (first?.time ?? 0)).toBe(5e9);
});

it('turns any bytes into one quoted line, and any text into one CSV cell that is no formula', () => {
  fc.assert(
    fc.property(fc.uint8Array(), fc.string({ unit: 'binary-ascii' }), (bytes, text) => {
      expect(quotedBytes(bytes)).toMatch(/^"([^"\\\p{Cc}]|\\.)*"$/u);
      expect(cellText(text)).toMatch(/^"(?!\s*[=+\-@])([^"\p{Cc}]|\n|"")*"$/u);
    }),
    { seed: SEED, numRuns: 500 },
  );
});
