// What this process was started with, and the program should get in turn. bin/hipx has noted it.
import { readFileSync } from 'node:fs';

const NOTES = 'HIPX_INHERITED';

export interface Inheritance {
  readonly descriptors: readonly number[];
  readonly ignoredSignals: bigint;
  readonly blockedSignals: bigint;
  /** 0 if unknown. */
  readonly openFileLimit: number;
}

function takeVariable(name: string): string | undefined {
  const value = process.env[name];
  Reflect.deleteProperty(process.env, name);
  return value;
}

/** Strings that each end with a 0, as in /proc. A character stands for a byte, since they need not be UTF-8. */
function splitBytes(bytes: Buffer): string[] {
  return bytes.toString('latin1').split('\0').slice(0, -1);
}

function joinBytes(strings: readonly string[]): Buffer {
  return Buffer.from(strings.map((each) => `${each}\0`).join(''), 'latin1');
}

function toBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function toText(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

function parseEntry(entry: string): [name: string, value: string] {
  const [name = '', ...value] = toText(entry).split('=');
  return [name, value.join('=')];
}

function restoreVariables(entries: readonly string[]): void {
  const original = new Map(entries.map(parseEntry).reverse());
  for (const name of Object.keys(process.env)) if (!original.has(name)) takeVariable(name);
  for (const [name, value] of original) if (process.env[name] !== value) process.env[name] = value;
}

function readNotes(): { noted?: Inheritance; entries?: string[] } {
  const notes = takeVariable(NOTES);
  if (notes === undefined) return {};
  const [blocked = '0', ignored = '0', ...descriptors] = notes.split(' ');
  const parts: string[] = [];
  for (let part; (part = takeVariable(`${NOTES}_${parts.length}`)) !== undefined;) parts.push(part);
  const [openFileLimit, ...encoded] = parts;
  const noted = {
    descriptors: descriptors.map(Number),
    ignoredSignals: BigInt(`0x${ignored}`),
    blockedSignals: BigInt(`0x${blocked}`),
    openFileLimit: Number(openFileLimit) || 0,
  };
  if (encoded.length === 0) return { noted };
  const entries = splitBytes(Buffer.from(encoded.join(''), 'base64'));
  restoreVariables(entries);
  return { noted, entries };
}

const { noted, entries: originalEntries = [] } = readNotes();

/** Undefined where a script of the user's calls `runProgram`, and bin/hipx has not run. */
export const inheritance: Inheritance | undefined = noted;

/** What `env` has left as it was keeps its place and its bytes. */
export function environmentBytes(env: NodeJS.ProcessEnv): Buffer {
  const wanted = new Map(Object.entries(env));
  const kept = originalEntries.filter((entry) => {
    const [name, value] = parseEntry(entry);
    return wanted.get(name) === value && wanted.delete(name);
  });
  const added = [...wanted].flatMap(([name, value]) =>
    value === undefined ? [] : toBytes(`${name}=${value}`),
  );
  return joinBytes([...kept, ...added]);
}

/** Words that end this process's own command line keep their bytes. */
export function commandBytes(command: readonly string[]): Buffer {
  const isMangled = command.some((word) => word.includes('\ufffd'));
  const own = isMangled ? splitBytes(readFileSync('/proc/self/cmdline')).slice(-command.length) : [];
  return joinBytes(
    command.map((word, index) => {
      const bytes = own[index];
      return bytes !== undefined && toText(bytes) === word ? bytes : toBytes(word);
    }),
  );
}
