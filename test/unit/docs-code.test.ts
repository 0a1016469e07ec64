// Every ```ts block in the manual type-checks, and every ```cpp block compiles, just as it stands.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import { compileText, packageRoot } from '../support/index.js';
import { PAGES } from '../support/manual.js';
import { typeErrors } from '../support/type-check.js';

interface Block {
  page: string;
  /** Of its first line of code. */
  line: number;
  code: string;
}

function blocksIn(languages: string): Block[] {
  const fence = new RegExp(`^ *\`\`\`(?:${languages})\\n([^]*?)^ *\`\`\`$`, 'gm');
  return PAGES.flatMap((page) => {
    const text = readFileSync(join(packageRoot, page), 'utf8');
    return [...text.matchAll(fence)].map(({ index, 1: code = '' }) => ({
      page,
      line: text.slice(0, index).split('\n').length + 1,
      code,
    }));
  });
}

/** Blank lines in front make the compiler's line numbers those of the page. */
const inPlace = ({ line, code }: Block): string => '\n'.repeat(line - 1) + code;

it('the TypeScript in the manual type-checks', () => {
  const blocks = blocksIn('ts|typescript');
  expect(blocks.length).toBeGreaterThan(0);
  const errors = typeErrors(blocks.map(inPlace));
  expect(blocks.flatMap(({ page }, index) => errors[index]?.map((error) => `${page}:${error}`))).toEqual([]);
});

describe('the C++ in the manual compiles', () => {
  it.each(blocksIn('cpp|c\\+\\+'))('$page:$line', async (block) => {
    const name = block.code.includes('__global__') ? 'block.hip' : 'block.cpp';
    const source = `#line ${block.line} "${block.page}"\n${block.code}`;
    await expect(compileText(name, source, { kind: 'object', link: ['hipx'], optimize: 0 })).resolves.toMatch(
      /\.o$/,
    );
  });
});
