// The lines with which a report starts.
import { counted } from '../../base/counted.js';
import { labelOf, titleOf } from './wording.js';
import type { Cause, Reader } from './cause.js';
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

function memoryText(memory: MemoryFinding, moment: 'before' | 'output'): string {
  return `${labelOf(memory)}: ${mismatchText(memory[moment] as Mismatch)}`;
}

function readerLines(reader: Reader | undefined): string[] {
  if (!reader) return [];
  return [
    `The first kernel to ${reader.hasRead ? 'read it' : 'be given that memory'} is ${titleOf(reader.launch)}, as ${labelOf(reader)}.`,
  ];
}

/** What came of a difference that began outside a kernel's output. */
function effectLines(cause: Cause, { outputs: [output], harmless, isWhole, hasGaps }: Comparison): string[] {
  if (harmless.has(cause.finding) && isWhole) {
    const which = hasGaps ? 'No output that was recorded' : 'No output';
    return [`${which} differs for it; --outputs-only leaves such inputs out of the verdict.`];
  }
  const isTold = cause.kind === 'kernel' || (cause.kind === 'configuration' && cause.output);
  if (!output || isTold || (cause.kind === 'transfer' && output.work === cause.finding.a)) return [];
  const { work, memory, mismatch } = output;
  return [
    `The first output to differ is ${memory ? `${labelOf(memory)} of ` : ''}${titleOf(work)}: ${mismatchText(mismatch)}`,
  ];
}

function kernelLines({ finding, output, suspect }: Extract<Cause, { kind: 'kernel' }>): string[] {
  const { doubts, memory } = finding;
  const isSure = gapsOf(finding).length + doubts.length === 0 && !finding.ignoresDifference;
  const labels = (has: (before: Mismatch) => boolean): string =>
    memory.flatMap((each) => (each.before && has(each.before) ? labelOf(each) : [])).join(', ');
  const [unwritten, tolerated] = [labels((each) => each.unwritten > 0), labels((each) => each.tolerated > 0)];
  return [
    `${titleOf(finding.a)}: ${memoryText(output, 'output')}`,
    isSure ? 'Its inputs agree, and its outputs do not.' : 'Its outputs differ, and no input is known to.',
    ...(finding.ignoresDifference ? ['Something of it that is ignored differs too.'] : []),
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

function inputSource({ tolerated, ignored, hostCanWrite }: Extract<Cause, { kind: 'input' }>): string {
  if (ignored) return `${titleOf(ignored.a)} wrote this memory, and is ignored there.`;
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
        ...(output ? [`After it, ${memoryText(output, 'output')}`] : []),
      ];
    }
    case 'input':
      return [
        `input of ${titleOf(cause.finding.a)}: ${memoryText(cause.input, 'before')}`,
        inputSource(cause),
        ...readerLines(cause.reader),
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
    ? [...causeLines(cause), ...effectLines(cause, comparison)]
    : [];
  return headline ? [`First divergence: ${headline}`, ...details.map((line) => `  ${line}`)] : [];
}
