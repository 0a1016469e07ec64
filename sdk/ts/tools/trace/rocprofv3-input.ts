// rocprofv3's input files, and the values of its options.
import { HipxError } from '../../base/error.js';
import { readTypedFile } from '../../base/files.js';
import { printable, warn } from '../../base/messages.js';

const MAX_JOBS = 1000;

/** One run of the program. */
export interface Job {
  /** For messages. */
  readonly place: string;
  /** By the option's long name, without its dashes. */
  readonly settings: Readonly<Record<string, readonly string[]>>;
}

export interface InputFile {
  /** With a job's number, this names its folder. */
  readonly folderPrefix: 'pmc_' | 'pass_';
  readonly jobs: readonly Job[];
}

/** Undefined for a word that means neither. */
export function truthOf(text: string): boolean | undefined {
  if (/^(y|yes|t|true|on|1)$/i.test(text)) return true;
  return /^(n|no|f|false|off|0)$/i.test(text) ? false : undefined;
}

/** Of "[1, 3, [8-12]]" and its like. */
export function parseIterations(text: string): [first: number, last: number][] {
  const parts = text
    .replace(/\s*-\s*/g, '-')
    .split(/[\s,[\]]+/)
    .filter(Boolean);
  return parts.map((part) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
    if (Number(first) <= Number(last)) return [Number(first), Number(last)];
    throw new HipxError(`"${printable(part)}" is neither a number nor a range such as 5-8.`);
  });
}

/** `SQ_WAVES:device=1` asks for a counter on one GPU only. */
export function parseCounters(lists: readonly string[]): { name: string; gpu?: number }[] {
  return lists
    .flatMap((list) => list.split(/[\s,]+/))
    .filter(Boolean)
    .map((word) => {
      const [, name = word, gpu] = /^(.+):device=(\d+)$/.exec(word) ?? [];
      return gpu === undefined ? { name } : { name, gpu: Number(gpu) };
    });
}

function textJobs(text: string, path: string): Job[] {
  return text.split(/\r\n?|\n/).flatMap((whole, index) => {
    const [line, place] = [whole.replace(/#.*/s, '').trim(), `${path}:${index + 1}`];
    const counters = /^pmc\s*:(.*)/is.exec(line)?.[1]?.trim();
    if (counters) return { place, settings: { pmc: [counters] } };
    if (/^(range|gpu|kernel)\s*:/.test(line)) warn(`${place}: as in rocprofv3, this line has no effect`);
    else if (line !== '' && counters === undefined)
      throw new HipxError(
        `${place}: a line must start with "pmc:" or "#", and this is "${printable(line.slice(0, 80))}"`,
      );
    return [];
  });
}

const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function wordsOf(value: unknown, place: string, depth = 0): string[] {
  if (isTable(value) || depth > 8) throw new HipxError(`${place} must be a value or a list of values`);
  if (Array.isArray(value)) return value.flatMap((each) => wordsOf(each, place, depth + 1));
  return value === null || value === '' ? [] : [`${value as string | number | boolean}`];
}

function jobsOf(entry: unknown, place: string): Job[] {
  if (!isTable(entry)) throw new HipxError(`${place} must have keys and values, such as pmc: [SQ_WAVES]`);
  const { pmc_groups: groups, ...rest } = entry;
  const settings = Object.fromEntries(
    Object.entries(rest)
      .map(
        ([key, value]) => [key.replaceAll('_', '-'), wordsOf(value, `${place}: ${printable(key)}`)] as const,
      )
      .filter(([, words]) => words.length > 0),
  );
  if (groups === undefined || groups === null) return [{ place, settings }];
  warn(`${place}: each of pmc_groups gets a pass of its own, in which every kernel is counted`);
  const sets = [...(settings.pmc ? [settings.pmc] : []), ...[groups].flat()];
  return sets.map((set) => ({ place, settings: { ...settings, pmc: wordsOf(set, `${place}: pmc_groups`) } }));
}

/** The lines keep their numbers. */
function withoutJsonComments(text: string): string {
  const stringOrComment = /"(?:[^"\\\n]|\\.)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)/g;
  return text.replace(stringOrComment, (found) => (found.startsWith('"') ? found : found.replace(/./g, '')));
}

/** JSON is read as YAML, which also takes the last commas that people leave in it. */
async function structuredJobs(text: string, path: string): Promise<Job[]> {
  const { parse } = await import('yaml');
  let content: unknown;
  try {
    content = parse(/^\s*[{/]/.test(text) ? withoutJsonComments(text) : text, {
      merge: true,
      logLevel: 'error',
    });
  } catch (error) {
    throw new HipxError(
      `${path} is neither YAML nor JSON: ${printable((error as Error).message.replace(/:?\n.*/s, ''))}`,
    );
  }
  if (!isTable(content) || !(Array.isArray(content.jobs) || isTable(content.jobs)))
    throw new HipxError(`${path} needs a list named "jobs", with an entry for each pass`);
  return [content.jobs].flat().flatMap((entry, index) => jobsOf(entry, `${path}: job ${index + 1}`));
}

export async function readInputFile(path: string): Promise<InputFile> {
  const bytes = readTypedFile(path);
  if (bytes.includes(0)) throw new HipxError(`${path} is not UTF-8 text; save it as that`);
  // Text that is copied from a web page has no-break spaces.
  const text = new TextDecoder().decode(bytes).replaceAll('\u00a0', ' ');
  const isStructured = /\.(json|ya?ml)$/i.test(path) || /^[ \t]*(\{|jobs[ \t]*:)/m.test(text);
  const jobs = isStructured ? await structuredJobs(text.replace(/\r\n?/g, '\n'), path) : textJobs(text, path);
  if (jobs.length === 0)
    throw new HipxError(
      `${path} asks for nothing: it has no ${isStructured ? 'job' : 'line with "pmc:" and a counter'}`,
    );
  if (jobs.length > MAX_JOBS) throw new HipxError(`${path} asks for more than ${MAX_JOBS} passes`);
  return { folderPrefix: isStructured ? 'pass_' : 'pmc_', jobs };
}
