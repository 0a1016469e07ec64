// Compiles test programs for the release and the GPU under test.
import { existsSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import { deviceLibraries } from '../../scripts/lib/releases.js';
import { findClang } from '../../sdk/ts/setup/build-tools.js';
import { digest } from '../../sdk/ts/setup/digest.js';
import { replaceFile } from '../../sdk/ts/base/files.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import { findProgram } from '../../sdk/ts/setup/programs.js';
import { cacheDir, compileCached, portablePath } from './compile-cache.js';
import { gpu, release as releaseUnderTest, type Release } from './release.js';

export interface CompileOptions {
  /** A 'code-object' is a bare GPU ELF file; a 'bundle' is what `hipcc --genco` makes. Default: 'program'. */
  kind?: 'program' | 'library' | 'object' | 'code-object' | 'bundle';
  /** Default: HIP for a .hip source, else nothing. 'hipx' is libhipx_sdk, and brings its headers. */
  link?: readonly ('hip' | 'hsa' | 'hipx')[];
  /** Default: 2. */
  optimize?: 0 | 1 | 2 | 3 | 's';
  /** For the compiler. Relative paths start at the checkout's root. */
  flags?: readonly string[];
  /** For the linker's driver. */
  linkFlags?: readonly string[];
  /** Names as `-l` takes them, or absolute paths of libraries and objects, such as `compile` returns. */
  libraries?: readonly string[];
  /** The output's file name. Default: after the source. */
  name?: string;
  /** In place of gcc or g++, for C and C++ sources and for linking. */
  compiler?: string;
  /** Default: that of the GPU under test. */
  gfx?: string;
  /** Default: the release under test. */
  release?: Release;
}

type Settings = CompileOptions & Required<Pick<CompileOptions, 'kind' | 'link' | 'gfx' | 'release'>>;
type Command = [compiler: string, ...args: string[]];

const CLANG = 'clang++-19';
const RUNTIME_LIBRARIES = { hip: 'amdhip64', hsa: 'hsa-runtime64' };
/** Compiler flags that the linker needs too. */
const SHARED_FLAGS = /^(-fsanitize|-pthread$|-fopenmp|-pg$|--coverage$)/;

export const programsDir: string = join(packageRoot, 'test/programs');

/** Flags for the release's headers. With `-I`, clang would put them after an installed ROCm's in /usr/include. */
export function includeFlags(release: Release = releaseUnderTest): string[] {
  const folder = release.includeDir === '/usr/include' ? [] : ['-isystem', release.includeDir];
  return ['-D__HIP_PLATFORM_AMD__', ...folder];
}

/** Flags that make a program start directly on the release, with no environment. */
export function programLinkFlags(release: Release = releaseUnderTest): string[] {
  if (!release.loader) return release.root === '/usr' ? [] : [`-Wl,-rpath,${release.libDir}`];
  return [
    `-Wl,--dynamic-linker=${release.loader}`,
    `-Wl,--disable-new-dtags,-rpath,${release.libDir}`, // unlike a RUNPATH, it also serves HIP's own loads
    '-Wl,--allow-shlib-undefined', // the release needs a newer glibc than the linker sees
  ];
}

function hipCompiler({ release, gfx, kind }: Settings): Command {
  const flags = [`--offload-arch=${gfx}`, '-std=c++17'];
  if (kind === 'code-object') flags.push('--cuda-device-only', '--no-gpu-bundle-output');
  if (kind === 'bundle') flags.push('--cuda-device-only');
  if (!release.loader) return [findProgram('hipcc', [join(release.root, 'bin')]) ?? 'hipcc', ...flags];
  const paths = [`--rocm-path=${release.root}`, `--rocm-device-lib-path=${deviceLibraries(gfx)}`];
  return [CLANG, '-x', 'hip', ...paths, ...flags];
}

function compilerFor(source: string, settings: Settings): Command {
  switch (extname(source)) {
    case '.hip':
      return hipCompiler(settings);
    case '.cpp':
      return [settings.compiler ?? 'g++', '-std=c++17'];
    case '.c':
      return [settings.compiler ?? 'gcc'];
    default:
      throw new Error(`cannot compile ${source}: it is not .hip, .cpp, .c or .s`);
  }
}

function outputName(source: string, { kind, name }: Settings): string {
  const stem = basename(source, extname(source));
  const names = { program: stem, library: `lib${stem}.so`, object: `${stem}.o` };
  return name ?? { ...names, 'code-object': `${stem}.hsaco`, bundle: `${stem}.hipfb` }[kind];
}

/** A physical GPU may be newer than the tests' own clang. The ROCm that runs on it brings one that knows it. */
export function assemblerFor(physical: boolean, { includeDir }: Pick<Release, 'includeDir'>): string {
  return physical ? findClang(includeDir) : CLANG;
}

function assemble(source: string, settings: Settings): Promise<string> {
  // Every release loads version 4.
  const target = [
    '--target=amdgcn-amd-amdhsa',
    `-mcpu=${settings.gfx}`,
    '-mcode-object-version=4',
    '-nogpulib',
  ];
  return compileCached({
    compiler: assemblerFor(gpu.physical, settings.release),
    args: ['-x', 'assembler-with-cpp', ...target, ...(settings.flags ?? []), portablePath(source)],
    name: outputName(source, { ...settings, kind: 'code-object' }),
    inputs: [source],
    readsHeaders: true,
  });
}

function translate(source: string, name: string, settings: Settings): Promise<string> {
  const { kind, link, release, optimize = 2, flags = [] } = settings;
  const [compiler, ...args] = compilerFor(source, settings);
  args.push(`-O${optimize}`, ...includeFlags(release));
  if (kind === 'library' || kind === 'object') args.push('-fPIC');
  if (link.includes('hipx')) args.push(`-I${portablePath(join(release.build.prefix, 'include'))}`);
  args.push(...flags, '-c', portablePath(source));
  return compileCached({ compiler, args, name, inputs: [source], readsHeaders: true });
}

/** A release's own library goes by path: with `-L`, the linker would take the release's glibc too. */
function libraryArgument(library: string, release: Release): string {
  if (library.includes('/')) return library;
  const own = join(release.libDir, `lib${library}.so`);
  return existsSync(own) && release.root !== '/usr' ? own : `-l${library}`;
}

function linkObject(object: string, source: string, settings: Settings): Promise<string> {
  const { kind, link, release, flags = [], linkFlags = [], libraries = [] } = settings;
  const args = [object, '-pthread', ...flags.filter((flag) => SHARED_FLAGS.test(flag)), ...linkFlags];
  args.push(...(kind === 'library' ? ['-shared'] : programLinkFlags(release)));

  const sdkDir = join(release.build.prefix, 'lib');
  const sdk = link.includes('hipx') ? [join(sdkDir, 'libhipx_sdk.so')] : [];
  if (sdk.length > 0) {
    args.push('-Wl,--push-state,--no-as-needed', ...sdk, `-Wl,--pop-state,-rpath,${sdkDir}`);
  }
  const runtimes = link.flatMap((name) => (name === 'hipx' ? [] : RUNTIME_LIBRARIES[name]));
  args.push(...[...libraries, ...runtimes].map((library) => libraryArgument(library, release)), '-lm');

  return compileCached({
    compiler: settings.compiler ?? (extname(source) === '.c' ? 'gcc' : 'g++'),
    args,
    name: outputName(source, settings),
    inputs: [object, ...sdk, ...libraries.filter((library) => library.includes('/'))],
    readsHeaders: false,
  });
}

/**
 * Compiles a .hip, .cpp, .c or GPU .s file, named absolutely or from test/programs/, and returns the output's
 * path. That file is shared with other tests: copy it before changing it or putting anything beside it.
 */
export async function compile(file: string, options: CompileOptions = {}): Promise<string> {
  const source = resolve(programsDir, file);
  const settings: Settings = {
    ...options,
    kind: options.kind ?? 'program',
    link: options.link ?? (extname(source) === '.hip' ? ['hip'] : []),
    gfx: options.gfx ?? gpu.gfx,
    release: options.release ?? releaseUnderTest,
  };
  if (extname(source) === '.s') return assemble(source, settings);
  if (settings.kind !== 'program' && settings.kind !== 'library') {
    return translate(source, outputName(source, settings), settings);
  }
  return linkObject(await translate(source, 'unit.o', settings), source, settings);
}

/** Like `compile`, for a source that the test has written. `name` gives its language, as in "probe.hip". */
export function compileText(name: string, text: string, options: CompileOptions = {}): Promise<string> {
  const source = join(cacheDir(), digest([name, text]), name);
  replaceFile(source, text);
  return compile(source, options);
}
