// Which kernels a regular expression chooses, for onLaunch, counters and `hipx record` alike.

export interface KernelNames {
  /** Demangled: "void ns::scale<float>(float*, int)". */
  readonly name: string;
  /** "ns::scale". */
  readonly plainName: string;
}

/** Whether `pattern` is found in either name. */
export function matchesKernel(pattern: RegExp, { name, plainName }: KernelNames): boolean {
  // Unlike test(), search() ignores the state that a global expression keeps.
  return name.search(pattern) >= 0 || plainName.search(pattern) >= 0;
}
