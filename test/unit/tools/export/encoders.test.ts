// The exports write numbers and Parquet's pages themselves, for speed. These hold them against other people's readers.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { PbfReader } from 'pbf';
import { expect, it } from 'vitest';

import { RecordKind } from '../../../../sdk/ts/formats/container/index.js';
import { Tally } from '../../../../sdk/ts/formats/trace/tallies.js';
import { openTrace } from '../../../../sdk/ts/formats/trace/trace.js';
import { exportTrace } from '../../../../sdk/ts/tools.js';
import { putDecimalFrom, putVarint, varintSize } from '../../../../sdk/ts/tools/export/byte-output.js';
import { scratchDir } from '../../../support/scratch.js';
import { query } from '../../../support/trace-readers.js';
import { fixtureRecords, writeRecords } from '../../formats/trace/fixture.js';

const SEED = 19;

function written(put: (view: DataView) => number): Buffer {
  const view = new DataView(new ArrayBuffer(32));
  return Buffer.from(view.buffer, 0, put(view));
}

const ofBits = (most: number): fc.Arbitrary<bigint> =>
  fc.integer({ min: 1, max: most }).chain((bits) => fc.bigInt(0n, 2n ** BigInt(bits) - 1n));

it('writes any 64-bit number in decimal', () => {
  const property = fc.property(ofBits(64), (value) => {
    const view = new DataView(BigUint64Array.of(value).buffer);
    expect(written((into) => putDecimalFrom(into, 0, view, 0)).toString()).toBe(String(value));
  });
  fc.assert(property, { seed: SEED, numRuns: 1000, examples: [[10n ** 8n], [10n ** 16n], [2n ** 52n - 1n]] });
});

it('writes varints as protobuf reads them', () => {
  const property = fc.property(ofBits(53).map(Number), (value) => {
    const bytes = written((into) => putVarint(into, 0, value));
    expect([new PbfReader(bytes).readVarint(), bytes.length]).toEqual([value, varintSize(value)]);
  });
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});

it('sums tallies up as if their times had been added one by one', () => {
  const groups = fc.array(fc.array(fc.nat(1e9), { minLength: 1 }), { minLength: 1 });
  const property = fc.property(groups, (all) => {
    const [whole, absorbed] = [new Tally(''), new Tally('')];
    for (const times of all) {
      const part = new Tally('');
      for (const time of times) for (const tally of [whole, part]) tally.add(time);
      absorbed.absorb(part);
    }
    expect(absorbed).toMatchObject({
      count: whole.count,
      total: whole.total,
      min: whole.min,
      max: whole.max,
    });
    expect(absorbed.deviation()).toBeCloseTo(whole.deviation(), 1);
  });
  fc.assert(property, { seed: SEED });
});

// A record's payload starts at byte 8 of it.
const [ID, START, END, ARGUMENTS] = [8, 16, 24, 32];

it('writes Parquet that DuckDB reads back, over several groups of rows', async () => {
  const calls = fixtureRecords.filter(({ kind }) => kind === RecordKind.Call);
  const noise = fc.sample(ofBits(62), { seed: SEED, numRuns: 997 });
  const varied = Array.from({ length: 70_000 }, (_, index) => {
    const { payload: original, ...rest } = calls[
      Math.floor(index / 3) % calls.length
    ] as (typeof calls)[number];
    const payload = Buffer.from(original);
    const jump = index % 500 < 100 ? (noise[index % noise.length] as bigint) : 0n;
    payload.writeBigUInt64LE(BigInt(index) + jump, ID);
    payload.writeBigUInt64LE(payload.readBigUInt64LE(START) + BigInt(index * 1000), START);
    payload.writeBigUInt64LE(payload.readBigUInt64LE(START) + BigInt(index % 7001), END);
    if (index % 2 === 0 && payload.length > ARGUMENTS + 8) payload[ARGUMENTS] = index % 251;
    return { ...rest, payload };
  });
  const folder = writeRecords([...fixtureRecords, ...varied]);
  const output = join(scratchDir(), 'events.parquet');
  await exportTrace(folder, { format: 'parquet', output });
  const expected = join(scratchDir(), 'expected.json');
  const lines = [...openTrace(folder)].map((event) => {
    const { kind, name, callId, start, end, duration } = event;
    const args = event.kind === 'call' ? event.argumentsText() : '';
    return JSON.stringify({ line: [kind, name, callId, start, end, duration, args].join('|') });
  });
  writeFileSync(expected, lines.join('\n'));
  expect(
    await query(`SELECT count(*) AS n, count(*) FILTER (line IS DISTINCT FROM
        concat_ws('|', kind, name, correlation_id, start_ns, end_ns, duration_ns, coalesce(args, ''))) AS wrong
      FROM read_parquet('${output}') POSITIONAL JOIN read_json('${expected}')`),
  ).toEqual([{ n: BigInt(lines.length), wrong: 0n }]);
  expect(
    await query(`SELECT min(stats_min_value::BIGINT) AS least, max(stats_max_value::BIGINT) AS most
                 FROM parquet_metadata('${output}') WHERE path_in_schema = 'start_ns'`),
  ).toEqual(await query(`SELECT min(start_ns + 0) AS least, max(start_ns + 0) AS most FROM '${output}'`));
});
