import { HANDLE_STRUCTS } from '../../sdk/ts/api/chipstar.js';
import type { Type } from '../../sdk/ts/api/schema.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { byteFields } from '../data/notes.js';
import { type AstNode, childrenOf, spellingOf } from '../parse/ast.js';
import { commentOf } from '../parse/comments.js';
import { type Declarations, isTagDefinition } from '../parse/declarations.js';
import type { Member, Named } from './model.js';

export type UnplacedMember = Omit<Member, 'offset' | 'bits'>;

export interface FoundRecord extends Named {
  readonly union: boolean;
  readonly fields: UnplacedMember[];
}

export interface FoundEnum extends Named {
  readonly node: AstNode;
}

const integer = (size: number, signed: boolean): Type => ({ kind: 'int', size, signed });

const BUILTIN_TYPES = new Map<string, Type>([
  ['void', { kind: 'void' }],
  ['bool', { kind: 'bool' }],
  ['_Bool', { kind: 'bool' }],
  ['wchar_t', integer(4, true)],
  // A 16-bit float is its bits.
  ['_Float16', integer(2, false)],
  ['__fp16', integer(2, false)],
  ['__bf16', integer(2, false)],
  ['_Complex float', { kind: 'array', element: { kind: 'float', size: 4 }, length: 2 }],
  ['_Complex double', { kind: 'array', element: { kind: 'float', size: 8 }, length: 2 }],
  ['char', { kind: 'char' }],
  ['float', { kind: 'float', size: 4 }],
  ['double', { kind: 'float', size: 8 }],
  ['signed char', integer(1, true)],
  ['unsigned char', integer(1, false)],
  ['short', integer(2, true)],
  ['unsigned short', integer(2, false)],
  ['int', integer(4, true)],
  ['unsigned int', integer(4, false)],
  ['long', integer(8, true)],
  ['unsigned long', integer(8, false)],
  ['long long', integer(8, true)],
  ['unsigned long long', integer(8, false)],
]);

/** What a type can be only behind a pointer. */
type Pointee = { readonly kind: 'function' } | { readonly kind: 'undefined'; readonly name: string };

/** Resolves a name that file scope does not have: a type that is defined inside a struct. */
type LocalScope = (name: string) => Type | undefined;

/** For a type, or a function, that the schema has no words for. The message completes "left out, ...". */
export class Undescribable extends HipxError {}

export interface ResolverOptions {
  /** "" in C. */
  readonly scope?: string;
  /** A field that cannot be described is left out of its struct, and is no error. */
  readonly skipsFields?: boolean;
}

/** Turns clang's spelling of types into the schema's, and collects the definitions that they reach. */
export class TypeResolver {
  readonly records = new Map<AstNode, FoundRecord>();
  readonly enums = new Map<AstNode, FoundEnum>();
  readonly handles = new Set<string>();

  constructor(
    private readonly declarations: Declarations,
    private readonly sourceNames: ReadonlyMap<string, string>,
    private readonly options: ResolverOptions = {},
  ) {}

  resolve(spelling: string, local?: LocalScope): Type {
    const type = this.parse(spelling, local);
    if (type.kind === 'function' || type.kind === 'undefined') {
      throw new Undescribable(`as the type ${spelling} cannot be described`);
    }
    return type;
  }

  /** Adds a struct, union or enum that is defined at file scope. */
  define(tag: AstNode): Type {
    const declared = this.declarations.nameOf(tag) ?? '';
    return this.defineAs(
      tag,
      this.sourceNames.get(declared) ?? declared,
      this.declarations.spellingOfTag(tag, this.options.scope ?? '::'),
    );
  }

