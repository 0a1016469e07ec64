import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

import type { Command } from 'commander';

import { ADDABLE_LIBRARIES, LIBRARIES } from '../../sdk/ts/api/libraries.js';
import { counted } from '../../sdk/ts/base/counted.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { currentBuild, writableBuild } from '../../sdk/ts/base/installation.js';
import { warn } from '../../sdk/ts/base/messages.js';
import { suggestion } from '../../sdk/ts/base/suggest.js';
import { readTomlText } from '../../sdk/ts/base/toml-table.js';
import { GROUPS } from '../../sdk/ts/formats/trace/selection.js';
import type { ApiSummary } from '../../sdk/ts/setup/added-apis.js';
import { namesOfCore, readSummaries } from '../../sdk/ts/setup/api-index.js';
import { addApi, readRequests, removeApi } from '../../sdk/ts/setup/api-steps.js';
import { isUpToDate } from '../../sdk/ts/setup/build.js';
import { changeBuild, updateBuild } from '../../sdk/ts/setup/builder.js';
import { chooseRocm, readStamp } from '../../sdk/ts/setup/stamp.js';
import { repeatable } from '../verb.js';

const MAX_NAMES_SHOWN = 12;

interface AddOptions {
  readonly header?: readonly string[];
  readonly library?: string;
  readonly I?: readonly string[];
  readonly notes?: string;
}

/** ROCm's libraries go by their names however they are capitalised. */
function canonical(name: string): string {
  return ADDABLE_LIBRARIES.find((row) => row.name === name.toLowerCase())?.name ?? name;
}

function checkName(name: string): void {
  if (!/^[A-Za-z]\w{0,63}$/.test(name))
    throw new HipxError(
      `${JSON.stringify(name)} cannot name a library: use a letter, then letters, digits and _`,
    );
  const taken = [...LIBRARIES.flatMap((row) => [row.name, row.domain]), ...namesOfCore()];
  if (taken.includes(name) || GROUPS.includes(`@${name}`))
    throw new HipxError(`the name ${name} clashes with one that hipx already uses; choose another`);
}

function describe({ name, functions, library, leftOut }: ApiSummary, most: number): string {
  const omissions = Object.entries(leftOut).map(([reason, names]) => {
    const rest =
      names.length > most ? ` and ${names.length - most} more, which \`hipx api list ${name}\` names` : '';
    return `\n  left out, ${reason}: ${names.slice(0, most).join(', ')}${rest}`;
  });
  return `${name}: ${counted(functions.length, 'function')} of ${library}${omissions.join('')}`;
}

export async function add(typed: string, { header = [], library, I = [], notes }: AddOptions): Promise<void> {
  const [name, build] = [canonical(typed), writableBuild()];
  checkName(name);
  // What is not found from here is searched for, as the compiler and the linker would.
  const located = (path: string): string => (existsSync(path) || path.startsWith('.') ? resolve(path) : path);
  const request = {
    name,
    headers: header.map(located),
    library: library && located(library),
    includeDirs: I.map((dir) => resolve(dir)),
    notes: notes === undefined ? undefined : { path: resolve(notes), text: readTomlText(notes, 'the notes') },
  };
  await updateBuild(build, { unless: () => isUpToDate(build) });
  const { rocm } = chooseRocm(undefined, readStamp(build));
  await changeBuild(build, (lock) => addApi({ request, build, rocm }, lock));
  for (const summary of readSummaries(build.generatedDir).filter((each) => each.name === name)) {
    warn(`added ${describe(summary, MAX_NAMES_SHOWN)}`);
    if (summary.fallible === 0)
      warn(`--failed will show no call of ${name}; notes can say which results are failures`);
  }
}

function addedName(typed: string): string {
  const [name, names] = [canonical(typed), readRequests(currentBuild()).map((request) => request.name)];
  if (names.includes(name)) return name;
  throw new HipxError(`${JSON.stringify(typed)} has not been added${suggestion(typed, names)}`);
}

function list(only?: string): void {
  const build = currentBuild();
  const names = only === undefined ? readRequests(build).map(({ name }) => name) : [addedName(only)];
  for (const name of names) {
    const summary = readSummaries(build.generatedDir).find((each) => each.name === name);
    const missing = `${name}: not wrapped for this ROCm; \`hipx build\` says why`;
    console.log(summary ? describe(summary, only === undefined ? MAX_NAMES_SHOWN : Infinity) : missing);
  }
  if (names.length === 0) warn('no library has been added');
}

export function define(command: Command): void {
  const known = ADDABLE_LIBRARIES.map(({ name }) => name)
    .sort()
    .join(', ');
  command.description('Hook and trace the functions of another C library, as those of HIP.');
  command
    .command('add')
    .description(`Wrap a library from its header. These need only their names: ${known}.`)
    .argument('<NAME>', 'what tools import it as; its group in traces is @NAME')
    .option('--header <FILE>', 'a header that declares its functions; may be repeated', repeatable(String))
    .option('--library <FILE>', 'its shared library (default: libNAME.so)')
    .option('-I <DIR>', 'a folder to search for headers; may be repeated', repeatable(String))
    .option(
      '--notes <FILE>',
      "a TOML file that says which results are failures, and which pointers the device's",
    )
    .action(add);
  command
    .command('list')
    .description('Name the added libraries, and the functions of theirs that are left out.')
    .argument('[NAME]', 'only this one, in full')
    .action((name?: string) => list(name));
  command
    .command('remove')
    .description('Stop wrapping a library. Stored traces still open.')
    .argument('<NAME>')
    .action((typed: string) => {
      const [name, build] = [addedName(typed), currentBuild()];
      return changeBuild(build, () => removeApi(build, name));
    });
}
