import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { describeEnum } from '../../../codegen/model/enums.js';
import { layoutHash } from '../../../codegen/model/layout-hash.js';
import { TypeResolver } from '../../../codegen/model/type-resolver.js';
import type { AstNode } from '../../../codegen/parse/ast.js';
import { AstPruner } from '../../../codegen/parse/ast-pruner.js';
import { Clang } from '../../../codegen/parse/clang.js';
import { commentOf } from '../../../codegen/parse/comments.js';
import { Declarations } from '../../../codegen/parse/declarations.js';
import { parseLayouts, probeSource } from '../../../codegen/parse/layouts.js';
import { parseMacros } from '../../../codegen/parse/macros.js';
import type { Field, Type } from '../../../sdk/ts/api/schema.js';
import { findClang } from '../../../sdk/ts/setup/build-tools.js';
import { compileText, run, succeeded } from '../../support/index.js';

const seed = 20_240_611;
const clang = new Clang(findClang('/usr/include'), []);

const parse = async (source: string): Promise<Declarations> =>
  new Declarations(JSON.parse(await clang.dumpAst(source)) as AstNode);

it('a syntax tree loses its templates and bodies, however its text is cut into pieces', async () => {
  const source = `namespace n { template <class T> struct Box { T value; }; }
    struct Kept { int field; int method() { return field; } };
    template <class T> T twice(T value) { return 2 * value; }
    inline int body() { return 1; }
    extern "C" int wanted(Kept* kept);`;
  const text = await clang.run(source, ['-fsyntax-only', '-Xclang', '-ast-dump=json']);
  const emptied = /^(NamespaceDecl|FunctionTemplateDecl|CXXMethodDecl|CompoundStmt)$/;
  const expected: unknown = JSON.parse(text, (_, node: AstNode | null) =>
    emptied.test(node?.kind ?? '') ? { id: node?.id, kind: node?.kind } : node,
  );
  expect(JSON.stringify(expected).length).toBeLessThan(JSON.stringify(JSON.parse(text)).length);
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 3000 }), (size) => {
      const { take } = new AstPruner();
      let kept = '';
      for (let at = 0; at < text.length; at += size) kept += take(text.slice(at, at + size));
      expect(JSON.parse(kept + take(undefined))).toEqual(expected);
    }),
    { seed, examples: [[1]] },
  );
});

describe('record layouts', () => {
  const { members } = fc.letrec<{ members: string; member: string }>((tie) => ({
    members: fc.array(tie('member'), { minLength: 1, maxLength: 5 }).map((each) => each.join(' ')),
    member: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(
        'char @;',
        'short @[3];',
        'double @;',
        'void (*@)(int);',
        'int : 3;',
        'long : 0; int @;',
      ),
      fc.integer({ min: 1, max: 32 }).map((width) => `unsigned @ : ${width};`),
      fc
        .tuple(fc.constantFrom('struct', 'union'), tie('members'))
        .map(([tag, inner]) => `${tag} { ${inner} };`),
      fc.constant('struct { int inner; char more; } @;'),
    ),
  }));

  it('are read as a compiled program finds them, for random structs', async () => {
    const structs = fc.sample(members, { seed, numRuns: 60 }).map((body, index) => {
      let count = 0;
      const text = `struct S${index} { char first; ${body.replaceAll('@', () => `f${count++}`)} };`;
      return {
        type: `S${index}`,
        text,
        names: ['first', ...Array.from({ length: count }, (_, at) => `f${at}`)],
      };
    });
    const definitions = structs.map(({ text }) => text).join('\n');
    const layouts = parseLayouts(
      await clang.dumpLayouts(definitions + probeSource(structs.map(({ type }) => type))),
    );

    const prints = structs.flatMap(({ type, text, names }) =>
      names.map((name) =>
        text.includes(` ${name} :`)
          ? `{ ${type} s; memset(&s, 0, sizeof s); s.${name}--; bits(&s, sizeof s); }`
          : `printf("%zu %zu\\n", sizeof(${type}), 8 * offsetof(${type}, ${name}));`,
      ),
    );
    const source = `#include <cstddef>\n#include <cstdio>\n#include <cstring>\n${definitions}
      void bits(void* bytes, size_t size) {
        int first = -1, width = 0;
        for (size_t i = 0; i < 8 * size; i++) if (((char*)bytes)[i / 8] >> i % 8 & 1) first = width++ ? first : i;
        printf("%zu %d %d\\n", size, first, width);
      }
      int main() { ${prints.join('\n')} }`;
    const { stdout } = succeeded(
      await run(await compileText('layouts.cpp', source, { optimize: 0, flags: ['-w'] })),
    );

    expect(layouts.map((layout) => [...layout.members.keys()])).toEqual(structs.map(({ names }) => names));
    const read = layouts.flatMap(({ size, members: positions }) =>
      [...positions.values()].map(({ offset, bits }) =>
        [size, 8 * offset + (bits?.shift ?? 0), bits?.width].join(' ').trim(),
      ),
    );
    expect(read).toEqual(stdout.trim().split('\n'));
  });
});

