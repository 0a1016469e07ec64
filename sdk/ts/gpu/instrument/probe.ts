// A probe's source, and what clang makes of it for each target and wave size.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

import { refuse } from '../../api/scalars.js';
import { HipxError } from '../../base/error.js';
import { bytesOf, sectionsOf } from '../../formats/code/elf.js';
import type { Isa } from '../../formats/code/isa/targets.js';
import { Region } from '../../formats/code/region.js';
import { PROBE_HEADERS, runClang } from '../../setup/clang.js';
import { type CompiledProbe, ProbeAssembly } from './probe-assembly.js';
import type { Probe } from './types.js';

const COMMENTS = /\/\/.*|\/\*[^]*?\*\//g;
/** These read a kernel's initial registers, which a probe does not have. */
const KERNELS_BUILTINS =
  /__builtin_amdgcn_(work(item|group)|grid_size|dispatch|queue|kernarg|implicitarg)\w*/;

/** A directive by which the compiler's messages name the tool's own lines. `place` is that of the call. */
function lineDirective(place: string | undefined, source: string): string {
  const [, file, line] = /^(.*):(\d+):\d+$/.exec(place ?? '') ?? [];
  if (!file) return '#line 1 "probe"';
  let first = Number(line);
  try {
    // The text may start on a later line than the call, or be a constant from further up.
    const sourceLines = source.split('\n');
    const blank = sourceLines.findIndex((each) => each.trim() !== '');
    const holdsStart = (each: string): boolean => each.includes(sourceLines[blank]?.trim() ?? '');
    const lines = readFileSync(resolve(file), 'utf8').split('\n');
    const below = lines.findIndex((each, index) => index >= first - 1 && holdsStart(each));
    const found = below >= 0 ? below : lines.findLastIndex(holdsStart);
    if (found >= blank) first = found + 1 - blank;
  } catch {
    // The line of the call is near enough.
  }
  return `#line ${first} ${JSON.stringify(file)}`;
}

export class SourceProbe implements Probe {
  readonly name: string;
  private readonly compiled = new Map<string, CompiledProbe | HipxError>();

  constructor(
    readonly source: string,
    private readonly place: string | undefined,
  ) {
    if (typeof source !== 'string') refuse("a probe's source", source, 'a string');
    const code = source.replace(COMMENTS, '');
    const [name, ...others] = [...code.matchAll(/\bHIPX_PROBE\b[^(;{]*?(\w+)\s*\(/g)].map(([, each]) => each);
    if (!name || others.length > 0)
      throw new HipxError("a probe's source must have exactly one function that is marked HIPX_PROBE");
    const [builtin] = KERNELS_BUILTINS.exec(code) ?? [];
    if (builtin)
      throw new HipxError(`a probe cannot use ${builtin}; it has threadIdx, blockIdx and hipx::dispatch()`);
    this.name = name;
  }

  isCompiledFor(isa: Isa, lanes: number): boolean {
    return this.compiled.has(`${isa.name} ${lanes}`);
  }

  /** Throws a HipxError with the compiler's message. */
  compiledFor(isa: Isa, lanes: number): CompiledProbe {
    const key = `${isa.name} ${lanes}`;
    let outcome = this.compiled.get(key);
    try {
      outcome ??= this.compile(isa, lanes);
    } catch (error) {
      if (!(error instanceof HipxError)) throw error;
      outcome = error;
    }
    this.compiled.set(key, outcome);
    if (outcome instanceof HipxError) throw outcome;
    return outcome;
  }

  private compile(isa: Isa, lanes: number): CompiledProbe {
    const waves = isa.isRdna && lanes === 64 ? ['-mwavefrontsize64'] : [];
    const compilerArgs = [
      ...[
        '-x',
        'hip',
        '--cuda-device-only',
        `--offload-arch=${isa.name}`,
        ...waves,
        '-nogpuinc',
        '-nogpulib',
      ],
      ...['-std=c++17', '-O2', '-S', '-fno-color-diagnostics', '-fno-caret-diagnostics', '-ferror-limit=5'],
      ...['-I', PROBE_HEADERS, `-DHIPX_LANES=${lanes}`, `-DHIPX_FUNCTION=${this.name}`],
    ];
    const text = [
      '#include "channel.hpp"',
      lineDirective(this.place, this.source),
      this.source,
      '#include "entries.hpp"',
    ];
    const assembly = new ProbeAssembly(isa, runClang(compilerArgs, text.join('\n'), this.source).toString());
    const assemblerArgs = [
      '-x',
      'assembler',
      '-c',
      '--target=amdgcn-amd-amdhsa',
      `-mcpu=${isa.name}`,
      ...waves,
    ];
    const placed = assembly.text();
    const sections = sectionsOf(
      Region.ofBytes(runClang(assemblerArgs, placed, placed), 'the assembled probe'),
    );
    return assembly.finish(
      bytesOf(
        sections.find(({ name }) => name === '.text'),
        'the code',
      ),
    );
  }
}
