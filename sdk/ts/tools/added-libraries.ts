// What `hipx api` does: adding a library, listing those that are added, and removing one.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

import { ADDABLE_LIBRARIES, LIBRARIES } from '../api/libraries.js';
import { counted } from '../base/counted.js';
import { HipxError } from '../base/error.js';
import { currentBuild, writableBuild } from '../base/installation.js';
import { warn } from '../base/messages.js';
import { suggestion } from '../base/suggest.js';
import { readTomlText } from '../base/toml-table.js';
import { GROUPS } from '../formats/trace/selection.js';
import type { ApiRequest, ApiSummary } from '../setup/added-apis.js';
import { namesOfCore, readSummaries } from '../setup/api-index.js';
import { addApi, readRequests, removeApi } from '../setup/api-steps.js';
import { isUpToDate } from '../setup/build.js';
import { changeBuild, updateBuild } from '../setup/builder.js';
import { rocmFor } from '../setup/stamp.js';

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

/** An option that is not given keeps what it was when the library was last added. */
function requestFor(
  name: string,
  { header, library, I, notes }: AddOptions,
  earlier?: ApiRequest,
): ApiRequest {
  // What is not found from here is searched for, as the compiler and the linker would.
  const located = (path: string): string => (existsSync(path) || path.startsWith('.') ? resolve(path) : path);
  const notesPath =
    notes ?? (earlier?.notes && existsSync(earlier.notes.path) ? earlier.notes.path : undefined);
  return {
    name,
    headers: header?.map(located) ?? earlier?.headers ?? [],
    library: library === undefined ? earlier?.library : located(library),
    includeDirs: I?.map((dir) => resolve(dir)) ?? earlier?.includeDirs ?? [],
    notes:
      notesPath === undefined
        ? earlier?.notes
        : { path: resolve(notesPath), text: readTomlText(notesPath, 'the notes') },
  };
}

export async function addLibrary(typed: string, options: AddOptions): Promise<void> {
  const [name, build] = [canonical(typed), writableBuild()];
  checkName(name);
  const request = requestFor(
    name,
    options,
    readRequests(build).find((each) => each.name === name),
  );
  await updateBuild(build, { unless: () => isUpToDate(build) });
  const rocm = rocmFor(build);
  await changeBuild(build, (lock) => addApi({ request, build, rocm }, lock));
  for (const summary of readSummaries(build.generatedDir).filter((each) => each.name === name)) {
    warn(`added ${describe(summary, MAX_NAMES_SHOWN)}`);
    const { statusTypes } = summary;
    if (statusTypes.length === 0)
      warn(`--failed will show no call of ${name}; notes can say which results are failures`);
    else if (!request.notes && !ADDABLE_LIBRARIES.some((row) => row.name === name))
      warn(`--failed will show each ${statusTypes.join(' or ')} that is not 0; notes can say otherwise`);
  }
}

function addedName(typed: string): string {
  const [name, names] = [canonical(typed), readRequests(currentBuild()).map((request) => request.name)];
  if (names.includes(name)) return name;
  throw new HipxError(`${JSON.stringify(typed)} has not been added${suggestion(typed, names)}`);
}

export function listLibraries(only?: string): void {
  const build = currentBuild();
  const names = only === undefined ? readRequests(build).map(({ name }) => name) : [addedName(only)];
  for (const name of names) {
    const summary = readSummaries(build.generatedDir).find((each) => each.name === name);
    const missing = `${name}: not wrapped for this ROCm; \`hipx build\` says why`;
    console.log(summary ? describe(summary, only === undefined ? MAX_NAMES_SHOWN : Infinity) : missing);
  }
  if (names.length === 0) warn('no library has been added');
}

export function removeLibrary(typed: string): Promise<void> {
  const [name, build] = [addedName(typed), currentBuild()];
  return changeBuild(build, () => removeApi(build, name));
}
