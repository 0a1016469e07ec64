// What the manual points to exists: files, headings, verbs and options.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { Command } from 'commander';
import { expect, it } from 'vitest';

import { VERBS } from '../../cli/verb-table.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';
import { PAGES } from '../support/manual.js';

const textOf = (page: string): string => readFileSync(join(packageRoot, page), 'utf8');
const proseOf = (page: string): string => textOf(page).replace(/^```[^]*?^```$/gm, '');

/** As GitHub makes them from headings. */
function anchorsIn(page: string): string[] {
  const headings = proseOf(page).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

const links = PAGES.flatMap((page) =>
  [...proseOf(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  })),
);

it('has links that lead to a file, and to a heading in it', () => {
  const broken = links.filter(
    ({ target, anchor }) =>
      !existsSync(join(packageRoot, target)) || (anchor && !anchorsIn(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

it('lists each page in the README', () => {
  const listed = links.flatMap(({ page, target }) => (page === 'README.md' ? target : []));
  expect(PAGES.filter((page) => !listed.includes(page))).toEqual(['README.md']);
});

async function flagsOf(verb: string): Promise<(string | undefined)[]> {
  const command = new Command(verb);
  (await VERBS.get(verb)?.[1]())?.define(command, []);
  const options = [command, ...command.commands].flatMap((each) => each.options);
  return ['--help', ...options.flatMap(({ short, long }) => [short, long])];
}

it('gives each verb only options that it has', async () => {
  const command = new RegExp(`\\bhipx (${[...VERBS.keys()].join('|')}) (.*?)(?=-- |[\`#|]|$)`, 'gm');
  const used = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(command)].flatMap(([, verb = '', words = '']) =>
      (words.match(/(?<=^|[ [])--?[A-Za-z][\w-]*/g) ?? []).map((flag) => ({ page, verb, flag })),
    ),
  );
  expect(used.length).toBeGreaterThan(100);
  for (const { page, verb, flag } of used)
    expect(await flagsOf(verb), `${page}: hipx ${verb}`).toContain(flag);
});
