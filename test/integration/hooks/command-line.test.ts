import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import {
  hipx,
  hipxCommand,
  hipxOnGpu,
  needsInstalledRelease,
  packageRoot,
  run,
  scratchDir,
  scratchFile,
  succeeded,
} from '../../support/index.js';
import { compileApp, linesOf, quietly, runApp, scriptTool } from './tools.js';

describe('the hipx command', () => {
  it('prints its version and help', async () => {
    const { version } = JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')) as {
      version: string;
    };
    expect(quietly(await hipx(['--version']))).toEqual([version]);
    const { stdout } = succeeded(await hipx(['--help']));
    for (const verb of ['run', 'list', 'build', 'prefix'])
      expect(stdout).toMatch(new RegExp(`^  ${verb} `, 'm'));
    expect(succeeded(await hipx(['run', '--help'])).stdout).toContain('--vgpu[=N]');
  });

  it('lists functions by a glob or by a part of the name', async () => {
    expect(quietly(await hipx(['list', 'hsa_?nit']))).toEqual(['hsa_init']);
    expect(quietly(await hipx(['list', 'PeekAt']))).toEqual(['hipPeekAtLastError']);
    expect(quietly(await run('sh', ['-c', '"$0" list | head -1', hipxCommand]))).toHaveLength(1);
  });

  it('prints a prefix that holds what a C++ tool needs', async () => {
    const [prefix = ''] = quietly(await hipx(['prefix']));
    const files = ['include/hipx/hipx.hpp', 'lib/libhipx_sdk.so', 'lib/pkgconfig/hipx.pc'];
    expect(files.filter((file) => !existsSync(join(prefix, file)))).toEqual([]);
  });

  it("ends with the program's status, or says why it could not start", async () => {
    expect((await runApp([], 'device 0 exit 7')).status).toBe(7);
    expect((await hipx(['run', '--', '/no/such/program'])).status).toBe(127);
    expect((await hipx(['run', '--', scratchFile('data', '')])).status).toBe(126);
  });

  const tool = (text: string): string => scratchFile('tool.ts', text);
  const underTool = (path: string): string[] => ['run', path, '--', 'echo', 'started'];

  it.for<[string, () => string[], RegExp]>([
    ['an unknown verb', () => ['rnu'], /unknown command 'rnu'[^]*run/],
    ['an unknown option', () => ['run', '--fast', '--', 'true'], /unknown option '--fast'/],
    ['no program', () => ['run', 'tool.ts'], /name the program after "--"/],
    [
      'a tool with hooks, and no "--"',
      () => ['run', scriptTool(`onEnter('hipMalloc', log);`), './app'],
      /has hooks, so name the program after "--"/,
    ],
    ['a program before "--"', () => ['trace', './app'], /name the program after "--": hipx trace/],
    ['the same where none is needed', () => ['doctor', './app'], /name the program after "--"/],
    ['too many GPUs', () => ['run', '--vgpu=99', '--', 'true'], /from 1 to 8/],
    ['words that a verb has no use for', () => ['prefix', '--', 'more'], /too many arguments/],
    ['a pattern that matches nothing', () => ['list', 'hipMaloc'], /did you mean hipMalloc\?/],
    ['a folder with no ROCm', () => ['build', '--rocm', scratchDir()], /holds no ROCm/],
    ['a missing tool', () => underTool('nothing.ts'), /nothing\.ts: there is no such file/],
    ['a folder for a tool', () => underTool(scratchDir()), /cannot read the tool/],
    ['a file that is no tool', () => underTool(scratchFile('notes.txt', 'text')), /is no tool/],
    ['a syntax error', () => underTool(tool('\nlet = = 1;')), /tool\.ts:2:\d+: /],
    ['a missing import', () => underTool(tool(`import './gone.js';`)), /tool\.ts:1:\d+: .*gone\.js/],
    [
      'a name that hipx lacks',
      () => underTool(tool(`import { onEntr } from 'hipx'; onEntr();`)),
      /'hipx'.*onEntr/,
    ],
    ['a tool that throws', () => underTool(tool('\n\nthrow new Error("no");')), /tool\.ts:3:\d+: no$/m],
    [
      'a misspelt function',
      () => underTool(scriptTool(`\nonEnter('hipMaloc', log);`)),
      /tool\.ts:2:\d+: no function matches "hipMaloc"; did you mean hipMalloc\?/,
    ],
    ['an async hook', () => underTool(scriptTool(`onEnter('hipFree', async () => {});`)), /cannot be async/],
    ['a hook that is no function', () => underTool(scriptTool(`observe('hipFree');`)), /needs a function/],
  ])('refuses %s with status 125, before any program starts', async ([, words, message], context) => {
    needsInstalledRelease(context, 'no runtime takes part');
    const { status, stdout, stderr } = await hipx(words());
    expect({ status, stdout }).toEqual({ status: 125, stdout: '' });
    expect(stderr).toMatch(/^hipx: /);
    expect(stderr).toMatch(message);
  });
});

