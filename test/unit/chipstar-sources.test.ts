// A build for chipStar has no HSA headers. Most machines cannot make one, so this reads its sources instead.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

import { expect, it } from 'vitest';

import { filesUnder } from '../../sdk/ts/base/files.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

const runtime = join(packageRoot, 'runtime');
const [ownHeaders, sdkHeaders] = [join(runtime, 'chipstar/include'), join(packageRoot, 'sdk/include')];
/** runtime/chipstar/include/ defines the two handles. */
const USE_OF_HSA = /<hsa\/.*>|\b(hsa_(?!agent_t|executable_t)\w+|HSA_\w+)/;

/** What the compiler would take for an include, or nothing for a header of the system's or a generated one. */
function locate(name: string, from: string): string | undefined {
  const path = [dirname(from), runtime, sdkHeaders].map((root) => join(root, name)).find(existsSync);
  const replacement = path && join(ownHeaders, relative(sdkHeaders, path));
  return path?.startsWith(sdkHeaders) && replacement && existsSync(replacement) ? replacement : path;
}

function usesOfHsa(sources: readonly string[]): string[] {
  const files = new Set(sources);
  const uses: string[] = [];
  for (const file of files) {
    const text = readFileSync(file, 'utf8');
    for (const [, name = ''] of text.matchAll(/^#include [<"](.*\.h(?:pp)?)[>"]/gm))
      files.add(locate(name, file) ?? file);
    const use = USE_OF_HSA.exec(text.replace(/"(?:\\.|[^"\\\n])*"|\/\/.*|\/\*[^]*?\*\//g, ''))?.[0];
    if (use) uses.push(`${relative(packageRoot, file)} uses ${use}`);
  }
  return uses;
}

it("keeps HSA out of the sources of a build for chipStar, and out of its tools' headers", () => {
  const listed =
    readFileSync(join(runtime, 'chipstar/sources.cmake'), 'utf8').match(/gpu\/[\w/]+\.cpp/g) ?? [];
  const others = filesUnder(runtime).filter((file) => /^(?!gpu\/|.*\/amd_).*\.cpp$/.test(file));
  const sources = [...listed, ...others].map((file) => join(runtime, file));
  expect(usesOfHsa([...sources, join(sdkHeaders, 'hipx/hipx.hpp')])).toEqual([]);
});

it('notices HSA behind an include', () => {
  expect(usesOfHsa([join(runtime, 'gpu/events/snapshot_holds.cpp')])).toContain(
    'runtime/gpu/queues/packets.h uses <hsa/hsa.h>',
  );
});
