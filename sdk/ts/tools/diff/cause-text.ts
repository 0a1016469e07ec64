// The lines with which a report starts.
import { counted } from '../../base/counted.js';
import { argumentLabel } from '../../formats/recording/regions.js';
import { titleOf } from './wording.js';
import type { Cause, Victim } from './cause.js';
import type { Comparison } from './compare.js';
import { gapsOf, type LoneFinding, type MemoryFinding, type Setting } from './findings.js';
import { differs, type Mismatch } from '../../formats/recording/memory/mismatch.js';

export function settingText({ what, a, b }: Setting): string {
  return `${what} (${a} vs ${b})`;
}

function loneText({ work, run }: LoneFinding): string {
  return `${titleOf(work)} is only in ${run.toUpperCase()}`;
}

export function chunksText({ chunks, firstChunkIndex }: Mismatch, what = ''): string {
  return `${counted(chunks, `${what}chunk`)} with other hashes (first: from idx ${firstChunkIndex}; contents were left out)`;
}

function mismatchText(mismatch: Mismatch): string {
  const { count, type, first } = mismatch;
  if (!first) return chunksText(mismatch, `${type} `);
  const values = count === 1 ? `1 ${type} value differs` : `${count} ${type} values differ`;
  return `${values} (first: idx ${first.index}: ${first.a} vs ${first.b})`;
}

function memoryText(memory: MemoryFinding, moment: 'before' | 'after'): string {
  return `${argumentLabel(memory.argument, memory.field, memory.name)}: ${mismatchText(memory[moment] as Mismatch)}`;
}

function readerLines(reader: Victim | undefined): string[] {
  if (!reader) return [];
  return [
    `The first kernel to be given that memory is ${titleOf(reader.launch)}, as ${argumentLabel(reader.argument, reader.field, reader.name)}.`,
  ];
}

function kernelLines({ finding, output, suspect }: Extract<Cause, { kind: 'kernel' }>): string[] {
  const { doubts, memory } = finding;
  const isSure = gapsOf(finding).length + doubts.length === 0;
  const labels = (has: (before: Mismatch) => boolean): string =>
    memory
      .flatMap(({ argument, field, name, before }) =>
        before && has(before) ? argumentLabel(argument, field, name) : [],
      )
      .join(', ');
  const [unwritten, tolerated] = [labels((each) => each.unwritten > 0), labels((each) => each.tolerated > 0)];
  return [
    `${titleOf(finding.a)}: ${memoryText(output, 'after')}`,
    isSure ? 'Its inputs agree, and its outputs do not.' : 'Its outputs differ, and no input is known to.',
    ...doubts.map((doubt) => `Unless that is padding, a struct is the cause: ${settingText(doubt)}.`),
    ...gapsOf(finding).map((reason) => `Some of its memory was left out: ${reason}.`),
    ...(tolerated
      ? [`Behind ${tolerated} they agree in value or within the tolerance, but not in every bit.`]
      : []),
    ...(unwritten
      ? [`If it reads memory that nothing had written, behind ${unwritten}, that is the cause.`]
      : []),
    ...(suspect ? [`${loneText(suspect)}, and wrote that memory there.`] : []),
  ];
}

function inputSource({ tolerated, hostCanWrite }: Extract<Cause, { kind: 'input' }>): string {
  if (tolerated)
    return `${titleOf(tolerated.a)} wrote this memory within the tolerance; if it has the same type here, say so with --type.`;
  return hostCanWrite
    ? 'No recorded operation brought that in, but the host can write this memory directly.'
    : 'Something that was left out, or that cannot be recorded, wrote this memory.';
}

function causeLines(cause: Cause): string[] {
  switch (cause.kind) {
    case 'kernel':
      return kernelLines(cause);
    case 'configuration': {
      const { finding, output } = cause;
      return [
        `launch configuration of ${titleOf(finding.a)}: ${finding.settings.map(settingText).join(', ')}`,
        ...(output ? [`After it, ${memoryText(output, 'after')}`] : []),
      ];
    }
    case 'input':
      return [
        `input of ${titleOf(cause.finding.a)}: ${memoryText(cause.input, 'before')}`,
        inputSource(cause),
      ];
    case 'transfer': {
      const { a, settings, data } = cause.finding;
      const parts = [...settings.map(settingText), ...(differs(data) ? [mismatchText(data)] : [])];
      return [`${titleOf(a)}: ${parts.join(', ')}`, ...readerLines(cause.reader)];
    }
    case 'lone':
      return [loneText(cause.finding), ...readerLines(cause.reader)];
  }
}

export function prefixText({ prefix }: Comparison): string | undefined {
  return prefix && `${prefix.toUpperCase()} ends where ${prefix === 'a' ? 'B' : 'A'} goes on`;
}

/** Nothing if the runs do not differ. */
export function divergenceLines(comparison: Comparison): string[] {
  const { cause, ending } = comparison;
  const [headline = prefixText(comparison) ?? (ending && settingText(ending)), ...details] = cause
    ? causeLines(cause)
    : [];
  return headline ? [`First divergence: ${headline}`, ...details.map((line) => `  ${line}`)] : [];
}