  private parse(spelling: string, local?: LocalScope, typedefName?: string): Type | Pointee {
    // The path in "(unnamed struct at PATH)" may hold any character.
    const text = spelling.replace(/^.*\((?:unnamed|anonymous) .*:\d+:\d+\)/, '<unnamed>').trim();
    // What follows the first star in "int (*[4])(char)" applies to the address.
    const aroundAddress = /^[^(]*\(\*([^()]*)/.exec(text)?.[1];
    if (aroundAddress !== undefined) return this.parse(`void *${aroundAddress}`);
    if (text.endsWith(')')) return { kind: 'function' };

    const array = /^([^[]*)\[(\d*)\](.*)$/.exec(text);
    if (array) {
      const element = this.resolve(`${array[1] ?? ''}${array[3] ?? ''}`, local);
      return { kind: 'array', element, length: Number(array[2]) };
    }
    const pointee = /^(.*)\*[\w ]*$/.exec(text)?.[1]?.trim();
    if (pointee !== undefined) {
      const constant = /const$|^const [^*]*$/.test(pointee);
      return this.pointerTo(this.parse(pointee, local), constant, typedefName);
    }
    const name = text.replace(/\b(const|volatile|struct|union|enum|class)\b|std::/g, '').trim();
    return (
      local?.(name) ?? BUILTIN_TYPES.get(name) ?? this.lookUp(name, /\b(struct|union|enum)\b/.test(text))
    );
  }

  private pointerTo(target: Type | Pointee, constant: boolean, typedefName?: string): Type {
    if (target.kind === 'void' || target.kind === 'function') return { kind: 'address' };
    if (target.kind === 'undefined') {
      const name = /^\w+$/.test(target.name) ? this.handleName(target.name, typedefName) : typedefName;
      return name === undefined ? { kind: 'address' } : this.handle(this.sourceNames.get(name) ?? name);
    }
    if (target.kind === 'char' && constant) return { kind: 'string' };
    return { kind: 'pointer', target, constant };
  }

  /** `ihipStream_t*` is the same handle however it is spelt, so it goes by its first typedef. */
  private handleName(undefinedStruct: string, typedefName?: string): string {
    const pointer = new RegExp(`^(struct )?${undefinedStruct} \\*$`);
    for (const [name, typedef] of this.declarations.typedefs) {
      if (pointer.test(spellingOf(typedef))) return name;
    }
    return typedefName ?? undefinedStruct;
  }

  private handle(name: string): Type {
    this.handles.add(name);
    return { kind: 'handle', name };
  }

  /** `isTag` is for "struct name", which in C need not be what the typedef of that name is. */
  private lookUp(name: string, isTag: boolean): Type | Pointee {
    if (HANDLE_STRUCTS.test(name)) return { kind: 'undefined', name };
    const typedef = isTag ? undefined : this.declarations.typedefs.get(name);
    const tag = (typedef && this.declarations.tagNamedBy(typedef)) ?? this.declarations.tag(name);
    if (tag) return this.define(tag);
    const isOwnTag = typedef && spellingOf(typedef) === name;
    if (!typedef || isOwnTag) return { kind: 'undefined', name };
    return this.parse(spellingOf(typedef), undefined, name);
  }

  private defineAs(tag: AstNode, name: string, cppType: string): Type {
    const named = { name, cppType, doc: commentOf(tag).description };
    if (tag.kind === 'EnumDecl') {
      if (!this.enums.has(tag)) this.enums.set(tag, { ...named, node: tag });
      return { kind: 'enum', name: this.enums.get(tag)?.name ?? name };
    }
    if (isHsaHandle(tag)) return this.handle(name);
    let record = this.records.get(tag);
    if (!record) {
      // Listed before its fields are read, since they may point back to it.
      record = { ...named, union: tag.tagUsed === 'union', fields: [] };
      this.records.set(tag, record);
      this.addFields(tag, record);
    }
    return { kind: 'record', name: record.name };
  }

  private addFields(scope: AstNode, record: FoundRecord): void {
    const nestedTags: AstNode[] = [];
    for (const node of scope.inner ?? []) {
      if (isTagDefinition(node)) nestedTags.push(node);
      if (node.kind !== 'FieldDecl') continue;
      const latest = nestedTags.at(-1);
      const name = node.name;
      if (!name) {
        if (node.isImplicit && latest) this.addFields(latest, record);
        continue;
      }
      const local: LocalScope = (typeName) => {
        const tag = typeName === '<unnamed>' ? latest : nestedTags.find((each) => each.name === typeName);
        // Such a type can be named only as that of the field, beneath its arrays and pointers.
        const levels = spellingOf(node).replace(/^.*\)/, '').match(/[[*]/g) ?? [];
        const cppType = `__typeof__(((${record.cppType}*)0)->${name}${'[0]'.repeat(levels.length)})`;
        return tag && this.defineAs(tag, `${record.name}_${name}`, cppType);
      };
      try {
        const type = this.resolve(fieldSpelling(name, spellingOf(node)), local);
        record.fields.push({ name, type, doc: commentOf(node).description });
      } catch (error) {
        if (!(error instanceof Undescribable && this.options.skipsFields)) throw error;
      }
    }
  }
}

function fieldSpelling(name: string, declared: string): string {
  return byteFields.test(name) ? declared.replace(/^char ?\[/, 'unsigned char[') : declared;
}

function isHsaHandle(tag: AstNode): boolean {
  const [first, ...others] = childrenOf(tag, 'FieldDecl');
  return first?.name === 'handle' && spellingOf(first) === 'uint64_t' && others.length === 0;
}
