// Layouts are clang's own: each type is wrapped in a probe struct, whose layout clang prints as a tree.

export interface Position {
  readonly offset: number;
  readonly bits?: { readonly shift: number; readonly width: number };
}

export interface Layout {
  readonly size: number;
  /** Members of anonymous structs and unions count as direct members. */
  readonly members: ReadonlyMap<string, Position>;
}

const PROBE = 'hipx_probe_';
const MEMBER_LINE = /^\s*(\d+)(?::(\d+)-(\d+)|:-)? \|( +)(.*)$/;
// The probe is indented by 1 and the probed type by 3.
const MEMBER_INDENT = 5;

/** Source text that makes clang lay out each of these C++ types. */
export function probeSource(types: readonly string[]): string {
  return types
    .map(
      (type, index) =>
        `struct ${PROBE}${index} { ${type} value; };\nextern char ${PROBE}size${index}[sizeof(struct ${PROBE}${index}) + 1];`,
    )
    .join('\n');
}

/** The layouts of `probeSource`'s types, in the same order. */
export function parseLayouts(dump: string): Layout[] {
  const layouts: Layout[] = [];
  for (const block of dump.split('*** Dumping AST Record Layout')) {
    const index = new RegExp(`^\\s*0 \\| struct ${PROBE}(\\d+)`).exec(block)?.[1];
    const size = /\[sizeof=(\d+)/.exec(block)?.[1];
    if (index && size) layouts[Number(index)] = { size: Number(size), members: parseMembers(block) };
  }
  return layouts;
}

function parseMembers(block: string): Map<string, Position> {
  const members = new Map<string, Position>();
  let hiddenBeyond = Infinity;
  for (const line of block.split('\n')) {
    const [, offset, firstBit, lastBit, indent = '', text = ''] = MEMBER_LINE.exec(line) ?? [];
    if (indent.length < MEMBER_INDENT || indent.length > hiddenBeyond) continue;
    const name = /(\w+)(?: \(empty\))?$/.exec(text)?.[1];
    // What lies inside a named member belongs to that member's own type.
    hiddenBeyond = name ? indent.length : Infinity;
    if (!name) continue;
    const bits = { shift: Number(firstBit), width: Number(lastBit) - Number(firstBit) + 1 };
    members.set(name, { offset: Number(offset), ...(firstBit === undefined ? {} : { bits }) });
  }
  return members;
}
