// From kernels' symbols to the names that their source gave them, as in runtime/gpu/elf/kernel_symbols.cpp.
import { spawnSync } from 'node:child_process';

const SUFFIXES = /(?<=.)(?:(?:\.(?:static|intern|anon|llvm|__uniq)\.|__(?:static|intern)__)[\da-f]+)+$/;

/** Each gets what those before it could not read: GNU's refuses long symbols, and lacks the newest manglings. */
const DEMANGLERS = [['c++filt'], ['llvm-cxxfilt'], ['c++filt', '--no-recurse-limit']] as const;

function withoutSuffixes(symbol: string): string {
  const bare = symbol.replace(SUFFIXES, '');
  return bare.startsWith('_Z') ? bare.replace(/\..*/s, '') : bare;
}

/** By symbol. One that is not mangled and has no suffix is left out, and so is any that no installed program can read. */
export function demangleAll(symbols: readonly string[]): Map<string, string> {
  const names = new Map(symbols.map((symbol) => [symbol, withoutSuffixes(symbol)]));
  for (const [program, ...flags] of DEMANGLERS) {
    const mangled = [...names].filter(([, name]) => /^_Z[\w$]+$/.test(name));
    if (mangled.length === 0) break;
    const input = mangled.map(([, name]) => `${name}\n`).join('');
    const { status, stdout } = spawnSync(program, flags, { input, encoding: 'utf8', maxBuffer: Infinity });
    const lines = status === 0 ? stdout.split('\n') : [];
    for (const [index, [symbol, name]] of mangled.entries()) names.set(symbol, lines[index] || name);
  }
  return new Map([...names].filter(([symbol, name]) => name !== symbol && !name.startsWith('_Z')));
}
