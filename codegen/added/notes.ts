// What a library's header cannot say: which results are failures, and what its pointers lead to.
import { matchesGlob } from '../../sdk/ts/api/patterns.js';
import { type Capture, sizeOf, type Type, type TypeTables } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { Table } from '../../sdk/ts/base/toml-table.js';
import type { Api, Parameter } from '../model/model.js';

const CONDITIONS = { nonzero: '!= 0', negative: '< 0', zero: '== 0' };
const SUCCESS = /success$|(^|_)ok(ay)?$|no_?error$/i;
const MAX_ELEMENT_BYTES = 4096;
/** What an observer can copy of one call has room for three long texts and a dozen elements. */
const MAX_TEXTS = 3;
const MAX_CAPTURES = 15;

/** A result has failed if it meets the condition, which is C, and is none of the exceptions. */
export interface Failure {
  readonly condition: string;
  readonly except: readonly number[];
}

/** One entry of the file. It is a mistake if it applies to no function. */
interface Entry {
  readonly unused: HipxError;
}

interface PointerEntry extends Entry {
  readonly pattern: string;
  /** For an array, the parameter that holds its length. */
  readonly length?: string;
}

interface FailureEntry extends Entry, Failure {
  readonly result: string;
  readonly functions: readonly string[];
}

const squeezed = (spelling: string): string => spelling.replace(/\b(enum|const)\b|\s/g, '');

/** Only a library's own objects and choices are surely in the host's memory. */
const isSurelyHosts = (type: Type): boolean =>
  type.kind === 'pointer' && ['handle', 'enum'].includes(type.target.kind);

/** Bytes that come with their length need not end in a zero. */
function looksLikeBuffer({ name }: Parameter, next: Parameter | undefined): boolean {
  return /buf|data|bytes/i.test(name) || (next?.type.kind === 'int' && /len|size|byte/i.test(next.name));
}

export class Notes {
  private readonly device?: readonly PointerEntry[];
  private readonly host: readonly PointerEntry[];
  private readonly failures: readonly FailureEntry[];
  private readonly used = new Set<Entry>();
  private readonly mistakes: HipxError[] = [];

  /** `constants` has the value of each enumerator and macro. */
  constructor(
    text: string,
    file: string,
    private readonly tables: TypeTables,
    private readonly constants: ReadonlyMap<string, number>,
  ) {
    const root = Table.parse(text, file);
    const patternsOf = (key: string): PointerEntry[] | undefined =>
      root
        .texts(key)
        ?.map((pattern) => ({ pattern, unused: root.fault(key, `has ${pattern}, which names no pointer`) }));
    this.device = patternsOf('device');
    const lengths = root.table('lengths');
    const arrays = lengths?.keys().map((pattern) => {
      const length = lengths.text(pattern);
      return {
        pattern,
        length,
        unused: lengths.fault(pattern, `names no pointer that has an integer ${length} beside it`),
      };
    });
    this.host = [...(arrays ?? []), ...(patternsOf('host') ?? [])];
    this.failures = root.tables('failure').map((table) => this.readFailure(table));
    const [unknown] = root.unknownKeys();
    if (unknown) throw new HipxError(unknown.replace(/the (unknown key \S+) is ignored/, '$1'));
  }

  /** Once every function has been looked at. Throws for what the notes name and the library lacks. */
  check(): void {
    const entries = [...(this.device ?? []), ...this.host, ...this.failures];
    const mistakes = [
      ...this.mistakes,
      ...entries.filter((each) => !this.used.has(each)).map(({ unused }) => unused),
    ];
    if (mistakes.length > 0) throw new HipxError(mistakes.map(({ message }) => message).join('\n'));
  }

  /** Without a note, an enum whose 0 is named as a success is the library's status. */
  failureOf({ name, result, resultSpelling }: Api): Failure | undefined {
    if (['void', 'float', 'record', 'array'].includes(result.kind)) return undefined;
    const noted = this.failures.find(
      (each) =>
        each.result === squeezed(resultSpelling) && each.functions.some((glob) => matchesGlob(glob, name)),
    );
    if (noted) this.used.add(noted);
    const values = result.kind === 'enum' ? Object.entries(this.tables.enums[result.name]?.values ?? {}) : [];
    const isStatus = values.some(([member, value]) => value === 0 && SUCCESS.test(member));
    return noted ?? (isStatus ? { condition: CONDITIONS.nonzero, except: [] } : undefined);
  }

