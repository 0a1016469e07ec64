/** A file of its own in dist/, since code from V8's cache cannot use `import()`. */
export function importModule(url: string): Promise<unknown> {
  return import(url);
}
