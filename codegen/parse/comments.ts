import { type AstNode, childrenOf } from './ast.js';

/** A declaration's Doxygen comment. */
export interface Comment {
  /** Paragraphs, separated by blank lines. */
  readonly description: string;
  readonly parameters: ReadonlyMap<string, string>;
}

const DESCRIBING_COMMANDS = ['brief', 'details', 'note', 'warning'];

export function commentOf(declaration: AstNode): Comment {
  const paragraphs: string[] = [];
  const parameters = new Map<string, string>();
  for (const part of childrenOf(declaration, 'FullComment')[0]?.inner ?? []) {
    if (part.kind === 'ParamCommandComment') parameters.set(part.param ?? '', textOf(part));
    else if (part.kind === 'ParagraphComment' || DESCRIBING_COMMANDS.includes(part.name ?? '')) {
      paragraphs.push(textOf(part));
    }
  }
  return { description: paragraphs.filter(saysSomething).join('\n\n'), parameters };
}

/** The mark that ends a Doxygen group can land on the next declaration. */
function saysSomething(paragraph: string): boolean {
  return /\w/.test(paragraph);
}

function textOf(node: AstNode): string {
  const own = node.text ?? node.args?.map((word) => `\`${word}\``).join(' ') ?? '';
  return [own, ...(node.inner ?? []).map(textOf)].join(' ').replace(/\s+/g, ' ').trim();
}