  /** A pointer that hipx must not follow becomes a plain address. A record holds what the captures say. */
  pointersOf(api: Api): { api: Api; captures: Capture[] } {
    const captures: Capture[] = [];
    const fields = api.args.fields.map((parameter, argument) => {
      const { type, capture } = this.pointerAt(api, argument);
      const texts = captures.filter(({ elementSize, when }) => elementSize === 0 && when === 'before').length;
      const isLongText = capture?.elementSize === 0 && capture.when === 'before';
      if (capture && captures.length < MAX_CAPTURES && !(isLongText && texts >= MAX_TEXTS))
        captures.push(capture);
      return { ...parameter, type };
    });
    return { api: { ...api, args: { ...api.args, fields } }, captures };
  }

  private pointerAt({ name, args: { fields } }: Api, argument: number): { type: Type; capture?: Capture } {
    const parameter = fields[argument] as Parameter;
    const countOf = ({ length }: PointerEntry): number =>
      fields.findIndex((each) => each.name === length && each.type.kind === 'int');
    const find = (entries: readonly PointerEntry[] = []): PointerEntry | undefined => {
      const all = entries.filter(
        (each) =>
          matchesGlob(
            each.pattern,
            each.pattern.includes('.') ? `${name}.${parameter.name}` : parameter.name,
          ) &&
          (each.length === undefined || countOf(each) >= 0),
      );
      for (const entry of all) this.used.add(entry);
      return all[0];
    };
    let { type } = parameter;
    if (type.kind !== 'pointer' && type.kind !== 'string' && type.kind !== 'address') return { type };
    const [host, device] = [find(this.host), find(this.device)];
    const isSpared = device?.pattern === '*' && (type.kind === 'string' || isSurelyHosts(type));
    if (type.kind === 'address' || (device && !host && !isSpared)) return { type: { kind: 'address' } };
    const count = host?.length === undefined ? undefined : countOf(host);
    if (type.kind === 'string' && count === undefined) {
      const isText = host !== undefined || !looksLikeBuffer(parameter, fields[argument + 1]);
      return isText
        ? { type, capture: { argument, when: 'before', elementSize: 0 } }
        : { type: { kind: 'address' } };
    }
    if (type.kind !== 'pointer') type = { kind: 'pointer', target: { kind: 'char' }, constant: true };
    const elementSize =
      type.target.kind === 'char' && count === undefined ? 0 : sizeOf(type.target, this.tables);
    const isEmpty = elementSize === 0 && type.target.kind !== 'char';
    if (!(host ?? this.device ?? isSurelyHosts(type)) || isEmpty || elementSize > MAX_ELEMENT_BYTES)
      return { type };
    return { type, capture: { argument, when: type.constant ? 'before' : 'after', elementSize, count } };
  }

  private readFailure(table: Table): FailureEntry {
    const result = table.text('result') ?? table.missing('result');
    const when = table.text('when') ?? 'nonzero';
    if (!Object.hasOwn(CONDITIONS, when))
      throw table.fault('when', `must be one of ${Object.keys(CONDITIONS).join(', ')}`);
    const except = (table.texts('except') ?? []).flatMap((name) => {
      const value = this.constants.get(name) ?? (/^-?\d{1,15}$/.test(name) ? Number(name) : undefined);
      if (value === undefined)
        this.mistakes.push(table.fault('except', `has ${name}, which the header does not define`));
      return value ?? [];
    });
    return {
      result: squeezed(result),
      functions: table.texts('functions') ?? ['*'],
      condition: CONDITIONS[when as keyof typeof CONDITIONS],
      except,
      unused: table.fault(
        'result',
        `is ${result}, which none of these functions returns as a number or a pointer`,
      ),
    };
  }
}