describe('a tool file', () => {
  const runIn = async (cwd: string, ...tools: string[]): Promise<string[]> =>
    quietly(await hipxOnGpu(['run', ...tools], [await compileApp(), 'device', '99'], { cwd }));

  it('works in an odd place, with imports of files and packages, and follows their changes', async () => {
    const folder = `a b/it's 100% #1 é?`;
    const dir = scratchDir({
      [`${folder}/my tool.ts`]: `
        import { onEnter } from 'hipx';
        import { basename } from 'path';
        import modern from 'modern';
        import classic from 'classic';
        import { answer } from './lib/answer.js';
        import data from './data.json';
        enum Local { One = 1 }
        await Promise.resolve();
        console.log(basename(import.meta.filename), modern, classic, data.word);
        onEnter('hipSetDevice', (_, call) => call.skip(answer + Local.One));`,
      [`${folder}/data.json`]: '{ "word": "json" }',
      [`${folder}/lib/answer.ts`]: `import { hipError_t } from 'hipx'; export const answer: number = hipError_t.hipSuccess;`,
      'node_modules/modern/package.json': '{ "type": "module", "exports": "./main.js" }',
      'node_modules/modern/main.js': `export default 'esm';`,
      'node_modules/classic/index.js': `module.exports = 'cjs';`,
    });
    const tool = `${folder}/my tool.ts`;
    expect(await runIn(dir, tool)).toEqual(['my tool.ts esm cjs json', 'device 1']);
    writeFileSync(join(dir, folder, 'lib/answer.ts'), 'export const answer = 1;');
    expect((await runIn(dir, tool))[1]).toBe('device 2');
  });

  it('may be JavaScript of either kind, or a link, whatever package.json says', async () => {
    const hook = (name: string): string => `onEnter('hipSetDevice', () => console.log('${name}'));`;
    const dir = scratchDir({
      'package.json': '{ "type": "commonjs" }',
      'module.js': `import { onEnter } from 'hipx'; ${hook('import')}`,
      'classic.cjs': `const { onEnter } = require('hipx'); require('node:fs'); ${hook('require')}`,
      'real/target.ts': `import { onEnter } from 'hipx'; ${hook('link')}`,
    });
    symlinkSync('real/target.ts', join(dir, 'link.ts'));
    expect(await runIn(dir, 'module.js', 'classic.cjs', 'link.ts')).toEqual([
      'import',
      'require',
      'link',
      'device 101',
    ]);
  });

  it('has stack traces that point at its own lines', async () => {
    const cwd = scratchDir({
      'tool.ts': `import { onEnter } from 'hipx';\nimport { fail } from './fail.js';\n\nonEnter('hipSetDevice', () => fail());`,
      'fail.ts': `type Unused = 1;\n\nexport function fail(): never {\n  throw new Error('broken \\x1b[2J');\n}`,
    });
    const { stderr } = await hipxOnGpu(['run', 'tool.ts'], [await compileApp(), 'device', '0'], { cwd });
    expect(linesOf(stderr)).toEqual([
      'hipx: fail.ts:4:9: the onEnter(hipSetDevice) hook threw: broken \\x1b[2J',
      '    called from tool.ts:4:31',
    ]);
  });
});
