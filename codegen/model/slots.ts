import { dispatchTables, memoryOrderSpellings } from '../data/notes.js';
import type { ParsedHeaders } from '../parse/headers.js';
import type { Layout } from '../parse/layouts.js';
import type { DispatchTable, TableSlot } from './model.js';

const SLOT_SUFFIX = '_fn';

/** Where each function sits in the runtimes' own tables. */
export class Slots {
  readonly tables: DispatchTable[] = [];
  private readonly byName = new Map<string, TableSlot>();

  /** The C++ types that the constructor wants the layouts of. */
  static structsIn({ declarations }: ParsedHeaders): string[] {
    return Object.values(dispatchTables)
      .map(({ struct }) => struct)
      .filter((struct) => declarations.tag(struct));
  }

  constructor({ macros }: ParsedHeaders, layouts: ReadonlyMap<string, Layout>) {
    for (const [table, { struct, versionMacro }] of Object.entries(dispatchTables)) {
      const layout = layouts.get(struct);
      const majorVersion = macros.numbers.get(versionMacro) ?? 0;
      this.tables.push({ name: table, size: layout?.size ?? 0, majorVersion });
      for (const [member, { offset }] of layout?.members ?? []) {
        if (member.endsWith(SLOT_SUFFIX))
          this.byName.set(member.slice(0, -SLOT_SUFFIX.length), { table, offset });
      }
    }
  }

  /** The slot that goes by one of a function's names. */
  own(...names: string[]): TableSlot | undefined {
    return names.map((name) => this.byName.get(name)).find(Boolean);
  }

  matching(pattern: RegExp): (TableSlot & { name: string })[] {
    return [...this.byName].filter(([name]) => pattern.test(name)).map(([name, slot]) => ({ name, ...slot }));
  }

  /** The slot of the function that this one is an old spelling of. */
  borrowed(name: string): TableSlot | undefined {
    return this.own(...memoryOrderSpellings.map(([old, current]) => name.replace(old, current)));
  }
}
