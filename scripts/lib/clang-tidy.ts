// Runs clang-tidy on every core.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Build, packageRoot } from '../../sdk/ts/base/installation.js';
import type { Rocm } from '../../sdk/ts/setup/rocm.js';

/** For programs that the tests and examples compile themselves. Headers are checked through their users. */
const LANGUAGE_FLAGS: Record<string, string[]> = {
  '.c': [],
  '.cpp': ['-std=c++17'],
  '.hip': ['-x', 'hip', '-std=c++17', '--cuda-host-only', '--offload-arch=gfx90a', '-nogpulib'],
};

/** For each file that CMake compiles, the folder with its compile_commands.json. */
function compilationDatabases(build: Build): Map<string, string> {
  const databases = new Map<string, string>();
  for (const dir of [join(build.dir, 'cmake'), join(build.dir, 'addon')]) {
    const commands = JSON.parse(readFileSync(join(dir, 'compile_commands.json'), 'utf8')) as {
      file: string;
    }[];
    for (const { file } of commands) databases.set(file, dir);
  }
  return databases;
}

function standaloneFlags(file: string, build: Build, rocm: Rocm): string[] {
  const system = ['/usr/include/x86_64-linux-gnu/mpich', ...(rocm.root === '/usr' ? [] : [rocm.includeDir])];
  return [
    ...(LANGUAGE_FLAGS[extname(file)] ?? []),
    ...(extname(file) === '.hip' ? [`--rocm-path=${rocm.root}`] : []),
    '-D__HIP_PLATFORM_AMD__',
    ...[
      join(build.prefix, 'include'),
      build.generatedDir,
      join(build.generatedDir, 'cpp'),
      '.',
      'runtime',
      'vgpu',
    ].map((dir) => `-I${dir}`),
    ...system.flatMap((dir) => ['-isystem', dir]),
  ];
}

async function isClean(args: readonly string[]): Promise<boolean> {
  try {
    // The build's flags are GCC's, and its own warnings are the compiler's business.
    const options = ['--quiet', '--extra-arg=-w', '--extra-arg=-Qunused-arguments'];
    await promisify(execFile)('clang-tidy-19', [...options, ...args], {
      cwd: packageRoot,
      maxBuffer: 1 << 26,
    });
    return true;
  } catch (error) {
    const { stdout, message } = error as Error & { stdout?: string };
    console.error(stdout || message);
    return false;
  }
}

export async function clangTidy(files: readonly string[], build: Build, rocm: Rocm): Promise<number> {
  const databases = compilationDatabases(build);
  // The programs of test/real/ include headers that only `npm run test:real` downloads.
  const queue = files.filter((file) => extname(file) in LANGUAGE_FLAGS && !file.startsWith('test/real/'));
  let status = 0;
  const work = async (): Promise<void> => {
    for (let file = queue.shift(); file !== undefined; file = queue.shift()) {
      const database = databases.get(join(packageRoot, file));
      const flags = database ? ['-p', database] : ['--', ...standaloneFlags(file, build, rocm)];
      if (!(await isClean([file, ...flags]))) status = 1;
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  return status;
}
