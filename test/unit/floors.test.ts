// Holds every import and include against the rules in docs/architecture.md.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import ts from 'typescript';
import { expect, it } from 'vitest';

import { filesUnder } from '../../sdk/ts/base/files.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

const SOURCE_FOLDERS = ['cli', 'codegen', 'runtime', 'scripts', 'sdk', 'vgpu'];
const MAX_LOOSE_FILES = 25;

const under = (parent: string, names: string): string[] => names.split(' ').map((name) => parent + name);

/** Within each list, a folder may use only those before it. */
const ORDERS = [
  under('runtime/', 'common/ attach/ hooks/ gpu/ bridge/ trace/ startup/ chipstar/ replayer/'),
  under('runtime/gpu/', 'elf/ devices/ kernels/ counters/ calls/ queues/ code/ activity/ events/'),
  under(
    'sdk/ts/',
    'base/ setup/ api/ formats/ bridge/ hooks/ gpu/ session/ core.ts index.ts tools/ tools.ts',
  ),
  under('sdk/ts/formats/', 'container/ code/ trace/ recording/'),
];

const FOR_CODEGEN = under('sdk/ts/', 'base/ setup/ api/');
const FOR_TOOLS = [...FOR_CODEGEN, ...under('sdk/ts/', 'formats/ core.ts index.ts')];

/** What a part may use besides itself. The first entry that holds a file is its part. */
function allowedFor(file: string): string[] {
  const tool = /^sdk\/ts\/tools\/[^/]+\/?/.exec(file)?.[0];
  const parts: [part: string | undefined, uses: string[]][] = [
    [tool, FOR_TOOLS],
    ['sdk/ts/', ['generated/']],
    ['sdk/include/', ['generated/']],
    ['sdk/probe/', []],
    ['sdk/addon/', under('runtime/', 'bridge/protocol.h bridge/spin.h common/background_thread.h')],
    ['cli/', [...FOR_TOOLS, ...under('sdk/ts/', 'session/ tools/ tools.ts')]],
    ['codegen/', FOR_CODEGEN],
    ['scripts/', under('sdk/ts/', 'base/ setup/')],
    ['runtime/', ['sdk/include/', 'generated/']],
    ['vgpu/', []],
  ];
  const [part = '', uses = []] = parts.find(([each]) => each && file.startsWith(each)) ?? [];
  return part ? [part, ...uses] : [];
}

const floorOf = (order: readonly string[], file: string): number =>
  order.findIndex((floor) => file.startsWith(floor));

function mayUse(user: string, used: string): boolean {
  const goesUp = (order: readonly string[]): boolean =>
    floorOf(order, user) >= 0 && floorOf(order, used) > floorOf(order, user);
  return allowedFor(user).some((prefix) => used.startsWith(prefix)) && !ORDERS.some(goesUp);
}

function importsOf(file: string, text: string): string[] {
  return ts.preProcessFile(text, true, true).importedFiles.flatMap(({ fileName: name }) => {
    if (name.startsWith('.')) return join(dirname(file), name).replace(/\.js$/, '.ts');
    if (name.startsWith('#generated/')) return name.slice(1);
    return /^hipx($|\/)/.test(name) ? `sdk/ts/${name.slice('hipx/'.length) || 'index'}.ts` : [];
  });
}

function includesOf(file: string, text: string): string[] {
  const roots = [
    dirname(file),
    ...(file.startsWith('vgpu/') ? ['vgpu'] : []),
    'runtime',
    'sdk/include',
    'vgpu',
    '',
  ];
  return [...text.matchAll(/^\s*#\s*include\s*([<"])([^>"]+)/gm)].flatMap(([, quote, name = '']) => {
    if (/(^|\/)generated\//.test(name)) return `generated/${name}`;
    // A system header may have the name of a file beside the one that includes it.
    const places = roots.slice(quote === '"' ? 0 : 1).map((root) => join(root, name));
    return places.find((path) => existsSync(join(packageRoot, path))) ?? [];
  });
}

function breachesIn(file: string, text: string): string[] {
  const used = /\.c?[jt]s$/.test(file) ? importsOf(file, text) : includesOf(file, text);
  return used.filter((each) => !mayUse(file, each)).map((each) => `${file} may not use ${each}`);
}

const sourceFiles = SOURCE_FOLDERS.flatMap((folder) =>
  filesUnder(join(packageRoot, folder)).map((file) => join(folder, file)),
);
const code = sourceFiles.filter((file) => /\.(c?[jt]s|c|cpp|h|hpp|hip)$/.test(file));

it('has no import or include that goes up or sideways', () => {
  expect(code.flatMap((file) => breachesIn(file, readFileSync(join(packageRoot, file), 'utf8')))).toEqual([]);
});

it('has each file on a floor', () => {
  const isLost = (file: string): boolean =>
    ORDERS.some((order) => file.startsWith(`${dirname(order[0] ?? '')}/`) && floorOf(order, file) < 0);
  expect(code.filter(isLost)).toEqual([]);
});

it('has no folder with too many files to take in', () => {
  const folders = sourceFiles.map((file) => dirname(file));
  const isCrowded = (folder: string): boolean =>
    folders.filter((each) => each === folder).length > MAX_LOOSE_FILES;
  expect([...new Set(folders)].filter(isCrowded)).toEqual([]);
});

it.each([
  ['sdk/ts/api/a.ts', "import type { A } from '../hooks/hooks.js';", 'sdk/ts/hooks/hooks.ts'],
  ['sdk/ts/base/a.ts', "const a = await import('../core.js');", 'sdk/ts/core.ts'],
  ['sdk/ts/session/a.ts', "export * from '../../../cli/verb.js';", 'cli/verb.ts'],
  ['sdk/ts/tools/diff/a.ts', "import '../record/a.js';", 'sdk/ts/tools/record/a.ts'],
  ['sdk/ts/tools/diff/a.ts', "import '../../bridge/host.js';", 'sdk/ts/bridge/host.ts'],
  ['cli/a.cts', "require('../sdk/ts/hooks/hooks.js');", 'sdk/ts/hooks/hooks.ts'],
  ['scripts/a.ts', "import '../test/support/run.js';", 'test/support/run.ts'],
  ['runtime/hooks/a.cpp', '#include "trace/tracer.h"', 'runtime/trace/tracer.h'],
  ['runtime/gpu/elf/a.cpp', '#include "../devices/devices.h"', 'runtime/gpu/devices/devices.h'],
  ['sdk/addon/a.cpp', '#include "common/futex.h"', 'runtime/common/futex.h'],
  ['vgpu/a.cpp', '#include <hipx/abi.h>', 'sdk/include/hipx/abi.h'],
])('names both files when %s has `%s`', (file, text, used) => {
  expect(breachesIn(file, text)).toEqual([`${file} may not use ${used}`]);
});
