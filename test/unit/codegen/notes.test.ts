import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { expect, it } from 'vitest';

import { Notes } from '../../../codegen/added/notes.js';
import type { Api } from '../../../codegen/model/model.js';
import { ADDABLE_LIBRARIES } from '../../../sdk/ts/api/libraries.js';
import type { Type } from '../../../sdk/ts/api/schema.js';
import { HipxError } from '../../../sdk/ts/base/error.js';
import { packageRoot } from '../../../sdk/ts/base/installation.js';

const seed = 20_261_231;
const read = (text: string): Notes => new Notes(text, 'notes.toml', { records: {}, enums: {} }, new Map());
const ownNotes = ADDABLE_LIBRARIES.map(({ name }) =>
  readFileSync(join(packageRoot, `codegen/data/notes/${name}.toml`), 'utf8'),
);

const int: Type = { kind: 'int', size: 4, signed: true };
const pointerTo = (target: Type, constant = false): Type => ({ kind: 'pointer', target, constant });
const types = fc.constantFrom<Type[]>(
  int,
  { kind: 'string' },
  pointerTo(int),
  pointerTo(int, true),
  pointerTo({ kind: 'char' }),
);

function functionOf(parameters: readonly Type[]): Api {
  const fields = parameters.map((type, at) => ({
    name: `p${at}`,
    type,
    offset: 8 * at,
    doc: '',
    spelling: '',
  }));
  const args = { size: 8 * fields.length, union: false, fields };
  return { name: 'f', hookName: 'f', doc: '', args, result: int, resultSpelling: 'int', layoutHash: '' };
}

it("each of ROCm's libraries has notes that say which pointers are the device's", () => {
  for (const text of ownNotes) {
    expect(() => read(text)).not.toThrow();
    expect(text).toMatch(/^device = /m);
  }
});

it("a pointer that the notes call the device's is never copied, and without notes only text is", () => {
  const property = fc.property(fc.array(fc.tuple(types, fc.boolean()), { maxLength: 40 }), (parameters) => {
    const api = functionOf(parameters.map(([type]) => type));
    const device = parameters.flatMap(([, isDevices], at) => (isDevices ? [`p${at}`] : []));
    const noted = read(`device = ${JSON.stringify(device)}`).pointersOf(api);
    expect(noted.captures.filter(({ argument }) => device.includes(`p${argument}`))).toEqual([]);
    const kinds = noted.api.args.fields
      .filter(({ name }) => device.includes(name))
      .map(({ type }) => type.kind);
    expect(kinds.filter((kind) => kind !== 'int' && kind !== 'address')).toEqual([]);

    const copied = read('')
      .pointersOf(api)
      .captures.map(({ argument }) => parameters[argument]?.[0].kind);
    const texts = parameters.filter(([{ kind }]) => kind === 'string').length;
    expect(copied).toEqual(Array(Math.min(texts, 3)).fill('string'));
  });
  fc.assert(property, { seed });
});

it('damaged notes are read, or refused with their line', () => {
  const property = fc.property(
    fc.constantFrom(...ownNotes),
    fc.nat(),
    fc.nat(9),
    fc.string(),
    (text, at, cut, put) => {
      const place = at % text.length;
      try {
        read(text.slice(0, place) + put + text.slice(place + cut));
      } catch (error) {
        expect(error).toBeInstanceOf(HipxError);
        expect((error as Error).message).toMatch(/^notes\.toml:\d+: /);
      }
    },
  );
  fc.assert(property, { seed, numRuns: 500 });
});
