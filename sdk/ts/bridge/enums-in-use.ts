// Releases of HIP number some enums differently, and a tool has imported those of one build. So while a process of
// another build is served, the imported objects hold that build's values.
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { functionSets, setOfFunction } from '../api/build-schema.js';
import { type Build, currentBuild } from '../base/installation.js';

let inUse: Build | undefined;

/** `number` is that of any function of the process's build. */
export function useEnumsOf(number: number): void {
  const { build } = setOfFunction(number);
  if (build === (inUse ?? functionSets()[0]?.build)) return;
  inUse = build;
  const path = join(currentBuild().generatedDir, 'ts/api.js');
  const imported = createRequire(import.meta.url)(path) as Record<string, object | undefined>;
  // Those of the build itself come last, as they hide an added library's of the same name.
  for (const { schema } of functionSets()
    .filter((set) => set.build === build)
    .reverse()) {
    for (const [name, { values }] of Object.entries(schema().enums)) {
      const names = Object.entries(values).map(([member, value]) => [value, member] as const);
      Object.assign(imported[name] ?? {}, Object.fromEntries(names.reverse()), values);
    }
  }
}
