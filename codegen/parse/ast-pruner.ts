// With the standard library of C++, clang's JSON runs to gigabytes. Nearly all of that is of no use here.

/** Clang prints each field on a line of its own, and a node's kind right after its id. */
const USELESS =
  /\n( +) {2}"kind": "(NamespaceDecl|\w+Template\w*Decl|CXX(?!Record)\w+Decl|CompoundStmt)"(?=,\n)/g;

/** Takes a syntax tree in pieces, and empties the nodes of namespaces, templates, methods and function bodies. */
export class AstPruner {
  /** The last lines, which may not be whole yet. */
  private pending = '';
  /** What ends the node that is being emptied. */
  private closer?: string;

  /** Gives what is kept of this piece. The last is followed by `undefined`. */
  readonly take = (piece: string | undefined): string => {
    const text = this.pending + (piece ?? '');
    if (piece === undefined) return text;
    const end = Math.max(0, text.lastIndexOf('\n'));
    let [at, kept] = [0, ''];
    while (at < end) {
      if (this.closer) {
        const closed = text.indexOf(this.closer, at);
        if (closed < 0) break;
        [at, this.closer] = [closed, undefined];
      }
      USELESS.lastIndex = at;
      const found = USELESS.exec(text);
      const next = found ? USELESS.lastIndex : end;
      kept += text.slice(at, next);
      [at, this.closer] = [next, found ? `\n${found[1]}}` : undefined];
    }
    this.pending = text.slice(end);
    return kept;
  };
}
