// A TOML file as tables that know the line of each key, and which keys nobody asked for.
import { type AST, ParseError, parseTOML } from 'toml-eslint-parser';

import { suggestion } from './suggest.js';
import { HipxError } from './error.js';
import { readTypedFile } from './files.js';

type Tree = Map<string | number, Node>;

/** An array is a tree with numbers for keys. */
type Node = { readonly line: number } & (
  | { readonly kind: 'table' | 'array'; readonly children: Tree }
  | { readonly kind: 'value'; readonly value: AST.TOMLValue }
);

function descend(start: Tree, path: readonly (string | number)[], line: number): Tree {
  return path.reduce((tree, key, depth) => {
    const kind = typeof path[depth + 1] === 'number' ? 'array' : 'table';
    const node = tree.get(key) ?? { kind, line, children: new Map<string | number, Node>() };
    tree.set(key, node);
    return node.kind === 'value' ? tree : node.children;
  }, start);
}

function nodeOf(content: AST.TOMLContentNode): Node {
  const { line } = content.loc.start;
  if (content.type === 'TOMLValue') return { kind: 'value', line, value: content };
  if (content.type === 'TOMLArray')
    return { kind: 'array', line, children: new Map(content.elements.map(nodeOf).entries()) };
  return { kind: 'table', line, children: fill(new Map(), content.body) };
}

function fill(tree: Tree, body: readonly (AST.TOMLKeyValue | AST.TOMLTable)[]): Tree {
  for (const item of body) {
    const { line } = item.loc.start;
    if (item.type === 'TOMLTable') {
      fill(descend(tree, item.resolvedKey, line), item.body);
    } else {
      const path = item.key.keys.map((key) => (key.type === 'TOMLBare' ? key.name : key.value));
      descend(tree, path.slice(0, -1), line).set(path.at(-1) ?? '', nodeOf(item.value));
    }
  }
  return tree;
}

function describe(node: Node): string {
  if (node.kind !== 'value') return node.kind === 'array' ? 'an array' : 'a table';
  const { value } = node;
  if (value.kind === 'string') return `the string ${JSON.stringify(value.value.slice(0, 60))}`;
  return 'number' in value ? value.number : 'datetime' in value ? value.datetime : String(value.value);
}

/** `what` says in messages which file this is. */
export function readTomlText(path: string, what: string): string {
  const bytes = readTypedFile(path, `${what} ${path}`);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  // Stray bytes do no harm in a comment, but would change a path.
  const line = text.split('\n').findIndex((each) => !/^\s*#/.test(each) && each.includes('\ufffd'));
  if (line >= 0) throw new HipxError(`${path}:${line + 1}: this line is not UTF-8`);
  return text;
}

export class Table {
  private readonly asked: string[] = [];
  private readonly inner: Table[] = [];

  private constructor(
    private readonly file: string,
    /** With a dot at its end, unless it is the file's own. */
    private readonly prefix: string,
    private readonly line: number,
    private readonly tree: Tree,
  ) {}

  static parse(text: string, file: string): Table {
    try {
      const program = parseTOML(text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'), {
        tomlVersion: 'latest',
      });
      return new Table(file, '', 1, fill(new Map(), program.body[0].body));
    } catch (error) {
      if (error instanceof ParseError)
        throw new HipxError(`${file}:${error.lineNumber}: this is not TOML: ${error.message}`);
      if (error instanceof RangeError) throw new HipxError(`${file}: its values are nested too deeply`);
      throw error;
    }
  }

  /** "file:line", of a key or of the table itself. */
  place(key?: string): string {
    return `${this.file}:${this.tree.get(key ?? -1)?.line ?? this.line}`;
  }

  fault(key: string, problem: string): HipxError {
    return new HipxError(`${this.place(key)}: ${this.prefix}${key} ${problem}`);
  }

  /** For use after `??`. */
  missing(key: string): never {
    const unknown = this.keys().filter((each) => !this.asked.includes(each));
    const typo = unknown.find((each) => suggestion(each, [key]));
    throw this.fault(
      key,
      `is missing${typo === undefined ? '' : `; is ${typo} (${this.place(typo)}) meant to be it?`}`,
    );
  }

  text(key: string): string | undefined {
    const node = this.take(key);
    if (!node) return undefined;
    if (node.kind !== 'value' || node.value.kind !== 'string')
      throw this.fault(key, `must be a string, not ${describe(node)}`);
    if (node.value.value.includes('\0')) throw this.fault(key, 'cannot hold a zero byte');
    return node.value.value;
  }

  /** A list of strings, or a single one. */
  texts(key: string): string[] | undefined {
    const node = this.take(key);
    return (node?.kind === 'array' ? [...node.children.values()] : node && [node])?.map((each) => {
      if (each.kind === 'value' && each.value.kind === 'string') return each.value.value;
      throw this.fault(key, `must be a list of strings, and has ${describe(each)}`);
    });
  }

  keys(): string[] {
    return [...this.tree.keys()].map(String);
  }

  integer(key: string, least: number, most: number): number | undefined {
    const node = this.take(key);
    if (!node) return undefined;
    const value = node.kind === 'value' && node.value.kind === 'integer' ? node.value.value : NaN;
    if (value >= least && value <= most) return value;
    throw this.fault(key, `must be an integer from ${least} to ${most}, not ${describe(node)}`);
  }

  table(key: string): Table | undefined {
    const node = this.take(key);
    return node && this.enter(key, node, `must be a table, as in [${this.prefix}${key}]`);
  }

  tables(key: string): Table[] {
    const node = this.take(key);
    const problem = `must be a list of tables, each starting with [[${key}]]`;
    if (node && node.kind !== 'array') throw this.fault(key, `${problem}, not ${describe(node)}`);
    return node?.kind === 'array'
      ? [...node.children.values()].map((each) => this.enter(key, each, problem))
      : [];
  }

  /** A warning for each key, at any depth, that has not been asked for. */
  unknownKeys(): string[] {
    const own = this.keys().filter((key) => !this.asked.includes(key));
    return [
      ...own.map((key) => {
        const hint = suggestion(key, this.asked) || `; the keys here are ${this.asked.join(', ')}`;
        return `${this.place(key)}: the unknown key ${this.prefix}${key} is ignored${hint}`;
      }),
      ...this.inner.flatMap((table) => table.unknownKeys()),
    ];
  }

  private take(key: string): Node | undefined {
    this.asked.push(key);
    return this.tree.get(key);
  }

  private enter(key: string, node: Node, problem: string): Table {
    if (node.kind !== 'table') throw this.fault(key, `${problem}, not ${describe(node)}`);
    const table = new Table(this.file, `${this.prefix}${key}.`, node.line, node.children);
    this.inner.push(table);
    return table;
  }
}
