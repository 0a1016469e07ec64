import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';

import {
  MAX_PAYLOAD_BYTES,
  openFiles,
  prepareDirectory,
  RecordKind,
  TraceFile,
  TraceFileWriter,
} from '../../../../sdk/ts/formats/container/index.js';
import { HipxError } from '../../../../sdk/ts/base/error.js';
import { scratchDir } from '../../../support/scratch.js';

const KIND = RecordKind.FirstOfRecording;
const SEEDED = { seed: 6, numRuns: 200 };

function write(directory: string, payloads: readonly Uint8Array[], pid = 1): string {
  const writer = new TraceFileWriter(directory, { content: 'recording', pid });
  payloads.forEach((payload, index) => {
    writer.append(KIND, payload);
    if (index % 4 === 3) writer.flush();
  });
  writer.close();
  return writer.path;
}

function payloadsOf(file: TraceFile): string[] {
  return [...file.records()]
    .filter(({ kind }) => kind === KIND)
    .map(({ payload }) => payload.toString('hex'));
}

const sample = Array.from({ length: 40 }, (_, index) => Buffer.from(`record ${index}`));
const sampleHex = sample.map((payload) => payload.toString('hex'));

afterEach(() => vi.unstubAllEnvs());

it('gives back the records that were written, in a file that only its owner can read', () => {
  const directory = join(scratchDir(), 'new');
  prepareDirectory(directory);
  expect(statSync(directory).mode & 0o777).toBe(0o700);
  let pid = 0;
  fc.assert(
    fc.property(fc.array(fc.uint8Array({ maxLength: 300 })), (payloads) => {
      const file = new TraceFile(write(directory, payloads, ++pid));
      expect(payloadsOf(file)).toEqual(payloads.map((payload) => Buffer.from(payload).toString('hex')));
      expect(file).toMatchObject({ finished: true, problems: new Set(), description: { pid } });
      expect(statSync(file.path).mode & 0o777).toBe(0o600);
    }),
    SEEDED,
  );
});

it('holds a payload of the greatest size, and refuses a greater one', () => {
  const file = new TraceFile(write(scratchDir(), [Buffer.alloc(MAX_PAYLOAD_BYTES, 7)]));
  expect([...file.records()].at(-1)?.payload.length).toBe(MAX_PAYLOAD_BYTES);
  expect(() => write(scratchDir(), [Buffer.alloc(MAX_PAYLOAD_BYTES + 1)])).toThrow(/at most/);
});

it('gives the whole records of a file that was cut anywhere, and says that it was', () => {
  const path = write(scratchDir(), sample);
  const bytes = readFileSync(path);
  for (let length = 0; length < bytes.length; length += 3) {
    writeFileSync(path, bytes.subarray(0, length));
    if (length < 64) {
      expect(() => new TraceFile(path)).toThrow(/cut short/);
      continue;
    }
    const file = new TraceFile(path);
    const whole = sample.filter(
      (payload) => Math.ceil((bytes.indexOf(payload) + payload.length) / 8) * 8 <= length,
    );
    expect(payloadsOf(file)).toEqual(sampleHex.slice(0, whole.length));
    expect([...file.problems].join()).toMatch(/cut short/);
  }
});

it('loses at most one chunk to a changed byte, and gives no changed record', () => {
  const path = write(scratchDir(), sample);
  const bytes = readFileSync(path);
  fc.assert(
    fc.property(
      fc.integer({ min: 64, max: bytes.length - 1 }),
      fc.integer({ min: 1, max: 255 }),
      (at, flip) => {
        const changed = Buffer.from(bytes);
        changed.writeUInt8(changed.readUInt8(at) ^ flip, at);
        writeFileSync(path, changed);
        const file = new TraceFile(path);
        const found = payloadsOf(file);
        expect(sampleHex).toEqual(expect.arrayContaining(found));
        expect(found.length).toBeGreaterThanOrEqual(sample.length - 4);
        if (found.length < sample.length) expect(file.problems.size).toBeGreaterThan(0);
      },
    ),
    SEEDED,
  );
});

it('names what is wrong with a path that holds no trace', () => {
  const directory = scratchDir({ 'notes.txt': 'some text that is long enough' });
  expect(() => openFiles(directory)).toThrow(/holds no \.hipx file/);
  expect(() => openFiles(join(directory, 'notes.txt'))).toThrow(/not a hipx trace/);
  expect(() => openFiles(join(directory, 'absent'))).toThrow(/no such file/);
});

it("refuses an earlier run's folder, and with force removes only that run", () => {
  const directory = scratchDir({
    'notes.txt': 'mine',
    'old.hipx': '',
    'old.contents': '',
    'my.contents': '',
  });
  write(directory, sample);
  expect(() => {
    prepareDirectory(directory);
  }).toThrow(HipxError);
  prepareDirectory(directory, { force: true });
  expect(readdirSync(directory)).toEqual(['my.contents', 'notes.txt']);
});

it("tells another rank's files from an earlier job's", () => {
  const directory = scratchDir();
  const prepareAs = (rank: number, size: number) => (): void => {
    vi.stubEnv('PMI_RANK', String(rank));
    vi.stubEnv('PMI_SIZE', String(size));
    prepareDirectory(directory);
  };
  prepareAs(0, 2)();
  write(directory, sample);
  expect(prepareAs(1, 2)).not.toThrow();
  expect(prepareAs(0, 2)).toThrow(/earlier run/);
  expect(prepareAs(3, 4)).toThrow(/earlier run/);
});
