// npm run docs [-- FOLDER] writes the reference of the TypeScript API, the C++ API and the command line.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Application, TSConfigReader } from 'typedoc';
import { HipxError } from '../sdk/ts/base/error.js';
import { packageRoot, packageVersion } from '../sdk/ts/base/installation.js';
import { report } from '../sdk/ts/setup/build-step.js';
import { main, runVisibly } from './lib/script.js';
import { setUp } from './lib/set-up.js';

const FRONT_PAGE = `
This reference is generated from the source of hipx. The manual, which explains how the parts are used, is in \`docs/\`.

- {@link "hipx/core"} is the SDK for tools in TypeScript. \`hipx\` exports all of it, and also the enums, constants and
  types of your ROCm, which keep the spelling of its headers.
- {@link "hipx/tools"} is for scripts that read, compare, export and replay stored runs.
- <a href="cpp/namespacehipx.html">The C++ SDK</a> is for tools that run inside the program. Its
  <a href="cpp/files.html">list of files</a> also has the C ABI and the header for probes.
- {@link "Command line"} has the help of every verb.
`;

/** The help of a command, and then that of each subcommand which the help names. */
function helpPages(words: readonly string[]): string[] {
  const help = execFileSync(join(packageRoot, 'bin/hipx'), [...words, '--help'], { encoding: 'utf8' });
  const subcommands = help.split('\nCommands:\n')[1]?.match(/(?<=^ {2})(?!help\b)[a-z]+/gm) ?? [];
  return [
    `## ${['hipx', ...words].join(' ')}\n\n\`\`\`text\n${help}\`\`\`\n`,
    ...subcommands.flatMap((name) => helpPages([...words, name])),
  ];
}

async function writeTypeScriptAndCommandLine(out: string, work: string): Promise<void> {
  const [readme, commandLine] = [join(work, 'index.md'), join(work, 'command-line.md')];
  writeFileSync(readme, FRONT_PAGE);
  writeFileSync(commandLine, ['---\ntitle: Command line\n---\n', ...helpPages([])].join('\n'));
  const options = {
    name: `hipx ${packageVersion()}`,
    entryPoints: ['core', 'tools'].map((name) => join(packageRoot, `sdk/ts/${name}.ts`)),
    tsconfig: join(packageRoot, 'tsconfig.declarations.json'),
    readme,
    projectDocuments: [commandLine],
    skipErrorChecking: true, // `npm run typecheck` does that
    disableSources: true,
    excludeExternals: true,
    excludePrivate: true,
    highlightLanguages: ['typescript' as const],
    // The front page links to Doxygen's pages, which are written later.
    validation: { notExported: false, invalidPath: false },
    logLevel: 'Warn' as const,
  };
  const typedoc = await Application.bootstrap(options, [new TSConfigReader()]);
  const project = await typedoc.convert();
  if (project) {
    typedoc.validate(project);
    await typedoc.generateDocs(project, out);
  }
  if (!project || typedoc.logger.hasErrors() || typedoc.logger.hasWarnings())
    throw new HipxError('TypeDoc found the faults above');
}

function writeCpp(out: string): void {
  const settings = {
    PROJECT_NAME: 'hipx',
    PROJECT_NUMBER: packageVersion(),
    INPUT: 'sdk/include sdk/probe/probe.hpp sdk/probe/channel.hpp',
    RECURSIVE: 'YES',
    EXCLUDE_PATTERNS: '*/hipx/detail/*',
    EXCLUDE_SYMBOLS: 'detail',
    STRIP_FROM_PATH: 'sdk/include sdk',
    STRIP_FROM_INC_PATH: 'sdk/include sdk',
    ALIASES: 'groups=@@groups', // a word of hipx's own, and no command
    EXTRACT_ALL: 'YES',
    JAVADOC_AUTOBRIEF: 'YES',
    MACRO_EXPANSION: 'YES',
    EXPAND_ONLY_PREDEF: 'YES',
    PREDEFINED: 'HIPX_API= __attribute__(x)= __device__= __forceinline__=',
    HTML_OUTPUT: `"${out}"`,
    GENERATE_LATEX: 'NO',
    HAVE_DOT: 'NO',
    QUIET: 'YES',
    WARN_AS_ERROR: 'FAIL_ON_WARNINGS',
  };
  const input = Object.entries(settings).map(([name, value]) => `${name} = ${value}\n`);
  mkdirSync(out, { recursive: true });
  if (runVisibly('doxygen', ['-'], { input: input.join(''), stdio: ['pipe', 'inherit', 'inherit'] }) !== 0)
    throw new HipxError('Doxygen found the faults above');
}

await main(async () => {
  const [folder = join(packageRoot, 'build')] = parseArgs({ allowPositionals: true }).positionals;
  // TypeDoc empties its folder, so that is never one which the user named.
  const out = resolve(folder, 'reference');
  await setUp('docs'); // the types of hooks are generated
  const work = mkdtempSync(join(tmpdir(), 'hipx-docs-'));
  try {
    await writeTypeScriptAndCommandLine(out, work);
    writeCpp(join(out, 'cpp'));
  } finally {
    rmSync(work, { recursive: true });
  }
  report(`the reference is ${join(out, 'index.html')}`);
  return 0;
});
