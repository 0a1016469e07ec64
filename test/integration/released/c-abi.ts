// The C ABI as lines of text: each struct's fields, each constant's value and each function's type.
import { join } from 'node:path';

import { compileText, run, succeeded } from '../../support/index.js';

interface Declaration {
  kind: string;
  name?: string;
  type?: { qualType: string };
  inner?: Declaration[];
}

/** These may gain fields at their end although they do not start with their size. */
const GROWING = ['hipx_activity', 'hipx_thread'];

const childrenOf = (parent: Declaration, kind: string): Declaration[] =>
  parent.inner?.filter((child) => child.kind === kind) ?? [];

const print = (text: string, value: string): string => `printf("${text} %lld\\n", (long long)(${value}));`;

function printStruct(struct: Declaration): string[] {
  const name = `struct ${struct.name}`;
  const fields = childrenOf(struct, 'FieldDecl');
  // An event's first field, its `operation`, starts with the size of the whole event.
  const grows = ['size', 'operation'].includes(fields[0]?.name ?? '') || GROWING.includes(struct.name ?? '');
  return [
    ...(grows || fields.length === 0 ? [] : [print(`${name} has the size`, `sizeof(${name})`)]),
    ...fields
      .filter((field) => field.name !== 'reserved')
      .map((field) =>
        print(`${name}.${field.name} is ${field.type?.qualType} at`, `offsetof(${name}, ${field.name})`),
      ),
  ];
}

export async function describeCAbi(includeDir: string): Promise<string[]> {
  const header = join(includeDir, 'hipx/abi.h');
  const clang = async (...flags: string[]): Promise<string> =>
    succeeded(await run('clang++-19', ['-x', 'c', ...flags, header])).stdout;
  const unit = JSON.parse(await clang('-fsyntax-only', '-Xclang', '-ast-dump=json')) as Declaration;
  const isOurs = ({ name = '' }: Declaration): boolean => /^hipx_/i.test(name);

  const constants = childrenOf(unit, 'EnumDecl').flatMap((each) => childrenOf(each, 'EnumConstantDecl'));
  const statements = [
    ...childrenOf(unit, 'RecordDecl').filter(isOurs).flatMap(printStruct),
    ...constants.filter(isOurs).map(({ name = '' }) => print(`${name} is`, name)),
  ];
  const source = `#include <stdio.h>\n#include "${header}"\nint main(void) {\n${statements.join('\n')}\n}\n`;
  const { stdout } = succeeded(await run(await compileText('abi.c', source)));
  return [
    ...stdout.trimEnd().split('\n'),
    ...[...childrenOf(unit, 'FunctionDecl'), ...childrenOf(unit, 'TypedefDecl')]
      .filter(isOurs)
      .map(({ name, type }) => `${name} is ${type?.qualType}`),
    ...((await clang('-E', '-dM')).match(/^#define HIPX_(?!API).*/gm) ?? []),
  ];
}
