// The functions of an added library: those that its headers declare and its file exports.
import { type Capture, paddedTo8, sizeOf, type TypeTables } from '../../sdk/ts/api/schema.js';
import { addTo } from '../../sdk/ts/base/group.js';
import { RESERVED_WORDS } from '../emit/type-text.js';
import { type Definitions, valueTypeNames } from '../emit/typescript.js';
import { describeEnum } from '../model/enums.js';
import { layOut, sortedByName } from '../model/laid-out.js';
import type { Api } from '../model/model.js';
import { type Declared, distinct, readSignature } from '../model/signatures.js';
import { TypeResolver, Undescribable } from '../model/type-resolver.js';
import { type AstNode, childrenOf, spellingOf } from '../parse/ast.js';
import type { LibraryFile } from './library-file.js';
import type { LibraryHeaders } from './library-headers.js';
import { type Failure, Notes } from './notes.js';

/** The room that a call's header has for its result, and that a hook's message has for all. */
const MAX_RESULT_BYTES = 32;
const MAX_CALL_BYTES = 4096;
const OTHER_CONVENTION = /__attribute__\(\((ms_abi|vectorcall|regcall|preserve_|swift|intel_ocl)/;

export interface AddedFunction {
  readonly api: Api;
  /** With the types that the header has, whatever the notes make of its pointers. */
  readonly declared: Api;
  readonly symbol: string;
  readonly captures: readonly Capture[];
  readonly failure?: Failure;
  /** C declares it as `f()`, which says nothing of its parameters. */
  readonly isUnprototyped: boolean;
}

export interface LibraryModel extends Definitions {
  /** In the order of their symbols, so that libhipx_sdk can search them. */
  readonly functions: readonly AddedFunction[];
  readonly leftOut: Readonly<Record<string, readonly string[]>>;
  readonly tables: TypeTables;
}

export interface NotesFile {
  readonly path: string;
  readonly text: string;
  /** hipx's own serve every version of a library, so they may name what this one lacks. */
  readonly isOwn?: boolean;
}

/** A header in C++ that lacks `extern "C"` still names the library's C functions. */
function symbolOf({ mangledName = '', name = '' }: AstNode, { exports }: LibraryFile): string | undefined {
  return [mangledName, name].find((symbol) => !symbol.startsWith('_Z') && exports.has(symbol));
}

type Readable = Declared & Pick<AddedFunction, 'isUnprototyped'>;

function read(node: AstNode, types: TypeResolver, headers: LibraryHeaders, library: LibraryFile): Readable {
  const symbol = symbolOf(node, library) ?? '';
  const type = node.type?.desugaredQualType ?? spellingOf(node);
  if (OTHER_CONVENTION.test(type)) throw new Undescribable('as the calling convention is not the usual one');
  if (library.takenAddresses.has(symbol))
    throw new Undescribable("as the library may compare their addresses with the program's");
  const declared = readSignature(node, types);
  const isUnprototyped =
    headers.clang.language === 'c' && declared.parameters.length === 0 && !type.includes('(void)');
  return { ...declared, symbol, isUnprototyped };
}

/** The name that a macro gives a function in the user's source, unless another function has that. */
function hookNameOf(name: string, { ownMacros }: LibraryHeaders, { exports }: LibraryFile): string {
  for (const [alias, target] of ownMacros.aliases) if (target === name && !exports.has(alias)) return alias;
  return name;
}

/** Gives the constants that the library's own headers define: macros, and the members of unnamed enums. */
function addUnmentionedEnums(headers: LibraryHeaders, types: TypeResolver): Map<string, number> {
  const constants = new Map(headers.ownMacros.numbers);
  for (const node of headers.declarations.definitions) {
    if (!headers.ownWords.has(childrenOf(node, 'EnumConstantDecl')[0]?.name ?? '')) continue;
    if (headers.declarations.nameOf(node)) {
      types.define(node);
      continue;
    }
    for (const { name, value } of describeEnum({ name: '', cppType: '', doc: '', node }, 4).values)
      constants.set(name, value);
  }
  return constants;
}

export async function modelLibrary(
  headers: LibraryHeaders,
  library: LibraryFile,
  notesFile: NotesFile,
): Promise<LibraryModel> {
  const unusable = [
    ...RESERVED_WORDS,
    ...valueTypeNames(),
    ...'any boolean bigint never number object string symbol undefined unknown'.split(' '),
  ];
  const options = { scope: headers.clang.language === 'c' ? '' : '::', skipsFields: true };
  const types = new TypeResolver(
    headers.declarations,
    new Map(unusable.map((name) => [name, `${name}_`])),
    options,
  );
  const leftOut = new Map<string, string[]>();

  const exported = distinct(headers.declarations.functions.filter((node) => symbolOf(node, library)));
  const readable = exported.flatMap((node): Readable[] => {
    try {
      return [read(node, types, headers, library)];
    } catch (error) {
      if (!(error instanceof Undescribable)) throw error;
      addTo(leftOut, error.message, node.name ?? '');
      return [];
    }
  });
  const ownConstants = addUnmentionedEnums(headers, types);
  const { describe, tables, records, enums, handles } = await layOut(headers, types, readable);

  const members = enums.flatMap(({ values }) => values.map(({ name, value }) => [name, value] as const));
  const notes = new Notes(notesFile.text, notesFile.path, tables, new Map([...members, ...ownConstants]));
  const functions = readable.flatMap((each): AddedFunction[] => {
    const { name, symbol, isUnprototyped } = each;
    const declared = { ...describe(each), hookName: hookNameOf(name, headers, library) };
    const resultSize = sizeOf(declared.result, tables);
    if (resultSize <= MAX_RESULT_BYTES && paddedTo8(declared.args.size) + resultSize <= MAX_CALL_BYTES)
      return [
        {
          declared,
          symbol,
          isUnprototyped,
          failure: notes.failureOf(declared),
          ...notes.pointersOf(declared),
        },
      ];
    addTo(
      leftOut,
      `as a struct by value is over ${MAX_RESULT_BYTES} bytes as the result, or ${MAX_CALL_BYTES} in all`,
      name,
    );
    return [];
  });
  if (!notesFile.isOwn && functions.length > 0) notes.check();

  const symbols = new Set(exported.map((node) => symbolOf(node, library)));
  for (const symbol of library.exports)
    if (!symbols.has(symbol) && !/^(_Z|_init$|_fini$)/.test(symbol))
      addTo(leftOut, 'as the headers do not declare them', symbol);
  for (const older of library.olderVersions)
    if (symbols.has(older.split('@')[0]))
      addTo(leftOut, 'as the headers describe only the newest version', older);

  const typeNames = new Set([...unusable, ...handles, ...[...enums, ...records].map(({ name }) => name)]);
  return {
    functions: functions.sort((a, b) => (a.symbol < b.symbol ? -1 : 1)),
    leftOut: Object.fromEntries([...leftOut].map(([reason, names]) => [reason, names.sort()])),
    ...{ tables, records, enums, handles },
    constants: sortedByName([...ownConstants].map(([name, value]) => ({ name, value }))).filter(
      ({ name }) => !typeNames.has(name) && !name.startsWith('_'),
    ),
  };
}