describe('types', () => {
  type Case = { spelling: string; type: Type };
  const int = (size: number, signed: boolean): Type => ({ kind: 'int', size, signed });
  const { any } = fc.letrec<{ any: Case }>((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom<Case[]>(
        { spelling: 'unsigned long long', type: int(8, false) },
        { spelling: 'Alias', type: int(2, true) },
        { spelling: 'enum Colour', type: { kind: 'enum', name: 'Colour' } },
        { spelling: 'struct Tag', type: { kind: 'record', name: 'Named' } },
        { spelling: 'struct Opaque*', type: { kind: 'handle', name: 'Handle' } },
        { spelling: 'Callback', type: { kind: 'address' } },
        { spelling: 'const void*', type: { kind: 'address' } },
        { spelling: 'const char*', type: { kind: 'string' } },
      ),
      fc.tuple(tie('any'), fc.boolean()).map(([{ spelling, type }, constant]): Case => ({
        spelling: `${spelling}${constant ? ' const' : ''}*`,
        type: { kind: 'pointer', target: type, constant },
      })),
    ),
  }));

  it("are resolved from clang's spelling, for random fields", async () => {
    const lengths = fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 2 });
    const cases = fc.sample(fc.tuple(any, lengths), { seed, numRuns: 200 });
    const fields = cases.map(
      ([{ spelling }, sizes], at) => `${spelling} f${at}${sizes.map((n) => `[${n}]`).join('')};`,
    );
    const declarations = await parse(`
      typedef short Alias; enum Colour { Red }; typedef struct Tag { int a; } Named;
      typedef struct Opaque* Handle; typedef void (*Callback)(int*);
      struct All { ${fields.join('\n')} };`);
    const resolver = new TypeResolver(declarations, new Map());
    resolver.resolve('All');
    expect([...resolver.records.values()][0]?.fields.map(({ type }) => type)).toEqual(
      cases.map(([{ type }, sizes]) =>
        sizes.reduceRight((element, length): Type => ({ kind: 'array', element, length }), type),
      ),
    );
  });

  it.each<[string, Type]>([
    ['void (**)(int)', { kind: 'pointer', target: { kind: 'address' }, constant: false }],
    ['void (*[4])(int *)', { kind: 'array', element: { kind: 'address' }, length: 4 }],
    ['const char *const __restrict', { kind: 'string' }],
  ])('include %s', (spelling, type) => {
    expect(new TypeResolver(new Declarations({}), new Map()).resolve(spelling)).toEqual(type);
  });
});

it('enumerators count on from whatever expression came before', async () => {
  const declarations = await parse(
    'enum E { A, B = -5, C, D = 1 << 4, /** Said. */ F, G = B, H = (int)sizeof(long) };',
  );
  const found = describeEnum({ name: 'E', cppType: 'E', doc: '', node: declarations.tag('E') ?? {} }, 4);
  expect(found.values.map(({ value }) => value)).toEqual([0, -5, -4, 16, 17, -5, 8]);
  expect(found.signed).toBe(true);
});

it("a comment gives its description and its parameters' texts, but no group marks", async () => {
  const { functions } = await parse(
    '/** @brief Does.\n@param[in] a First. */ void f(int a);\n/** @} */ void g();',
  );
  expect(functions.map(commentOf)).toEqual([
    { description: 'Does.', parameters: new Map([['a', 'First.']]) },
    { description: '', parameters: new Map() },
  ]);
});

describe('macros', () => {
  it('give their number, in any base and with any suffix', () => {
    const spellings = fc.constantFrom<((value: number) => string)[]>(
      String,
      (value) => `0x${value.toString(16)}U`,
      (value) => `(${value}ull)`,
      (value) => `0${value.toString(8)}`,
    );
    fc.assert(
      fc.property(fc.maxSafeNat(), spellings, (value, spell) => {
        expect(parseMacros(`#define hipFlag ${spell(value)}\n`).numbers.get('hipFlag')).toBe(value);
      }),
      { seed },
    );
  });

  it('may be negative, are left out if inexact, and tell renamed functions', () => {
    const { numbers, sourceNames } = parseMacros(
      '#define a ((int)-2)\n#define b 0xffffffffffffffff\n#define c(x) 1\n#define hipF hipFR0600\n#define hipG hipF',
    );
    expect([...numbers, ...sourceNames]).toEqual([
      ['a', -2],
      ['hipFR0600', 'hipF'],
    ]);
  });
});

describe('a layout hash', () => {
  const int: Type = { kind: 'int', size: 4, signed: true };
  const hashWith = (field: Field, name = 'Node', size = 16): string => {
    const link: Field = {
      name,
      offset: 0,
      type: { kind: 'pointer', constant: false, target: { kind: 'record', name } },
    };
    const records = { [name]: { size, union: false, fields: [link, field] } };
    return layoutHash({ size: 8, union: false, fields: [link] }, int, { records, enums: {} });
  };
  const field: Field = { name: 'a', offset: 8, type: int };

  it('ignores names', () => {
    expect(hashWith({ ...field, name: 'b' }, 'Other')).toBe(hashWith(field));
  });

  it('changes with any size, offset, bit or kind behind a pointer', () => {
    const changes: Partial<Field>[] = [
      {},
      { offset: 12 },
      { bits: { shift: 0, width: 3 } },
      { type: { kind: 'float', size: 4 } },
    ];
    const hashes = [
      ...changes.map((change) => hashWith({ ...field, ...change })),
      hashWith(field, 'Node', 24),
    ];
    expect(new Set(hashes).size).toBe(hashes.length);
  });
});
